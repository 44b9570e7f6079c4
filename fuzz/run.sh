#!/bin/sh
# Fuzzes one target, seeded from testdata/. Needs `cargo install --locked cargo-fuzz`.
# Usage: fuzz/run.sh blob|chunk|import [SECONDS]
set -eu
cd "$(dirname "$0")/.."
target=$1
mkdir -p "fuzz/corpus/$target"
case $target in
blob) cargo run -q -p wsg-bake -- testdata/models -o fuzz/corpus/blob --ratios 0.1 --max-texture-size 4 --quantize --clusters on
    cargo run -q -p wsg-bake -- testdata/models -o fuzz/corpus/blob/compressed --ratios 0.1 --max-texture-size 4 --quantize --compress ;;
import) cp -R testdata/cases testdata/models fuzz/corpus/import ;;
esac
# Without a sanitizer, stable Rust will do.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=1
exec cargo fuzz run --features libfuzzer --sanitizer none "$target" -- -max_total_time="${2:-600}" -max_len=65536 -timeout=30
