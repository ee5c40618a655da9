#!/bin/sh
# Builds Headroom, backtests every CSV file in each DIR, and prints the tables of docs/benchmarks.md.
# Usage, from the repository's root: scripts/compare.sh [-update docs/benchmarks.md] DIR...
set -eu
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
go build -o "$build" ./cmd/headroom ./scripts/compare
"$build/compare" -headroom "$build/headroom" "$@"
