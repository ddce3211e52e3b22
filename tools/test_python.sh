#!/usr/bin/env bash
# Builds the Python package inside the release build and runs its tests.
#
# Usage: tools/test_python.sh [PYTEST_ARGUMENT...]    (default: all of tests/python)

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

cd "$root" || exit
tools/setup.sh build python
[[ $# != 0 && $* != *paddle* ]] || tools/setup.sh paddle
python=$root/build/venv/bin/python
cmake --preset release --log-level=WARNING -DOARLOCK_BUILD_PYTHON=ON \
  -DPython_EXECUTABLE="$python" >/dev/null
build build/release oarlock_python oarlock lac_segment
export ORT_DISABLE_TELEMETRY=1 # ONNX Runtime is the oracle of many tests.
PYTHONPATH=$root/build/release/python "$python" -m pytest -q "$@"
