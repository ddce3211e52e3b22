#!/usr/bin/env bash
# Builds the libraries and the oarlock command into build/PRESET.
#
# Usage: tools/build.sh [PRESET]    (release, asan, tsan, arm64, armv7)

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

preset=${1:-release}
load_preset "$preset"
"$root/tools/setup.sh" build ${triple:+"$preset"}
cmake -S "$root" --preset "$preset" --log-level=WARNING >/dev/null
build "$root/build/$preset" oarlock oarlock_static
