#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests; those of a cross build under qemu or Wine.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

case ${1:-} in
  -h | --help) echo "usage: tools/test.sh [release|asan|tsan|arm64|armv7|windows [CTEST_OPTION...]]" && exit ;;
esac
preset=${1:-release}
load_preset "$preset"
[[ $preset != macos ]] || die "nothing here can run a program for macOS; tools/build.sh macos builds"
"$root/tools/setup.sh" build test ${triple:+"$preset"}
[[ $preset != [at]san ]] || "$root/tools/setup.sh" asan
configure "$preset" -DOARLOCK_BUILD_TESTS=ON
target=all chosen=()
[[ $preset != tsan ]] || target=threaded_tests chosen=(--label-regex threaded)
build "$root/build/$preset" "$target"

ctest=(ctest --test-dir "$root/build/$preset" --parallel "$(nproc)" --output-on-failure
  --no-tests=error "${chosen[@]}" "${@:2}")
if [[ $preset == arm64 && ! ${QEMU_CPU:-} ]]; then
  # The oldest core that is supported, and one with every extension.
  for cpu in cortex-a53 max; do
    echo "Emulating -cpu $cpu"
    QEMU_CPU=$cpu "${ctest[@]}"
  done
else
  "${ctest[@]}"
fi
