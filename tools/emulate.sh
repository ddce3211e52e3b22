#!/usr/bin/env bash
# Runs a cross-built program under qemu. QEMU_CPU chooses the core, such as cortex-a53 or max.
#
# Usage: tools/emulate.sh PRESET PROGRAM [ARG...]

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

(($# >= 2)) || die "usage: tools/emulate.sh PRESET PROGRAM [ARG...]"
load_preset "$1"
[[ $qemu ]] || die "'$1' is built for this machine; run the program directly"
command -v "$qemu" >/dev/null || die "$qemu is missing; run tools/setup.sh $1"
[[ -f $2 ]] || die "there is no program at '$2'; tools/build.sh $1 builds into build/$1/bin"
sysroot=$root/build/sysroot/$1
libraries=/usr/$triple/lib:$sysroot/usr/lib/$triple:$sysroot/lib/$triple
exec "$qemu" -L "/usr/$triple" -E "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries" \
  "${@:2}"
