#!/usr/bin/env bash
# Makes Paddle models with Paddle's results, and .nb files of them with Paddle-Lite's own converter.
# SCRIPT is one of tests/python/paddle_oracle. See docs/nb.md.
#
# Usage: LITE_PYTHON=PYTHON tools/make_nb.sh FOLDER "VARIANT..." SCRIPT [ARGUMENT...]

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

(($# >= 3)) || die "give a folder, the variants and a script"
[[ ${LITE_PYTHON:-} ]] || die "set LITE_PYTHON to a Python 3.7 that has paddlelite 2.12"
paddle=$root/build/paddle2/bin/python
[[ -x $paddle ]] || die "run tools/setup.sh paddle"
scripts=$root/tests/python/paddle_oracle
folder=$(realpath -m "$1")
read -ra variants <<<"$2"
"$paddle" "$scripts/$3" "$folder" "${@:4}"
"$paddle" "$scripts/lite_sources.py" "$folder"
"$LITE_PYTHON" "$scripts/lite_convert.py" "$folder" "${variants[@]}"
