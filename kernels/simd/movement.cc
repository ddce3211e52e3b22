// Operators that move elements of any type without looking at them.

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/host/strided.h"
#include "backends/simd/box_copy.h"
#include "kernels/simd/any_type.h"
#include "operators/gather.h"
#include "operators/pad.h"
#include "operators/slice.h"
#include "operators/transpose.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::PadParam;

template <class P>
class TiledView final : public AnyTypeSimdKernel {
 public:
  // The loops are set up in each run, since a slice can move while no shape changes.
  void Run() override {
    const operators::StridedView& p = Param<P>();
    BoxCopy(p.dims, RowMajorStrides(p.dims), p.strides)
        .Run(p.Out->mutable_raw_data(), ElementAt(*p.X, p.offset), ElementBytes(*p.X), workers());
  }
};

// Copies X into the middle. Then each axis in turn, the last first, grows by its two borders.
class BorderPad final : public AnyTypeSimdKernel {
 public:
  static bool Fits(const PadParam& p) {
    for (int axis = 0; axis < p.X->rank(); ++axis) {
      const int64_t size = p.X->dims()[axis];
      const int64_t after = p.Out->dims()[axis] - size - p.before[axis];
      const bool repeats = p.mode == PadParam::Mode::kReflect || p.mode == PadParam::Mode::kWrap;
      if (std::min(p.before[axis], after) < 0) return false;
      if (repeats && std::max(p.before[axis], after) >= size) return false;
    }
    return p.X->numel() > 0 && (p.Value == nullptr || p.Value->precision() == p.X->precision());
  }

  void Run() override {
    const auto& p = Param<PadParam>();
    static constexpr uint64_t kZero = 0;
    const void* value = p.Value != nullptr ? p.Value->raw_data() : &kZero;
    const int64_t bytes = ElementBytes(*p.X);
    const DDim strides = p.Out->strides();
    DDim filled = p.X->dims();
    int64_t corner = Dot(p.before, strides);
    BoxCopy(filled, strides, p.X->strides())
        .Run(MutableElementAt(*p.Out, corner), p.X->raw_data(), bytes, workers());
    for (int axis = filled.rank(); axis-- > 0;) {
      const int64_t size = filled[axis];
      const int64_t before = p.before[axis];
      // Positions along the axis count from X's first.
      for (const int64_t start : {-before, size}) {
        filled[axis] = start == size ? p.Out->dims()[axis] - size - before : before;
        if (filled[axis] == 0) continue;
        DDim from = strides;
        int64_t source = start < 0 ? size + start : 0;
        if (p.mode == PadParam::Mode::kEdge) {
          source = start < 0 ? 0 : size - 1;
          from[axis] = 0;
        } else if (p.mode == PadParam::Mode::kReflect) {
          source = start < 0 ? before : size - 2;
          from[axis] = -from[axis];
        }
        const bool constant = p.mode == PadParam::Mode::kConstant;
        BoxCopy(filled, strides, constant ? DDim::Filled(filled.size(), 0) : from)
            .Run(MutableElementAt(*p.Out, corner + start * strides[axis]),
                 constant ? value : ElementAt(*p.Out, corner + source * strides[axis]), bytes,
                 workers());
      }
      filled[axis] = p.Out->dims()[axis];
      corner -= before * strides[axis];
    }
  }
};

// out[i] = x[i * step + indices[i] * stride], for indices along an axis of `size`.
struct GatherRow {
  int64_t count;
  int64_t size;
  int64_t stride;
  int64_t step;
};

// Returns how many it did, which is fewer than all if the next index is out of range.
template <int kBytes, class Index>
int64_t GatherAlongRow(const GatherRow row, const std::byte* x, const void* list, std::byte* out) {
  const auto* indices = static_cast<const Index*>(list);
  for (int64_t i = 0; i < row.count; ++i, x += row.step * kBytes) {
    int64_t index = indices[i];
    if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(row.size)) [[unlikely]] {
      if (index >= 0 || index < -row.size) return i;
      index += row.size;
    }
    std::memcpy(out + i * kBytes, x + index * row.stride * kBytes, kBytes);
  }
  return row.count;
}

template <class Index>
auto GatherRowFor(int64_t bytes) {
  if (bytes == 1) return GatherAlongRow<1, Index>;
  if (bytes == 2) return GatherAlongRow<2, Index>;
  return bytes == 4 ? GatherAlongRow<4, Index> : GatherAlongRow<8, Index>;
}

class RowGatherElements final : public AnyTypeSimdKernel {
 public:
  void Run() override {
    using backends::host::StridedLoop;
    const auto& p = Param<operators::GatherParam>();
    DDim strides = p.X->strides();
    const int64_t size = p.X->dims()[p.dim];
    const int64_t stride = std::exchange(strides[p.dim], 0);
    const StridedLoop loop(p.Indices->dims(), {p.Out->strides(), strides});
    const int64_t bytes = ElementBytes(*p.X);
    const int64_t index_bytes = ElementBytes(*p.Indices);
    const auto gather =
        index_bytes == 8 ? GatherRowFor<int64_t>(bytes) : GatherRowFor<int32_t>(bytes);
    const std::byte* x = ElementAt(*p.X);
    const std::byte* indices = ElementAt(*p.Indices);
    std::byte* out = MutableElementAt(*p.Out);
    workers().ForRanges(loop.count(), 2, [&](int64_t begin, int64_t end, int) {
      for (StridedLoop::Rows row(loop, begin, end); row.Next();) {
        const int64_t first = row.offset(0);
        const int64_t done =
            gather({row.size(), size, stride, loop.step(1)}, x + row.offset(1) * bytes,
                   indices + first * index_bytes, out + first * bytes);
        LITE_ENSURE(done == row.size(), "index ", p.Indices->IntAt(first + done),
                    " is out of range for an axis of size ", size);
      }
    });
  }
};

// A gather whose slices are single elements. Every line of X is read at the same places.
class ElementGather final : public AnyTypeSimdKernel {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<operators::GatherParam>().Indices->numel(), sizeof(int64_t)));
  }

  void Run() override {
    const auto& p = Param<operators::GatherParam>();
    const int64_t size = p.X->dims()[p.dim];
    const int64_t lines = p.X->dims().count(0, p.dim);
    const int64_t count = p.Indices->numel();
    const int64_t bytes = ElementBytes(*p.X);
    auto* places = scratch<int64_t>();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = p.Indices->IntAt(i);
      LITE_ENSURE(index >= -size && index < size, "index ", index,
                  " is out of range for an axis of size ", size);
      places[i] = index < 0 ? index + size : index;
    }
    const std::byte* x = ElementAt(*p.X);
    std::byte* out = MutableElementAt(*p.Out);
    if (count == 1) {
      return BoxCopy({lines}, {1}, {size}).Run(out, x + places[0] * bytes, bytes, workers());
    }
    workers().ForRanges(lines, count, [&](int64_t line, int64_t end, int) {
      for (; line < end; ++line)
        CopyFromPlaces(out + line * count * bytes, x + line * size * bytes, places, count, bytes);
    });
  }
};

#define LITE_TILED_VIEW(op, P) REGISTER_SIMD_KERNEL(op, kAny, kNCHW, TiledView<operators::P>, tiles)
// A little under the cost of a change of layout, which could stand in for some transposes.
LITE_TILED_VIEW(transpose, TransposeParam)
    .Cost([](const operators::TransposeParam& p) {
      return 0.55 * static_cast<double>(p.X->numel());
    })
    .Finalize();
LITE_TILED_VIEW(depth_to_space, DepthToSpaceParam).Finalize();
LITE_TILED_VIEW(space_to_depth, DepthToSpaceParam).Finalize();
LITE_TILED_VIEW(slice, SliceParam).Finalize();
#undef LITE_TILED_VIEW

REGISTER_SIMD_KERNEL(pad, kAny, kNCHW, BorderPad, borders)
    .When("no cropping, and no border that shows X more than once", BorderPad::Fits)
    .Finalize();
REGISTER_SIMD_KERNEL(gather, kAny, kNCHW, ElementGather, elements)
    .When("single elements, along another axis than the first",
          [](const operators::GatherParam& p) {
            return p.dim > 0 && p.X->dims().count(p.dim + 1) == 1;
          })
    .Finalize();
REGISTER_SIMD_KERNEL(gather_elements, kAny, kNCHW, RowGatherElements, rows).Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
