# shellcheck shell=bash disable=SC2034
# Sourced by the tests of the example programs, whose arguments are PREFIX [PRESET]. The prefix may be
# a tailored runtime, and the preset that of a cross build.

# shellcheck source=tools/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/common.sh"

prefix=$1 preset=${2:-release}
load_preset "$preset"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
digit=$root/examples/digits/digit.pgm
# What ONNX Runtime gives for it, as the three likeliest classes and their scores.
digit_scores=$'7 0.999942\n3 4.58838e-05\n2 1.14605e-05'

# make_example NAME FOLDER [CMAKE_OPTION...]
make_example() {
  cmake -S "$root/examples/$1" -B "$2" -G Ninja -DOarlock_DIR="$prefix/lib/cmake/Oarlock" \
    ${triple:+--toolchain "$root/cmake/toolchains/$preset.cmake"} "${@:3}"
  build "$2"
}

run() { ${qemu:+"$root/tools/emulate.sh" "$preset"} "$@"; }

# expect_numbers TEXT: standard input has the same numbers, each within 1e-3 of its size.
expect_numbers() {
  tr -s ' \n' '\n' | paste - <(tr -s ' \n' '\n' <<<"$1") | awk '
    NF != 2 || $1 !~ /^-?[0-9]/ || ($1 - $2) ^ 2 > (1e-3 * $2) ^ 2 { print "got, expected: " $0; bad = 1 }
    END { exit bad }'
}
