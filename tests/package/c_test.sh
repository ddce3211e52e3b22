#!/usr/bin/env bash
# The C example builds as strict C99, through pkg-config and through CMake, and reads the digit.

# shellcheck source=tests/package/examples.sh
source "$(dirname "$0")/examples.sh"

model=$root/examples/digits/digits.onnx
[[ ! -d $prefix/models ]] || model=$prefix/models/digits.oar

check() {
  run "$1" "$model" "$digit" | expect_numbers "${digit_scores%%$'\n'*}"
  # The exception that the library throws for this ends inside it.
  local status=0
  run "$1" missing.oar "$digit" 2>error || status=$?
  cat error
  [[ $status == 1 && $(<error) == classify:*missing.oar* && $(wc -l <error) == 1 ]]
}

compile=("${triple:+$triple-}gcc" -std=c99 -pedantic-errors -Wall -Wextra -Werror "$root/examples/c/classify.c")
[[ $qemu ]] || compile+=("-fsanitize=address,undefined" -fno-sanitize-recover=all)
for package in oarlock oarlock_c; do
  read -ra flags < <(pkg-config --cflags --libs $package)
  "${compile[@]}" "${flags[@]}" -o $package
  check ./$package
done

make_example c by_cmake
check by_cmake/classify

if [[ -f $prefix/lib/liboarlock.a ]]; then
  make_example c static -DOarlock_USE_STATIC_LIBS=ON
  check static/classify
  read -ra flags < <(pkg-config --cflags --libs --static oarlock)
  "${compile[@]}" "${flags[@]/#-loarlock/-l:liboarlock.a}" -o static_by_pkg_config
  check ./static_by_pkg_config
fi
