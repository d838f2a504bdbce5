#!/bin/sh
# Copy the licence texts of all that the given Go packages link, one folder a module.
# Usage: copy-licenses.sh DESTINATION LIBRDKAFKA_VENDOR_FOLDER PACKAGE...
set -eu
destination=$1 librdkafka=$2 go=${GO:-go}
shift 2

# copy_text NAME FILE renames last, so a second make never meets half a file.
copy_text() {
	mkdir -p "$destination/$1"
	copy=$destination/$1/${2##*/}
	cat "$2" >"$copy.$$"
	mv -f "$copy.$$" "$copy"
}

# copy_texts NAME FOLDER fails if FOLDER has none.
copy_texts() {
	found=false
	for text in "$2"/LICEN[CS]E* "$2"/COPYING* "$2"/NOTICE* "$2"/PATENTS*; do
		[ -f "$text" ] || continue
		copy_text "$1" "$text"
		found=true
	done
	$found || echo "no licence text for $1 in $2" >&2
	$found
}

copy_texts librdkafka "$librdkafka"
# librdkafka's archive holds libraries whose texts its module lacks. OpenSSL's is
# the plain Apache 2.0, as is the module's own; the others are kept in licenses/.
copy_text openssl "$librdkafka/../../LICENSE"
for folder in "$(dirname "$0")"/../licenses/*; do
	copy_texts "${folder##*/}" "$folder"
done
# Some distributions move Go's own licence out of GOROOT.
copy_texts go "$("$go" env GOROOT)" || true

modules=$("$go" list -deps -f '{{with .Module}}{{.Path}} {{.Dir}}{{end}}' "$@")
echo "$modules" | sort -u | while read -r module folder; do
	copy_texts "$module" "$folder"
done

# A package may have been taken into its module from elsewhere, with a licence of its own.
packages=$("$go" list -deps -f '{{if .Module}}{{.ImportPath}} {{.Dir}}{{end}}' "$@")
echo "$packages" | while read -r package folder; do
	copy_texts "$package" "$folder" 2>/dev/null || true
done
