#!/usr/bin/env bash
# Built-in vector kernels, copied into a plugin, are there for every instruction set.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

PATH=$1/bin:$PATH
sed 's/, rows)/, copied)/' "$root/kernels/simd/unary.cc" >kernels.cc
cp "$root/backends/simd/unary.cc" loops.cc
# An operator and its host kernel in a file with vector code are registered only once.
mkdir elsewhere
echo '#include "kernels/simd/kernel.h"' >elsewhere/own.h
cat "$root/examples/plugin/soft_cap.cc" - >mixed.cc <<'END'
#include "own.h"
static_assert(__cplusplus > 202002);

class Vector : public lite::simd::SimdKernel<> {
  void Run() override {
    auto& p = Param<SoftCapParam>();
    float* out = p.Out->mutable_data<float>();
    for (const float x : p.X->values<float>()) *out++ = p.cap * std::tanh(x / p.cap);
  }
};
REGISTER_SIMD_KERNEL(soft_cap, kFloat, kNCHW, Vector, mine).Finalize();
END
# So is a test.
cat >own_test.cc <<'END'
#include <gtest/gtest.h>

#include "backends/simd/isa.h"

TEST(Own, HasLanes) { EXPECT_GE(lite::simd::LITE_ISA::kLanes, 4); }
END
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(Copied CXX)
find_package(Oarlock REQUIRED)
oarlock_add_plugin(copied kernels.cc loops.cc mixed.cc)
target_include_directories(copied PRIVATE elsewhere)
set_target_properties(copied PROPERTIES CXX_STANDARD 23)
oarlock_add_kernel_test(own_test own_test.cc soft_cap.cc)
END
cp "$root/examples/plugin/soft_cap.cc" .
cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$1"
build build

plugin=--plugin=build/libcopied.so
isas() { oarlock kernels "$1" $plugin | grep -oP "/$2_\K\w+"; }
built_in=$(isas exp rows)
[[ $(isas exp copied) == "$built_in" && $(isas soft_cap mine) == "$built_in" ]] ||
  die "the plugin's instruction sets are not the library's: $(oarlock kernels exp soft_cap $plugin)"
oarlock check --kernel=copied_ $plugin
oarlock check soft_cap $plugin
build/own_test --gtest_filter='Own.*' | grep -F '[  PASSED  ] 1 test.'
