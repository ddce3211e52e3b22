#!/usr/bin/env bash
# Builds the libraries and the oarlock command into build/PRESET. With --tailor, goes on to build a
# runtime for these models alone, and installs it and the models' .oar files into FOLDER. --plugin
# names sources of one's own to link into that runtime, and any libraries that they need. With
# --precision=half it gets the 16-bit kernels too.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

usage="usage: tools/build.sh [release|asan|tsan|arm64|armv7|windows|macos] [--tailor=MODEL,... [--plugin=A.cc,B.cc] [--precision=half] --out=FOLDER]"
preset=release models=() parts=() out='' precision=float32
for argument; do
  case $argument in
    --tailor=?*) mapfile -d , -t -O "${#models[@]}" models < <(printf %s "${argument#*=}") ;;
    --plugin=?*) mapfile -d , -t -O "${#parts[@]}" parts < <(printf %s "${argument#*=}") ;;
    --precision=half | --precision=float32) precision=${argument#*=} ;;
    --out=?*) out=$(realpath -m -- "${argument#*=}") ;;
    -h | --help) echo "$usage" && exit ;;
    -*) die "$usage" ;;
    *) preset=$argument ;;
  esac
done
load_preset "$preset"
[[ ${models[*]:+x} == "${out:+x}" ]] || die "--tailor and --out go together; $usage"
[[ ! $out || $preset != @(windows|macos) ]] || die "a runtime can be tailored only for Linux"
[[ $precision == float32 || $out ]] || die "--precision goes with --tailor; a full build has both"
[[ ! ${parts[*]} || $out ]] || die "--plugin goes with --tailor; oarlock_add_plugin builds one to load"

plugin='' # As a CMake list.
for part in "${parts[@]}"; do
  if [[ $part != -l?* ]]; then
    [[ -f $part ]] || die "there is no source or library at '$part'"
    [[ $part == *.@(cc|cpp|cxx|a|so) ]] || die "'$part' is no C++ source and no library"
    part=$(realpath -s -- "$part")
  fi
  [[ $part != *[\;\\\"\$\[\]]* ]] || die "CMake cannot take the path '$part'; rename it"
  plugin+=${plugin:+;}$part
done

declare -A model_named=()
for model in "${models[@]}"; do
  [[ -e $model ]] || die "there is no model at '$model'"
  model=$(realpath -s -- "$model")
  name=${model##*/}
  [[ -d $model ]] || name=${name%.*}
  [[ ${model_named[$name]:-$model} == "$model" ]] ||
    die "'$model' and '${model_named[$name]}' would both become $name.oar; rename one"
  model_named[$name]=$model
done
for name in "${!model_named[@]}"; do
  for model in "${models[@]}"; do
    [[ ! $model -ef $out/models/$name.oar ]] ||
      die "writing '$out/models/$name.oar' would overwrite the source '$model'; name another --out"
  done
done

"$root/tools/setup.sh" build ${triple:+"$preset"}
[[ $preset != [at]san ]] || "$root/tools/setup.sh" test asan
configure "$preset"
if [[ $preset == @(windows|macos) ]]; then
  build "$root/build/$preset" oarlock
else
  build "$root/build/$preset" oarlock oarlock_static oarlock_paddle_lite
fi
[[ $out ]] || exit 0

# The full runtime of the target says which kernels it picks.
oarlock=(${qemu:+"$root/tools/emulate.sh" "$preset"} "$root/build/$preset/bin/oarlock")
folder=$root/build/$preset-tailored
mkdir -p "$folder"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
lists=$work/lists
mkdir "$lists"
opt=(opt)
if [[ $plugin ]]; then
  cmake --install "$root/build/$preset" --prefix "$work/kit" >/dev/null
  cmake -S "$root/cmake/plugin" -B "$work/plugin" -G Ninja --log-level=WARNING \
    ${triple:+--toolchain "$root/cmake/toolchains/$preset.cmake"} \
    -DOarlock_DIR="$work/kit/lib/cmake/Oarlock" -DPARTS="$plugin" >/dev/null
  build "$work/plugin"
  opt+=(--plugin="$work/plugin/libplugin.so")
fi
for name in "${!model_named[@]}"; do
  QEMU_CPU=max "${oarlock[@]}" "${opt[@]}" "${model_named[$name]}" --precision="$precision" \
    --tailoring_out="$lists/$name"
done
find "$lists" -type f -exec cat {} + | sort -u >"$folder/kept.txt"

configure "$preset" -B "$folder" -DOARLOCK_TAILOR_LIST="$folder/kept.txt" \
  -DOARLOCK_TAILOR_PLUGIN="$plugin" -DOARLOCK_WITH_GLOG=OFF -DOARLOCK_BUILD_TESTS=OFF -DCMAKE_UNITY_BUILD=OFF
build "$folder"
cmake --install "$folder" --prefix "$out" --strip >/dev/null
mkdir -p "$out/models"
for name in "${!model_named[@]}"; do
  QEMU_CPU=max "${oarlock[@]}" "${opt[@]}" "${model_named[$name]}" \
    --optimize_out="$out/models/$name.oar" >/dev/null
done
echo "Kept $(grep -vc ' ' "$folder/kept.txt" || :) operators and $(grep -c / "$folder/kept.txt" || :) built-in kernels:" \
  "$out/lib/liboarlock.so has $(stat -c %s "$out/lib/liboarlock.so") bytes."
