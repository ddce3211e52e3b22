#!/usr/bin/env bash
# The installed headers stand on their own, and the internals are neither installed nor exported.

# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

prefix=$1
cd "$prefix/include/oarlock" || exit

while read -r header; do
  [[ -f $header ]] || die "an installed header includes $header, which is not installed"
done < <(grep -rhoP '#include "\K(lite|operators|backends|kernels)/[^"]+' . | sort -u)

for internal in lite/runtime/program.h lite/formats/onnx/model_proto.h kernels/host lite/check/trial.h; do
  [[ -e $root/$internal && ! -e $internal ]] || die "$internal is installed, or no longer exists"
done

# Every class or function of namespace lite that is exported is named in some installed header.
words=$(grep -rhoE '\w+' . | sort -u)
exported=$(nm -D --defined-only -C "$prefix"/lib/liboarlock{,_check}.so |
  grep -oP '^\w+ T \Klite::[\w:]+' | sed -E 's/::operator$//' | tr -s : '\n' | sort -u)
[[ $exported == *Predictor* ]] || die "found no exported symbols"
unlisted=$(comm -23 <(echo "$exported") <(echo "$words") | grep -vxE 'sse|avx2|avx512|neon' || :)
[[ ! $unlisted ]] || die "exported, but in no installed header: ${unlisted//$'\n'/ }"
