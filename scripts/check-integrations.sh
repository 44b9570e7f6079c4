#!/usr/bin/env bash
# Checks the baker's outputs in other programs, and the manual's recipes. On Debian and Ubuntu it installs what they need.
# Usage: scripts/check-integrations.sh [three] [blender] [actions] [recipe] [bevy]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
(($#)) || set -- three blender actions recipe bevy
mkdir -p "${CARGO_TARGET_DIR:=target}/integrations"
work=$(realpath "$CARGO_TARGET_DIR/integrations")

# Prints the first block of a page that is in a language and holds a text.
snippet() {
    awk -v start="\`\`\`$2" -v text="$3" '
        $0 == start { block = ""; is_open = 1; next }
        is_open && $0 == "```" { is_open = 0; if (index(block, text)) { printf "%s", block; is_found = 1; exit } }
        is_open { block = block $0 "\n" }
        END { exit !is_found }' "$1"
}

check_three() {
    has npm || need "the three.js plugin needs Node.js" nodejs npm
    has chromium || need "its tests need a browser" chromium
    install_packages
    (cd integrations/three && npm install --silent --no-audit --no-fund && npm test)
}

check_blender() {
    has blender || need "found no Blender" blender python3-numpy
    install_packages
    blender --background --factory-startup --python-exit-code 1 --python integrations/blender/check.py
}

check_actions() {
    has actionlint || install_from_conda_forge actionlint "$work/actionlint"
    snippet docs/golden-tests.md yaml runs-on | PATH=$PATH:$work/actionlint/bin actionlint -
}

check_recipe() (
    local checkout=$PWD
    game=$(mktemp -d)
    trap 'rm -rf "$game"' EXIT
    cargo init --quiet --vcs none --name game "$game"
    snippet docs/baking.md rust,no_run OUT_DIR >"$game/build.rs"
    snippet docs/baking.md toml build-override >>"$game/Cargo.toml"
    cp -R testdata/models "$game/assets" && cp Cargo.lock "$game" && cd "$game"
    cargo add --quiet --build --path "$checkout/cli" wsg-bake
    echo 'fn main() { println!(concat!(env!("OUT_DIR"), "/baked")) }' >src/main.rs
    baked=$(cargo run --quiet --target-dir "$work")
    wsg-bake verify "$baked"/{showpiece,rock,fern,vase}.wsg
    # A changed model is baked again.
    cp assets/rock.glb assets/fern.glb
    cargo build --quiet --target-dir "$work"
    cmp "$baked/rock.wsg" "$baked/fern.wsg"
)

# In release mode, so that the benchmark can use the same build.
check_bevy() (
    need_vulkan
    install_packages
    cd integrations/bevy
    export CARGO_TARGET_DIR=$work/bevy
    cargo fmt --check
    cargo clippy --locked --release --all-targets -- -D warnings
    cargo test --locked --release
)

cargo build --locked --workspace --bin wsg-bake
PATH=$(realpath "$CARGO_TARGET_DIR/debug"):$PATH
for check; do
    case $check in
    three | blender | actions | recipe | bevy) echo "== $check" && "check_$check" ;;
    *) echo "usage: $0 [three] [blender] [actions] [recipe] [bevy]" >&2 && exit 2 ;;
    esac
done
echo "check-integrations: all is well"
