#include "operators/gather.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels/host/arithmetic.h"
#include "kernels/host/elements.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

using operators::GatherParam;
using operators::Indexing;
using operators::ScatterParam;

// Reads a list of indices, of int32 or int64.
class IndexList {
 public:
  explicit IndexList(const Tensor& indices)
      : data_(indices.raw_data()), wide_(indices.precision() == PRECISION(kInt64)) {}

  // Entry `i`, as a position in [0, size).
  int64_t At(int64_t i, int64_t size) const {
    const int64_t index =
        wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
    LITE_ENSURE(index >= -size && index < size, "index ", index,
                " is out of range for an axis of size ", size);
    return index < 0 ? index + size : index;
  }

 private:
  const void* data_;
  bool wide_;
};

// Calls visit(in_x, in_other, count) for each run of elements that the indices address, where the
// other tensor is a gather's output or a scatter's updates.
template <class Visit>
void ForEachAddressed(const operators::IndexedAccess& p, Visit visit) {
  const IndexList indices(*p.Indices);
  const DDim& dims = p.X->dims();
  DDim strides = p.X->strides();
  const int64_t size = dims[p.dim];
  const int64_t stride = strides[p.dim];
  const int64_t outer = dims.count(0, p.dim);
  int64_t other = 0;
  if (p.indexing == Indexing::kSlices) {
    for (int64_t o = 0; o < outer; ++o) {
      for (int64_t i = 0; i < p.Indices->numel(); ++i, other += stride) {
        visit((o * size + indices.At(i, size)) * stride, other, stride);
      }
    }
  } else if (p.indexing == Indexing::kElements) {
    strides[p.dim] = 0;
    const StridedLoop loop(p.Indices->dims(), {strides});
    for (StridedLoop::Rows row(loop); row.Next();) {
      for (int64_t i = 0; i < row.size(); ++i, ++other) {
        visit(row.offset(0) + i * loop.step(0) + indices.At(other, size) * stride, other, 1);
      }
    }
  } else {
    const int64_t coordinates = p.Indices->dims().back();
    const int64_t tuples = p.Indices->dims().count(p.dim, p.Indices->rank() - 1);
    const int64_t slice = dims.count(p.dim + coordinates);
    for (int64_t tuple = 0; tuple < outer * tuples; ++tuple, other += slice) {
      int64_t offset = tuple / tuples * size * stride;
      for (int64_t c = 0; c < coordinates; ++c) {
        offset += indices.At(tuple * coordinates + c, dims[p.dim + c]) * strides[p.dim + c];
      }
      visit(offset, other, slice);
    }
  }
}

// A lone float is worth no call.
void CopyAddressed(Destination to, Source from, int64_t count) {
  if (count * to.size != sizeof(float)) return CopyElements(to, from, count);
  std::memcpy(to.data, from.data, sizeof(float));
}

class HostGather : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<GatherParam>();
    const Destination out = MutableElementsOf(*p.Out);
    const Source x = ElementsOf(*p.X);
    ForEachAddressed(p, [&](int64_t from, int64_t to, int64_t count) {
      CopyAddressed(out + to, x + from, count);
    });
  }
};

// The mean of `count` values. Each adds its share, since their sum may overflow.
template <class Wide>
struct Mean {
  void Add(Wide value) {
    const auto n = static_cast<Wide>(count);
    shares = kPlus(shares, value / n);
    if constexpr (std::is_integral_v<Wide>) value %= n;
    rest += value;
  }

  Wide Result() const {
    const auto n = static_cast<Wide>(count);
    if constexpr (std::is_integral_v<Wide>) {
      return kPlus(shares, static_cast<Wide>(rest / n - (IsNegative(rest % n) ? 1 : 0)));
    } else {
      return std::isfinite(rest) ? rest / n : shares;
    }
  }

  int64_t count = 1;
  Wide shares = 0;
  Wide rest = 0;  // The sum of the integers' remainders, or of the reals themselves.
};

template <class Wide>
void ScatterMeans(const ScatterParam& p, Mean<Wide>* means) {
  const Reader<Wide> x(p.X), updates(p.Updates);
  const Writer<Wide> out(p.Out);
  std::fill_n(means, p.X->numel(), Mean<Wide>());
  for (const bool counting : {true, false}) {
    ForEachAddressed(p, [&](int64_t to, int64_t from, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        counting ? void(++means[to + i].count) : means[to + i].Add(updates[from + i]);
      }
    });
  }
  for (int64_t i = 0; i < p.X->numel(); ++i) {
    means[i].Add(x[i]);
    out.Set(i, means[i].count == 1 ? x[i] : means[i].Result());
  }
}

void CopyUnlessInPlace(Destination out, const Tensor& x) {
  if (out.data != x.raw_data()) CopyElements(out, ElementsOf(x), x.numel());
}

class HostScatter : public AnyTypeKernel {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<ScatterParam>();
    if (p.reduction == Reduction::kMean)
      RequestScratch(CheckedMul(p.X->numel(), sizeof(Mean<double>)));
  }

  void Run() override {
    const auto& p = Param<ScatterParam>();
    if (p.reduction == Reduction::kMean) {
      return VisitWide(p.X->precision(),
                       [&]<class Wide>() { ScatterMeans(p, scratch<Mean<Wide>>()); });
    }
    const Destination out = MutableElementsOf(*p.Out);
    const Source updates = ElementsOf(*p.Updates);
    CopyUnlessInPlace(out, *p.X);
    void (*combine)(Reduction, void*, const void*, int64_t) = nullptr;
    if (p.reduction != Reduction::kNone) {
      VisitType<kCombinable>(p.X->precision(), [&]<class T>() { combine = Combine<T>; });
    }
    ForEachAddressed(p, [&](int64_t to, int64_t from, int64_t count) {
      if (combine == nullptr) return CopyAddressed(out + to, updates + from, count);
      combine(p.reduction, (out + to).data, (updates + from).data, count);
    });
  }

  static constexpr PrecisionSet kCombinable = kNumberTypes | SetOf(PRECISION(kBool));

 private:
  using Reduction = ScatterParam::Reduction;

  template <class T>
  static void Combine(Reduction reduction, void* out, const void* updates, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      T& value = static_cast<T*>(out)[i];
      const T update = static_cast<const T*>(updates)[i];
      if (reduction == Reduction::kAdd) value = kPlus(value, update);
      if (reduction == Reduction::kMul) value = kTimes(value, update);
      if (reduction == Reduction::kMax) value = kGreatest(value, update);
      if (reduction == Reduction::kMin) value = kLeast(value, update);
    }
  }
};

class HostCacheUpdate : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::CacheUpdateParam>();
    const Destination out = MutableElementsOf(*p.Out);
    CopyUnlessInPlace(out, *p.X);
    const DDim& dims = p.X->dims();
    const int64_t capacity = dims[p.dim];
    const int64_t steps = p.Update->dims()[p.dim];
    const int64_t block = dims.count(p.dim + 1);
    for (int64_t row = 0; row < dims.count(0, p.dim); ++row) {
      const int64_t start = p.Starts != nullptr ? p.Starts->IntAt(row / dims.count(1, p.dim)) : 0;
      LITE_ENSURE(start >= 0 && (p.circular || start <= capacity - steps), steps,
                  " steps from position ", start, " do not fit a cache of ", capacity);
      for (int64_t step = 0; step < steps; ++step) {
        CopyElements(out + (row * capacity + (start % capacity + step) % capacity) * block,
                     ElementsOf(*p.Update) + (row * steps + step) * block, block);
      }
    }
  }
};

class HostReverseSequence : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ReverseSequenceParam>();
    const DDim strides = p.X->strides();
    const int64_t steps = p.X->dims()[p.time_axis];
    for (int64_t b = 0; b < p.Lengths->numel(); ++b) {
      const int64_t length = p.Lengths->IntAt(b);
      LITE_ENSURE(length >= 0 && length <= steps, "length ", length, " is not within 0 to ", steps);
      const auto at = [&](int64_t t) {
        return b * strides[p.batch_axis] + t * strides[p.time_axis];
      };
      for (int64_t t = 0; t < steps; ++t) {
        CopyElements(MutableElementsOf(*p.Out) + at(t),
                     ElementsOf(*p.X) + at(t < length ? length - 1 - t : t), strides[1]);
      }
    }
  }
};

REGISTER_LITE_KERNEL(gather, kHost, kAny, kNCHW, HostGather, def)
    .Precisions(kAllTypes | SetOf(PRECISION(kBF16)))
    .Finalize();
REGISTER_LITE_KERNEL(gather_elements, kHost, kAny, kNCHW, HostGather, def).Finalize();
REGISTER_LITE_KERNEL(gather_nd, kHost, kAny, kNCHW, HostGather, def).Finalize();
REGISTER_LITE_KERNEL(scatter_elements, kHost, kAny, kNCHW, HostScatter, def)
    .Precisions(HostScatter::kCombinable)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(scatter_nd, kHost, kAny, kNCHW, HostScatter, def)
    .Precisions(HostScatter::kCombinable)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(cache_update, kHost, kAny, kNCHW, HostCacheUpdate, def).InPlace().Finalize();
REGISTER_LITE_KERNEL(reverse_sequence, kHost, kAny, kNCHW, HostReverseSequence, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
