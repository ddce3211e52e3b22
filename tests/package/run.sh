#!/usr/bin/env bash
# Installs the release build, moves it elsewhere, and runs every *_test.sh of this folder with that
# prefix as its argument, each in an empty folder outside the checkout.
#
# Usage: tests/package/run.sh [TEST...]

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

(($#)) || set -- "$root"/tests/package/*_test.sh
"$root/tools/setup.sh" build test
"$root/tools/build.sh" release
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$root/build/release" --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/prefix"

passed=0 failed=0
for test; do
  test=$(realpath "$test")
  name=$(basename "$test" .sh)
  mkdir "$work/$name"
  if (cd "$work/$name" && bash "$test" "$work/prefix") >"$work/$name.log" 2>&1; then
    echo "passed: $name"
    passed=$((passed + 1))
  else
    cat "$work/$name.log"
    echo "FAILED: $name"
    failed=$((failed + 1))
  fi
done
echo "$passed passed, $failed failed"
((failed == 0))
