#!/usr/bin/env bash
# Built-in vector kernels, copied into a plugin, are there for every instruction set.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

PATH=$1/bin:$PATH
sed 's/, rows)/, copied)/' "$root/kernels/simd/unary.cc" >kernels.cc
cp "$root/backends/simd/unary.cc" loops.cc
# An operator and its host kernel in a file with vector code are registered only once.
cat - "$root/examples/plugin/soft_cap.cc" >mixed.cc <<'END'
#include "own.h"
static_assert(GIVEN_LATER);
END
echo '#include "kernels/simd/kernel.h"' >own.h
echo 'REGISTER_SIMD_KERNEL(soft_cap, kFloat, kNCHW, Vector, mine).Finalize();' |
  cat <(sed -n '/^class SoftCap /,/^};/p' mixed.cc | sed '1s/.*/class Vector : public lite::simd::SimdKernel<> {/') - >tail.cc
cat tail.cc >>mixed.cc
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(Copied CXX)
find_package(Oarlock REQUIRED)
oarlock_add_plugin(copied kernels.cc loops.cc mixed.cc)
target_compile_definitions(copied PRIVATE GIVEN_LATER=true)
END
cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$1"
build build

plugin=--plugin=build/libcopied.so
isas() { oarlock kernels "$1" $plugin | grep -oP "/$2_\K\w+"; }
built_in=$(isas exp rows)
[[ $(isas exp copied) == "$built_in" && $(isas soft_cap mine) == "$built_in" ]] ||
  die "the plugin's instruction sets are not the library's: $(oarlock kernels exp soft_cap $plugin)"
oarlock check --kernel=copied_ $plugin
oarlock check soft_cap $plugin
