#!/usr/bin/env bash
# Builds for 64-bit Arm and for Windows, on x86-64 Debian or Ubuntu. It runs the baker under qemu and Wine, where it must
# give the same bytes, and the baker's tests under Wine.
# Usage: scripts/check-platforms.sh [arm] [windows]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh
(($#)) || set -- arm windows
mkdir -p "${CARGO_TARGET_DIR:=target}/platforms"
work=$(realpath "$CARGO_TARGET_DIR/platforms")

has aarch64-linux-gnu-g++ || need "found no compiler for Arm" g++-aarch64-linux-gnu
has qemu-aarch64 || need "found no emulator for Arm" qemu-user
has x86_64-w64-mingw32-g++ || need "found no compiler for Windows" g++-mingw-w64-x86-64
has wine || need "found no Wine" wine wine64
install_packages

# Sets `cross` to Cargo's flags for a target. Where rustup cannot add it, the standard library is built from its source.
use_target() {
    cross=(--locked --target "$1")
    rustup target add "$1" 2>/dev/null && return
    local version
    version=$(rustc --version | cut -d ' ' -f 2)
    install_from_conda_forge "rust-src=$version" "$work/rust-$version"
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$work/rust-$version/lib/rustlib/src/rust/library
    cross+=(-Zbuild-std)
}

# Bakes the test models into a folder, with the program that follows, in ways that together use every encoder.
bake_all() {
    local folder=$work/$1 bake=("${@:2}" --no-texture-cache)
    rm -rf "$folder" && mkdir -p "$folder" && cp -R testdata/models "$folder"
    (
        cd "$folder"
        "${bake[@]}" models -o plain --clusters on
        "${bake[@]}" models -o small --clusters on --quantize --compress --shared-textures
        "${bake[@]}" models/showpiece.glb -o small.glb --triangles 3000,64 --quantize --compress --max-texture-size 64
    ) >/dev/null
}

check_bytes() {
    "${@:2}" check testdata/models --golden testdata/goldens --no-texture-cache
    bake_all "$@"
    diff --recursive --brief --exclude .wsg-cache "$work/native" "$work/$1"
}

# They are never run, so they are not optimised.
build_runtime_and_viewer() {
    cargo build "${cross[@]}" --target-dir "$work/unoptimised" --config 'profile.dev.debug=false' \
        --config 'profile.dev.package."*".opt-level=0' --config 'profile.dev.package.wsg-geometry.opt-level=0' -p wsg-view
}

arm() {
    use_target aarch64-unknown-linux-gnu
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    cargo build "${cross[@]}" --target-dir "$work" -p wsg-bake
    check_bytes arm qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/aarch64-unknown-linux-gnu/debug/wsg-bake"
    build_runtime_and_viewer
}

windows() {
    use_target x86_64-pc-windows-gnu
    # Wine takes the encoding of file names from the locale.
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine WINEPREFIX=$work/wine WINEDEBUG=-all LC_ALL=C.UTF-8
    # Rust's standard library takes its random numbers from this library, which Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -o "$work/bcryptprimitives.dll" -x c - <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
C
    WINEPATH="$work;$(dirname "$(x86_64-w64-mingw32-g++ -print-file-name=libstdc++-6.dll)")"
    export WINEPATH
    cargo test "${cross[@]}" --target-dir "$work" -p wsg-bake --lib --bins --test all
    check_bytes windows wine "$work/x86_64-pc-windows-gnu/debug/wsg-bake.exe"
    build_runtime_and_viewer
}

# A checkout as Git for Windows makes it must have the same files.
rm -rf "$work/lf" "$work/crlf"
git -c core.autocrlf=false checkout-index --all --prefix="$work/lf/"
git -c core.autocrlf=true checkout-index --all --prefix="$work/crlf/"
diff --recursive --brief "$work/lf" "$work/crlf"

cargo build --locked --workspace --bin wsg-bake
bake_all native "$(realpath "$CARGO_TARGET_DIR/debug/wsg-bake")"
for platform; do
    case $platform in
    arm | windows) echo "== $platform" && "$platform" ;;
    *) echo "usage: $0 [arm] [windows]" >&2 && exit 2 ;;
    esac
done
echo "check-platforms: all is well"
