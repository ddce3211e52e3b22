#!/usr/bin/env bash
# Follows docs/extending.md from top to bottom, in the checkout, as its reader would.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

work=$PWD
"$root/tools/setup.sh" python
"$root/build/venv/bin/python" "$root/tests/package/manual.py" "$root/docs/extending.md" "$root/examples/plugin"

cd "$root" || exit
rm -rf build/prefix build/plugin
# shellcheck source=/dev/null
source "$work/commands.sh"

cmake -S "$work" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$root/build/prefix"
build "$work/build"
for plugin in "$work"/build/*.so; do
  oarlock check neg --cases=1 --plugin="$plugin"
done
