#!/usr/bin/env bash
# Builds the fuzzer and runs one of its targets. See docs/fuzzing.md.
#
# Usage: tools/fuzz.sh TARGET [SECONDS [LIBFUZZER_OPTION | SEED_FOLDER]...]

# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

target=${1:-}
seeds=$root/tests/fuzz/corpus/$target
[[ $target && -d $seeds ]] || die "name a target: onnx, paddle, pir, nb, oar, npy, exif, tuning, generate or run"
"$root/tools/setup.sh" build test asan
configure asan
build "$root/build/asan" fuzzer

work=$root/build/fuzz/$target
mkdir -p "$work/corpus"
case $target in
  run) options=(-max_len=30000) ;;
  nb) options=(-max_len=16000) ;;
  generate) options=(-max_len=10000) ;;
  npy | exif) options=(-max_len=1024) ;;
  tuning) options=(-max_len=512 -close_fd_mask=2) ;; # It warns of each file that it ignores.
  *) options=(-max_len=6000) ;;
esac
# Most inputs end in an exception, which the sanitizer's fake stacks make slow. Counting how often
# each loop turns fills the corpus with tensors that differ only in size.
export ASAN_OPTIONS=${ASAN_OPTIONS-detect_stack_use_after_return=0:malloc_context_size=0}
export UBSAN_OPTIONS=${UBSAN_OPTIONS-print_stacktrace=1}
exec "$root/build/asan/bin/fuzzer" --target="$target" -max_total_time="${2:-600}" -timeout=30 \
  -malloc_limit_mb=256 -len_control=0 -use_counters=0 -entropic=0 -reduce_inputs=0 -mutate_depth=3 \
  -print_final_stats=1 -artifact_prefix="$work/" "${options[@]}" "$work/corpus" "$seeds" "${@:3}"
