#!/usr/bin/env bash
# Makes an sdist, and wheels for manylinux_2_28 that serve every CPython from 3.10 on. It runs on
# Debian or Ubuntu for x86-64, with micromamba, mamba or conda.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

usage="usage: tools/wheel.sh --out=FOLDER [x86_64] [aarch64]"
out='' machines=()
for argument; do
  case $argument in
    --out=?*) out=$(realpath -m -- "${argument#*=}") ;;
    x86_64 | aarch64) machines+=("$argument") ;;
    -h | --help) echo "$usage" && exit ;;
    *) die "$usage" ;;
  esac
done
[[ $out ]] || die "$usage"
((${#machines[@]})) || machines=(x86_64 aarch64)
cd "$root" || exit

# The module is compiled against the headers of the oldest Python. They are the same for both
# processors.
python=$root/build/cross/python
install_python() {
  local conda tools=(build auditwheel patchelf scikit-build-core nanobind==3.1.0)
  [[ $(cat "$python/packages" 2>/dev/null) != "${tools[*]}" ]] || return 0
  conda=$(find_conda) || die "install micromamba, mamba or conda"
  rm -rf "$python"
  "$conda" create -qy -p "$python" -c conda-forge python=3.10 pip >/dev/null
  "$python/bin/python" -m pip install -q --root-user-action=ignore "${tools[@]}"
  echo "${tools[*]}" >"$python/packages"
}

# gather_licenses MACHINE FOLDER: of the libraries that are compiled into the wheel.
gather_licenses() {
  local package
  rm -rf "$2"
  mkdir -p "$2"
  for package in libflatbuffers libgflags libprotozero libstb libxxhash nlohmann-json3; do
    cp "/usr/share/doc/$package-dev/copyright" "$2/${package#lib}.txt"
  done
  cp /usr/share/common-licenses/Apache-2.0 "$2/Apache-2.0.txt" # That of FlatBuffers refers to it.
  cp "$python"/lib/python3.10/site-packages/nanobind-*.dist-info/licenses/LICENSE "$2/nanobind.txt"
  cp "build/cross/manylinux_$1/gcc/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$2/libstdc++.txt"
  if [[ $1 == aarch64 ]]; then
    sed -n '/^\/\*/,/\*\//p; /\*\//q' \
      "$(find {build/sse2neon,/usr,/usr/local}/include/ -name sse2neon.h -print -quit 2>/dev/null)" \
      >"$2/sse2neon.txt"
  fi
}

tools/setup.sh build "${machines[@]/#/manylinux_}"
install_python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python/bin/python" -m build --quiet --no-isolation --sdist --outdir "$out"
for machine in "${machines[@]}"; do
  folder=$root/build/manylinux_$machine
  gather_licenses "$machine" "$folder/licenses"
  _PYTHON_HOST_PLATFORM=linux-$machine "$python/bin/python" -m build --no-isolation --wheel \
    --outdir "$work/$machine" -Cbuild-dir="$folder" -Cwheel.py-api=cp310 \
    -Ccmake.define.CMAKE_TOOLCHAIN_FILE="$root/cmake/toolchains/manylinux_$machine.cmake" \
    -Ccmake.define.Python_INCLUDE_DIR="$python/include/python3.10" \
    -Ccmake.define.CMAKE_UNITY_BUILD="${OARLOCK_UNITY_BUILD:-OFF}" \
    -Ccmake.define.OARLOCK_WHEEL_LICENSES="$folder/licenses"
  # It tags the wheel with the oldest manylinux that has all the symbols which it needs.
  PATH=$python/bin:$PATH auditwheel repair --wheel-dir "$work/$machine/tagged" "$work/$machine"/*.whl
  wheel=$(echo "$work/$machine"/tagged/*.whl)
  [[ $wheel =~ manylinux_2_(1[0-9]|2[0-8])_ ]] || die "${wheel##*/} needs more than manylinux_2_28 has"
  mv "$wheel" "$out"
done
ls -l "$out"/oarlock-*
