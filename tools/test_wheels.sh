#!/usr/bin/env bash
# Installs a wheel of tools/wheel.sh into clean environments of several Pythons, and has it read a
# handwritten digit. Each runs on glibc 2.28, and for aarch64 under qemu.
#
# Usage: tools/test_wheels.sh WHEEL PYTHON_VERSION...

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

(($# >= 2)) || die "usage: tools/test_wheels.sh WHEEL PYTHON_VERSION..."
wheel=$(realpath -e -- "$1")
case $wheel in
  *_x86_64.whl) machine=x86_64 platform=linux-64 ;;
  *_aarch64.whl) machine=aarch64 platform=linux-aarch64 ;;
  *) die "'$1' is no wheel for x86_64 or aarch64" ;;
esac
cd "$root" || exit
tools/setup.sh "manylinux_$machine"
conda=$(find_conda) || die "install micromamba, mamba or conda"
sysroot=$root/build/cross/manylinux_$machine/gcc/$machine-conda-linux-gnu/sysroot
[[ $machine == x86_64 ]] || command -v qemu-aarch64 >/dev/null || die "install qemu-user"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# An old pip checks the packages against its own Python.
python3 -m venv --upgrade-deps "$work/pip" >/dev/null

for version in "${@:2}"; do
  environment=$work/$version
  CONDA_SUBDIR=$platform CONDA_OVERRIDE_GLIBC=2.28 MAMBA_PYC=false \
    "$conda" create -qy -p "$environment" -c conda-forge "python=$version" libstdcxx-ng >/dev/null
  packages=$environment/lib/python$version/site-packages
  "$work/pip/bin/pip" install -q --disable-pip-version-check --no-compile \
    --target "$packages" --python-version "$version" --only-binary :all: \
    --platform=manylinux{2014,_2_{17..28}}_"$machine" "$wheel" pillow
  if [[ $machine == aarch64 ]]; then
    launch=(qemu-aarch64 -L "$sysroot" -E LD_LIBRARY_PATH="$environment/lib")
  else
    launch=("$sysroot/lib64/ld-linux-x86-64.so.2" --library-path "$sysroot/lib64:$environment/lib")
  fi
  "${launch[@]}" "$environment/bin/python" -I tests/package/read_digit.py
  "${launch[@]}" "$packages/oarlock/bin/oarlock" run examples/digits/{digits.onnx,digit.png} --top=1 |
    grep '^7 '
done
