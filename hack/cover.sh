#!/usr/bin/env bash
# Measures statement coverage over the unit tests of the given packages and the local specs together.
# It writes _artifacts/cover/profile.txt, which "go tool cover -html" can show, and fails below MIN_COVERAGE percent.
set -euo pipefail
: "${MIN_COVERAGE:?}"
out=$PWD/_artifacts/cover
rm -rf "$out" && mkdir -p "$out"/{bin,counters}

# The product is measured: not the tests' own code, and not what is generated.
packages=$(go list ./... | grep -v /e2e | paste -sd, -)
cover=(-cover -covermode=atomic "-coverpkg=$packages")
go test -vet=off "${cover[@]}" "$@" -args "-test.gocoverdir=$out/counters" >"$out/unit.log" || { cat "$out/unit.log" && exit 1; }
go build -tags cover "${cover[@]}" -o "$out/bin/" ./cmd/...
GOCOVERDIR=$out/counters make specs "SEEDBED_BINARY=$out/bin/seedbed"

go tool covdata textfmt -i "$out/counters" -o /dev/stdout | grep -v zz_generated >"$out/profile.txt"
awk -v min="$MIN_COVERAGE" '
  NR > 1 {
    package = $1; sub("/[^/]*$", "", package)
    all[package] += $2; total += $2
    if ($3 > 0) { reached[package] += $2; covered += $2 }
  }
  END {
    for (package in all) printf "%5.1f%%  %4d unreached  %s\n", 100 * reached[package] / all[package], all[package] - reached[package], package | "sort -n"
    close("sort -n")
    printf "%.1f%% of %d statements are reached. The minimum is %d%%.\n", 100 * covered / total, total, min
    exit 100 * covered < min * total
  }' "$out/profile.txt"
