# shellcheck shell=bash
# Sourced by the other checks, which collect the Debian packages that they lack and install them at once.

packages=()
need() {
    echo "check: $1; installing ${*:2}" >&2
    packages+=("${@:2}")
}
has() { command -v "$1" >/dev/null; }
has_library() { PATH="$PATH:/sbin" ldconfig -p | grep "$1" >/dev/null; }

need_vulkan() {
    has vulkaninfo || need "cannot tell whether there is a Vulkan adapter" vulkan-tools
    if ! vulkaninfo --summary 2>/dev/null | grep deviceName >/dev/null; then
        need "found no Vulkan adapter, so the tests will use a software one" libvulkan1 mesa-vulkan-drivers
    fi
}

install_packages() {
    ((${#packages[@]})) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
    packages=()
}

# Installs a conda-forge package into a folder, for what Debian lacks.
install_from_conda_forge() {
    [[ -d $2 ]] && return
    has micromamba || { echo "check: $1 comes from conda-forge, which needs micromamba" >&2 && exit 1; }
    micromamba create --quiet --yes --prefix "$2" --channel conda-forge --no-deps "$1"
}
