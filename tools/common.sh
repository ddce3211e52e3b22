# shellcheck shell=bash
# Sourced by the other scripts.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Lets ccache share objects between checkouts.
export CCACHE_BASEDIR=$root

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Sets triple, debian_arch and qemu for a cross preset, the last two only if it is for Linux.
# shellcheck disable=SC2034
load_preset() {
  case $1 in
    release | asan | tsan) triple='' debian_arch='' qemu='' ;;
    arm64) triple=aarch64-linux-gnu debian_arch=arm64 qemu=qemu-aarch64 ;;
    armv7) triple=arm-linux-gnueabihf debian_arch=armhf qemu=qemu-arm ;;
    windows) triple=x86_64-w64-mingw32 debian_arch='' qemu='' ;;
    macos) triple=aarch64-macos debian_arch='' qemu='' ;;
    *) die "unknown preset '$1'; choose release, asan, tsan, arm64, armv7, windows or macos" ;;
  esac
}

# Prints the path of micromamba, mamba or conda, and fails if there is none.
find_conda() { type -P micromamba || type -P mamba || type -P conda; }

# build FOLDER [TARGET...]: builds with one job per core unless CMAKE_BUILD_PARALLEL_LEVEL is set.
build() {
  local folder=$1
  shift
  cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  cmake -S "$root" --preset "$@" --log-level=WARNING >/dev/null
}
