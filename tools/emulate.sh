#!/usr/bin/env bash
# Runs a cross-built program under qemu, or for Windows under Wine. QEMU_CPU chooses qemu's core,
# such as cortex-a53 or max.
#
# Usage: tools/emulate.sh PRESET PROGRAM [ARG...]

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

(($# >= 2)) || die "usage: tools/emulate.sh PRESET PROGRAM [ARG...]"
load_preset "$1"
[[ $1 != macos ]] || die "nothing here can run a program for macOS"
if [[ $1 == windows ]]; then
  command -v wine >/dev/null || die "wine is missing; run tools/setup.sh windows"
  [[ -f $2 ]] || die "there is no program at '$2'; tools/build.sh $1 builds into build/$1/bin"
  # Wine reads file names and arguments in the locale's encoding. It needs neither .NET nor a browser.
  export LC_ALL=C.UTF-8 WINEPREFIX=$root/build/cross/windows/wine WINEDEBUG=${WINEDEBUG:--all}
  export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe='
  exec wine "${@:2}"
fi
[[ $qemu ]] || die "'$1' is built for this machine; run the program directly"
command -v "$qemu" >/dev/null || die "$qemu is missing; run tools/setup.sh $1"
[[ -f $2 ]] || die "there is no program at '$2'; tools/build.sh $1 builds into build/$1/bin"
sysroot=$root/build/sysroot/$1
libraries=/usr/$triple/lib:$sysroot/usr/lib/$triple:$sysroot/lib/$triple
exec "$qemu" -L "/usr/$triple" -E "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries" \
  "${@:2}"
