#!/usr/bin/env bash
# Checks that the four libraries still offer the whole API of the latest release, or of the given commit.
# It installs cargo-semver-checks if it is missing, which takes some minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
# A release ends by writing its frozen files, and has the API of all before it.
release=${1:-$(git log -1 --format=%H -- testdata/frozen)}

if ! cargo semver-checks --version >/dev/null 2>&1; then
    echo "check-semver: installing cargo-semver-checks" >&2
    cargo install --locked cargo-semver-checks
fi

# As a minor release, whatever the version numbers say: additions pass, and every break fails.
libraries=(wsg-formats wsg-geometry wsg-bake wsg-runtime)
cargo semver-checks --baseline-rev "$release" --release-type minor "${libraries[@]/#/--package=}"
