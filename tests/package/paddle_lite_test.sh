#!/usr/bin/env bash
# Three programs for Paddle-Lite build as C++11, and give the results of ONNX Runtime and Paddle.

# shellcheck source=tests/package/examples.sh
source "$(dirname "$0")/examples.sh"

lac=${OARLOCK_TEST_MODELS:-}/lac_seg
if [[ -d $prefix/models ]]; then
  classifier=$prefix/models/digits.oar detector=$prefix/models/small_detector.oar
  segmenter=$prefix/models/lac_seg.oar
else
  opt=("$prefix/bin/oarlock" opt --optimize_out_type=naive_buffer --valid_targets=arm)
  "${opt[@]}" --model_file="$root/examples/digits/digits.onnx" --optimize_out=classifier
  "${opt[@]}" --model_dir="$root/tests/data/small_detector" --optimize_out=detector
  classifier=classifier.nb detector=detector.nb segmenter=$lac
fi

make_example paddle_lite programs -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DCMAKE_CXX_FLAGS="-pedantic-errors -Wall -Wextra -Werror"
[[ $(grep -c -- '-std=gnu++11' programs/compile_commands.json) == 3 ]]

run programs/classify "$classifier" "$digit" | expect_numbers "$digit_scores"
run programs/detect "$detector" "$digit" | expect_numbers "$(<"$root/tests/data/small_detector/boxes.txt")"
if [[ -d $lac ]]; then
  # As in LAC's own README.
  run programs/segment "$segmenter" "$lac/word.dic" LAC是个优秀的分词工具 百度是一家高科技公司 |
    diff - <(printf '%s\n' "LAC / 是 / 个 / 优秀 / 的 / 分词 / 工具" "百度 / 是 / 一家 / 高科技 / 公司")
else
  echo "skipped: running LAC needs OARLOCK_TEST_MODELS"
fi

read -ra flags < <(pkg-config --cflags --libs oarlock_paddle_lite)
"${triple:+$triple-}g++" -std=c++11 "$root/examples/paddle_lite/classify.cc" "${flags[@]}" -o by_pkg_config
run ./by_pkg_config "$classifier" "$digit" | expect_numbers "$digit_scores"
