#!/usr/bin/env bash
# Follows the README as a new user would, outside the checkout, with what is committed.
# It builds in release mode, so set CARGO_TARGET_DIR to keep that work between runs. It needs xvfb-run.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target}
cd "$scratch"
git clone -q "$checkout" wsg
url=file://$scratch/wsg

# Runs a command that must end with the given status.
expect() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1)) || { echo "check-install: \`${*:2}\` gave $status, not $1" >&2 && exit 1; }
}

try_programs() (
    PATH=$scratch/$1/bin:$PATH
    mkdir "$1/project" && cd "$1/project"
    cp -R ../../wsg/testdata/models assets
    wsg-bake assets/ -o baked/
    wsg-view baked/showpiece.wsg --screenshot showpiece.png
    wsg-bake check assets/ --golden goldens/ --update
    wsg-bake check assets/ --golden goldens/
    cp assets/rock.glb assets/fern.glb
    expect 3 wsg-bake check assets/ --golden goldens/
    truncate -s 1000 assets/fern.glb
    expect 1 wsg-bake assets/ -o baked/
    wsg-bake verify baked/*.wsg
)

echo "== from a git URL"
cargo install --locked --root from-git --git "$url" wsg-bake wsg-view
try_programs from-git

echo "== from the packages"
libraries=(wsg-files wsg-formats wsg-geometry wsg-look wsg-runtime)
(cd wsg && cargo package --locked --no-verify "${libraries[@]/#/--package=}" --package=wsg-bake --package=wsg-view)
version=$(cd wsg && cargo pkgid wsg-bake | sed 's/.*[#@]//')
for crate in "${libraries[@]}" wsg-bake wsg-view; do
    tar -xf "$CARGO_TARGET_DIR/package/$crate-$version.crate"
done
# The unpacked libraries stand in for the registry.
patches=()
for crate in "${libraries[@]}"; do
    patches+=(--config "patch.crates-io.$crate.path='$scratch/$crate-$version'")
done
for crate in wsg-bake wsg-view; do
    cargo install --locked --root from-packages --path "$crate-$version" "${patches[@]}"
done
try_programs from-packages

echo "== a new crate with the README's program"
cargo new --vcs none game && cd game
cargo add wsg-runtime --git "$url"
sed -n '/^```rust,no_run$/,/^```$/{/^```/!p}' ../wsg/README.md >src/main.rs
cp ../from-git/project/baked/showpiece.wsg .
cargo build --release
# It draws until its window is closed, so running out of time is success.
expect 124 xvfb-run -a timeout 10 "$CARGO_TARGET_DIR/release/game"
echo "check-install: all is well"
