#!/usr/bin/env bash
# Runs the demo against a development broker of its own: in q where $Q or PATH has
# one, else in C. Run `make` first.
set -euo pipefail
cd "$(dirname "$0")/.."

exec 3< <(exec build/qkafka broker --port 0 --topic trades:2)
broker=$!
trap 'kill "$broker" 2>/dev/null && wait "$broker" 2>/dev/null || true' EXIT

if ! read -r -t 30 -u 3 banner; then
	echo "demo: the broker did not start" >&2
	exit 1
fi
address=${banner#listening on }

if q=$(command -v "${Q:-q}"); then
	echo "The broker is at $address, and the host is q."
	QKAFKA_LIB=$PWD/build/libqkafka.so "$q" examples/demo.q "$address" </dev/null
else
	echo "The broker is at $address. There is no q, so the host is C."
	build/examples/demo "$address"
fi
