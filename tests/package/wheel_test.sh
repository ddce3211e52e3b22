#!/usr/bin/env bash
# A wheel, installed in a fresh virtual environment: the documented examples, the command, and a
# plugin that was built against the installed C++ package.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

prefix=$1
"$root/tools/setup.sh" python
unset PYTHONPATH
python3 -m venv venv
# With the compiler under the name that the release build uses, ccache has every object already.
CXX=${CXX:-c++} venv/bin/pip wheel -q --no-deps "$root"
venv/bin/pip install -q oarlock-*.whl
cp -r "$root/examples" .

package=$(venv/bin/python -c 'import oarlock; print(oarlock.__path__[0])')
[[ -f $package/py.typed && -f $package/_native.pyi ]] || die "the wheel has no type stubs"
if ldd "$package"/{*.so,bin/oarlock} | grep -E 'glog|gflags|fmt|not found'; then
  die "the wheel needs libraries that it does not carry"
fi

for page in "$root"/{README.md,docs/python.md}; do
  # shellcheck disable=SC2016
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$page" | venv/bin/python
done
venv/bin/oarlock run examples/digits/{digits.onnx,digit.png} --top=1
venv/bin/oarlock check relu --cases=2

cmake -S examples/plugin -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
build build my_expand soft_cap
venv/bin/python - <<'END'
import numpy as np
import oarlock

session = oarlock.InferenceSession("examples/plugin/expand.onnx", plugins=["build/libmy_expand.so"])
x = np.float32([[1, 2], [3, 4], [5, 6]])
y = oarlock.LoDTensor(np.zeros((5, 1), np.float32), [[0, 2, 2, 5]])
np.testing.assert_array_equal(session.run(None, {"x": x, "y": y})[0], x[[0, 0, 2, 2, 2]])
assert session.explain()[0].kernel.endswith("/mine") or "x86" not in oarlock.available_targets()

oarlock.load_plugin("build/libsoft_cap.so")
session = oarlock.InferenceSession("examples/plugin/soft_cap/model.onnx")
np.testing.assert_allclose(session.run(["a"], {"x": x.T})[0], 10 * np.tanh(x.T / 10), rtol=1e-5)
END
