#!/usr/bin/env bash
# Installs what is missing, builds the oarlock command, and has it read a handwritten digit.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"
cd "$root" || exit

tools/setup.sh build
configure release
build build/release oarlock

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
oarlock=build/release/bin/oarlock
digits=examples/digits
show $oarlock explain $digits/digits.onnx --brief
show $oarlock bench $digits/digits.onnx
show $oarlock run $digits/digits.onnx $digits/digit.png --top=3 --labels=$digits/labels.txt
