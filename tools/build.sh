#!/usr/bin/env bash
# Builds the libraries and the oarlock command into build/PRESET. With --tailor, goes on to build a
# runtime for these models alone, and installs it and the models' .oar files into FOLDER.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

usage="usage: tools/build.sh [release|asan|tsan|arm64|armv7] [--tailor=MODEL,... --out=FOLDER]"
preset=release models=() out=''
for argument; do
  case $argument in
    --tailor=?*) mapfile -d , -t -O "${#models[@]}" models < <(printf %s "${argument#*=}") ;;
    --out=?*) out=$(realpath -m -- "${argument#*=}") ;;
    -h | --help) echo "$usage" && exit ;;
    -*) die "$usage" ;;
    *) preset=$argument ;;
  esac
done
load_preset "$preset"
[[ ${models[*]:+x} == "${out:+x}" ]] || die "--tailor and --out go together; $usage"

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
build "$root/build/$preset" oarlock oarlock_static
[[ $out ]] || exit 0

# The full runtime of the target says which kernels it picks.
oarlock=(${qemu:+"$root/tools/emulate.sh" "$preset"} "$root/build/$preset/bin/oarlock")
folder=$root/build/$preset-tailored
mkdir -p "$folder"
lists=$(mktemp -d)
trap 'rm -rf "$lists"' EXIT
for name in "${!model_named[@]}"; do
  QEMU_CPU=max "${oarlock[@]}" opt "${model_named[$name]}" --tailoring_out="$lists/$name"
done
find "$lists" -type f -exec cat {} + | sort -u >"$folder/kept.txt"

configure "$preset" -B "$folder" -DOARLOCK_TAILOR_LIST="$folder/kept.txt" \
  -DOARLOCK_WITH_GLOG=OFF -DOARLOCK_BUILD_TESTS=OFF -DCMAKE_UNITY_BUILD=OFF
build "$folder"
cmake --install "$folder" --prefix "$out" --strip >/dev/null
mkdir -p "$out/models"
for name in "${!model_named[@]}"; do
  QEMU_CPU=max "${oarlock[@]}" opt "${model_named[$name]}" \
    --optimize_out="$out/models/$name.oar" >/dev/null
done
echo "Kept $(grep -vc ' ' "$folder/kept.txt" || :) operators and $(grep -c / "$folder/kept.txt" || :) kernels:" \
  "$out/lib/liboarlock.so has $(stat -c %s "$out/lib/liboarlock.so") bytes."
