#!/usr/bin/env bash
# However an application links Oarlock, it gets the same kernels and can run a model.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

prefix=$1
consumer=$root/tests/package/consumer
model=$root/examples/digits/digits.onnx

make_consumer() {
  cmake -S "$consumer" -B "$1" -G Ninja -DCMAKE_BUILD_TYPE=Release "${@:2}"
  build "$1" consumer
}

expect_static_with_all_kernels() {
  [[ $(readelf -d "$1") != *liboarlock* ]] || die "$1 needs the shared library"
  "$1" "$model" | diff expected -
}

make_consumer shared -DCMAKE_PREFIX_PATH="$prefix"
[[ $(readelf -d shared/consumer) == *liboarlock* ]]
shared/consumer "$model" >expected
grep '^sequence_expand/host/' expected
grep -Fx 'float32[1,10]' expected

make_consumer static -DCMAKE_PREFIX_PATH="$prefix" -DOarlock_USE_STATIC_LIBS=ON
expect_static_with_all_kernels static/consumer

read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs --static oarlock)
c++ "$consumer/main.cc" "${flags[@]/#-loarlock/-l:liboarlock.a}" -o by_pkg_config
expect_static_with_all_kernels ./by_pkg_config

# Unoptimised, as in an application's debug build. No other test compiles the library that way.
CCACHE_BASEDIR=$PWD make_consumer fetched -DOARLOCK_GIT_URL="file://$root" \
  -DOARLOCK_GIT_TAG="$(git -C "$root" rev-parse HEAD)" \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || :)"
expect_static_with_all_kernels fetched/consumer
