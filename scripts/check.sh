#!/usr/bin/env bash
# Runs every check: formatting, lints, documentation and tests.
# With WSG_CORPUS set to a folder of real models, the corpus tests run too.
set -euo pipefail
cd "$(dirname "$0")/.."

source scripts/packages.sh
if has apt-get; then
    need_vulkan
    if ! { has Xvfb && has xauth && has xdotool && has_library libxkbcommon-x11 && has_library libXcursor && has_library libXi.so && has_library libXrandr; }; then
        need "the window tests need a virtual display" xvfb xauth xdotool libxkbcommon-x11-0 libxcursor1 libxi6 libxrandr2
    fi
    has ninja || need "the depfile test needs Ninja" ninja-build
    has npm || need "the glTF validator needs Node.js" nodejs npm
fi
install_packages

npm install --silent --no-audit --no-fund --prefix cli/tests/validator

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets --features wsg-fuzz/targets -- -D warnings
# On its own, this example has none of the runtime's features. In the workspace, other members turn them on.
cargo clippy --locked -p wsg-own-pipeline -- -D warnings
loader_crates=$(cargo tree --locked -p wsg-own-pipeline -e normal --prefix none --format '{p} [{f}]')
if grep -E '^(winit|wsg-geometry) |^wsg-runtime .*\[.*renderer' <<<"$loader_crates"; then
    echo "check: the loader alone must not need the window or the renderer" >&2
    exit 1
fi
RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --no-deps
cargo test --locked --workspace -- ${WSG_CORPUS:+--include-ignored}
[[ -n ${WSG_CORPUS:-} ]] || cargo test --locked --workspace --test all -- --ignored validator::
"${CARGO_TARGET_DIR:-target}/debug/wsg-bake" check testdata/models --golden testdata/goldens --no-texture-cache
