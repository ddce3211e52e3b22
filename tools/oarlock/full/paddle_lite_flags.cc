#include "tools/oarlock/full/paddle_lite_flags.h"

#include <gflags/gflags.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"

DEFINE_string(optimize_out_type, "", "naive_buffer adds .nb to the name; the format stays .oar.");
DEFINE_bool(quant_model, false, "Paddle-Lite's --weights, with the type in --quant_type.");
DEFINE_string(quant_type, "QUANT_INT16", "QUANT_INT8 for int8, or QUANT_INT16 for float16.");
DEFINE_bool(enable_fp16, false, "Has no effect: precision is chosen when the file is run.");
DEFINE_bool(record_tailoring_info, false, "Has no effect: tailoring needs only the model.");
DEFINE_bool(sparse_model, false, "Has no effect.");
DEFINE_double(sparse_threshold, 0.6, "Has no effect.");

namespace lite::cli {
namespace {

// From a list such as opencl,arm. One that names no CPU stays, and is refused as it is parsed.
void LeaveOutAccelerators() {
  const std::vector<std::string> accelerators = Split(
      "opencl metal npu xpu apu rknpu bm mlu fpga intel_fpga nnadapter amlogic_npu android_nnapi "
      "cambricon_mlu eeasytech_npu google_xnnpack huawei_ascend_npu huawei_kirin_npu "
      "imagination_nna intel_openvino kunlunxin_xtcl mediatek_apu nvidia_tensorrt qualcomm_qnn "
      "rockchip_npu verisilicon_timvx",
      ' ');
  std::vector<std::string> kept;
  std::vector<std::string> left_out;
  for (const std::string& name : Split(FLAGS_valid_targets, ',')) {
    (std::ranges::count(accelerators, name) != 0 ? left_out : kept).push_back(name);
  }
  if (kept.empty() || left_out.empty()) return;
  Note(StrCat("the model will run on the CPU, not on ", Join(left_out, " or ")));
  FLAGS_valid_targets = Join(kept, ",");
}

}  // namespace

void TranslatePaddleLiteFlags() {
  if (!FLAGS_optimize_out_type.empty()) {
    LITE_SUPPORTS(FLAGS_optimize_out_type == "naive_buffer", "--optimize_out_type is \"",
                  FLAGS_optimize_out_type, "\", but only naive_buffer is written");
    if (!FLAGS_optimize_out.empty()) FLAGS_optimize_out += ".nb";
  }
  LITE_ENSURE(FLAGS_quant_type == "QUANT_INT8" || FLAGS_quant_type == "QUANT_INT16",
              "--quant_type is \"", FLAGS_quant_type, "\", but must be QUANT_INT8 or QUANT_INT16");
  if (FLAGS_quant_model) {
    LITE_ENSURE(FLAGS_weights.empty(), "give either --quant_model or --weights");
    FLAGS_weights = FLAGS_quant_type == "QUANT_INT8" ? "int8" : "float16";
  }
  if (FLAGS_plugin.empty()) LeaveOutAccelerators();  // A plugin may bring one.
  if (FLAGS_enable_fp16) {
    Note("--enable_fp16 has no effect: ask for 16-bit arithmetic when the file is run");
  }
  if (FLAGS_record_tailoring_info) {
    Note("--record_tailoring_info has no effect: give the model to `tools/build.sh --tailor=`");
  }
  if (FLAGS_sparse_model) Note("--sparse_model has no effect: there are no sparse kernels");
}

}  // namespace lite::cli
