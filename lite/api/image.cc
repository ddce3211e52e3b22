#include "lite/api/image.h"

#include <array>
#include <numeric>

#include "lite/core/denormals.h"
#include "lite/core/kernel_runner.h"
#include "lite/core/registry.h"
#include "lite/runtime/picker.h"

namespace lite {
namespace {

Attributes ImageAttributes(const Image& image, Normalization n) {
  if (n.channels.empty()) {
    n.channels.resize(image.channels);
    std::iota(n.channels.begin(), n.channels.end(), 0);
  }
  for (Floats* values : {&n.mean, &n.deviation}) {
    if (values->size() == 1) values->resize(n.channels.size(), values->front());
  }
  for (float& value : n.deviation) {
    LITE_ENSURE(value != 0, "a deviation may not be 0");
    value = 1 / value;
  }
  return {{"channels", n.channels}, {"mean", n.mean}, {"scale", n.deviation}};
}

}  // namespace

void ImageToTensor(const Image& image, const Normalization& normalization, Tensor& tensor) {
  const DenormalScope keep(Denormals::kKeep);
  Tensor pixels;
  pixels.set_precision(PRECISION(kUInt8));
  pixels.Resize({1, image.height, image.width, image.channels});
  pixels.ShareExternalMemory(image.pixels.data(), image.pixels.size());
  LITE_ENSURE(pixels.numel() > 0 && pixels.numel() == std::ssize(image.pixels), "an image of ",
              pixels.dims().Slice(1), " cannot be ", image.pixels.size(), " bytes");

  Operator op(registry::GetOp("normalize_image"), ImageAttributes(image, normalization));
  op.Bind(std::array<const Tensor*, 1>{&pixels}, std::array{&tensor});
  op.InferShape();
  KernelSelection options{{}, ThisCpu().features, {}};
  for (const TargetType target : AvailableTargets()) {
    if (!IsDevice(target)) options.places.push_back({target});
  }
  KernelRunner runner(*RankKernels(op, options, {{false}, {true}}).at(0).kernel, op);
  runner.Prepare();
  runner.ReInitIfNeeded();
  runner.AllocateMemory();
  runner.Run();
}

}  // namespace lite
