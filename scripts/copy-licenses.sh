#!/bin/sh
# Copy the licence texts of all that the given Go packages link, one folder a module.
# Usage: copy-licenses.sh DESTINATION LIBRDKAFKA_VENDOR_FOLDER PACKAGE...
set -eu
destination=$1 librdkafka=$2 go=${GO:-go}
shift 2

# copy_texts NAME FOLDER fails if FOLDER has none.
copy_texts() {
	mkdir -p "$destination/$1"
	found=false
	for text in "$2"/LICEN[CS]E* "$2"/COPYING* "$2"/NOTICE* "$2"/PATENTS*; do
		[ -f "$text" ] || continue
		copy=$destination/$1/${text##*/}
		cat "$text" >"$copy.$$" && mv -f "$copy.$$" "$copy"
		found=true
	done
	$found || echo "no licence text for $1 in $2" >&2
	$found
}

copy_texts librdkafka "$librdkafka"
# Some distributions move Go's own licence out of GOROOT.
copy_texts go "$("$go" env GOROOT)" || true

modules=$("$go" list -deps -f '{{with .Module}}{{.Path}} {{.Dir}}{{end}}' "$@")
echo "$modules" | sort -u | while read -r module folder; do
	copy_texts "$module" "$folder"
done
