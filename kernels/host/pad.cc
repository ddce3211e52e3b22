#include "operators/pad.h"

#include <algorithm>

#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

using operators::PadParam;

// One axis of a pad. Cropping comes first, so only what is kept is repeated.
struct PaddedAxis {
  PaddedAxis(const PadParam& p, int axis)
      : mode(p.mode),
        size(p.Out->dims()[axis]),
        first_kept(std::max<int64_t>(-p.before[axis], 0)),
        begin(std::clamp<int64_t>(p.before[axis], 0, size)),
        end(std::clamp(p.before[axis] + p.X->dims()[axis], begin, size)) {}

  // The position in X that `position` of Out shows, or -1 for the constant.
  int64_t SourceOf(int64_t position) const {
    const int64_t kept = end - begin;
    const int64_t i = position - begin;
    if (i >= 0 && i < kept) return first_kept + i;
    if (mode == PadParam::Mode::kConstant) return -1;
    if (mode == PadParam::Mode::kEdge || kept == 1) return first_kept + (i < 0 ? 0 : kept - 1);
    const int64_t period = mode == PadParam::Mode::kWrap ? kept : 2 * (kept - 1);
    const int64_t phase = (i % period + period) % period;
    return first_kept + (phase < kept ? phase : period - phase);
  }

  PadParam::Mode mode;
  int64_t size;
  int64_t first_kept;
  int64_t begin;  // Of the kept elements, in Out.
  int64_t end;
};

class HostPad : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<PadParam>();
    value_ = 0;
    if (p.Value != nullptr) {
      CastElements(&value_, p.X->precision(), p.Value->raw_data(), p.Value->precision(), 1);
    }
    x_strides_ = p.X->strides();
    out_strides_ = p.Out->strides();
    last_ = p.X->rank() - 1;
    while (last_ >= 0 && p.before[last_] == 0 && p.X->dims()[last_] == p.Out->dims()[last_])
      --last_;
    if (last_ < 0) return CopyElements(MutableElementsOf(*p.Out), ElementsOf(*p.X), p.X->numel());
    PadFrom(p, 0, MutableElementsOf(*p.Out), ElementsOf(*p.X));
  }

 private:
  void PadFrom(const PadParam& p, int axis, Destination out, Source x) const {
    const PaddedAxis padded(p, axis);
    const int64_t block = out_strides_[axis];
    const auto pad_each = [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t source = padded.SourceOf(i);
        if (source < 0) {
          return FillElements(out + i * block, {reinterpret_cast<const std::byte*>(&value_), 0},
                              (end - i) * block);
        }
        if (axis == last_) {
          CopyElements(out + i * block, x + source * block, block);
        } else {
          PadFrom(p, axis + 1, out + i * block, x + source * x_strides_[axis]);
        }
      }
    };
    pad_each(0, padded.begin);
    if (axis != last_) {
      pad_each(padded.begin, padded.end);
    } else if (padded.end > padded.begin) {
      CopyElements(out + padded.begin * block, x + padded.first_kept * block,
                   (padded.end - padded.begin) * block);
    }
    pad_each(padded.end, padded.size);
  }

  uint64_t value_ = 0;  // The bytes of one element.
  int last_ = 0;        // The last axis that changes. Those after it are copied whole.
  DDim x_strides_;
  DDim out_strides_;
};

REGISTER_LITE_KERNEL(pad, kHost, kAny, kNCHW, HostPad, def).Finalize();
REGISTER_LITE_KERNEL(center_crop_pad, kHost, kAny, kNCHW, HostPad, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
