#include "operators/find.h"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <vector>

#include "kernels/host/arithmetic.h"
#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"
#include "lite/core/stop.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

class HostNonZero : public AnyTypeKernel {
 public:
  void ReInitWhenNeeded() override { RequestScratch(Param<operators::NonZeroParam>().X->numel()); }

  void Run() override {
    const auto& p = Param<operators::NonZeroParam>();
    const int64_t numel = p.X->numel();
    bool* flags = scratch<bool>();
    if (numel != 0) CastElements(flags, PRECISION(kBool), p.X->raw_data(), p.X->precision(), numel);
    const int64_t count = std::count(flags, flags + numel, true);
    p.Out->Resize({p.X->rank(), count});
    context().CheckCancelled();  // Which refuses an output that is past the memory limit.
    int64_t* out = p.Out->mutable_data<int64_t>();
    DDim index = DDim::Filled(p.X->rank(), 0);
    for (int64_t i = 0, found = 0; i < numel; ++i, NextIndex(index, p.X->dims())) {
      if (!flags[i]) continue;
      for (int axis = 0; axis < index.rank(); ++axis) out[axis * count + found] = index[axis];
      ++found;
    }
  }
};

// Negative, zero or positive, as the first row is less than, equal to or greater than the second.
template <class T>
int CompareRows(const void* first, const void* second, int64_t count) {
  using Ordered = std::conditional_t<std::is_class_v<T>, float, T>;
  for (int64_t i = 0; i < count; ++i) {
    const auto a = static_cast<Ordered>(static_cast<const T*>(first)[i]);
    const auto b = static_cast<Ordered>(static_cast<const T*>(second)[i]);
    if (a < b || (IsNan(b) && !IsNan(a))) return -1;
    if (b < a || (IsNan(a) && !IsNan(b))) return 1;
  }
  return 0;
}

class HostUnique : public AnyTypeKernel {
 public:
  static constexpr PrecisionSet kTypes = kAllTypes | SetOf(PRECISION(kBF16));

  void Run() override {
    const auto& p = Param<operators::UniqueParam>();
    const int64_t size = p.X->dims()[p.dim];
    const int64_t outer = p.X->dims().count(0, p.dim);
    const int64_t inner = p.X->dims().count(p.dim + 1);
    LITE_ENSURE(p.X->numel() != 0 || size == 0, "the slices are empty");
    const Source x = ElementsOf(*p.X);
    int (*compare_rows)(const void*, const void*, int64_t) = nullptr;
    VisitType<kTypes>(p.X->precision(), [&]<class T>() { compare_rows = CompareRows<T>; });
    int64_t comparisons = 0;
    const auto compare = [&](int64_t a, int64_t b) {
      StopNowAndThen(comparisons++);
      int order = 0;
      for (int64_t o = 0; o < outer && order == 0; ++o) {
        order = compare_rows((x + (o * size + a) * inner).data, (x + (o * size + b) * inner).data,
                             inner);
      }
      return order;
    };

    Ints order(size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      const int by_value = compare(a, b);
      return by_value != 0 ? by_value < 0 : a < b;
    });
    Ints first_equal(size);  // For each slice, the first that equals it.
    for (int64_t i = 0; i < size; ++i) {
      const bool repeats = i > 0 && compare(order[i - 1], order[i]) == 0;
      first_equal[order[i]] = repeats ? first_equal[order[i - 1]] : order[i];
    }
    if (!p.sorted) std::iota(order.begin(), order.end(), 0);

    Ints firsts;
    Ints counts;
    Ints inverse(size);
    for (const int64_t slice : order) {
      if (first_equal[slice] == slice) {
        inverse[slice] = std::ssize(firsts);
        firsts.push_back(slice);
        counts.push_back(0);
      }
      inverse[slice] = inverse[first_equal[slice]];
      ++counts[inverse[slice]];
    }
    Store(firsts, p.Indices);
    Store(inverse, p.Inverse);
    Store(counts, p.Counts);
    if (p.Out == nullptr) return;
    DDim dims = p.X->dims();
    dims[p.dim] = std::ssize(firsts);
    p.Out->Resize(dims);
    Destination out = MutableElementsOf(*p.Out);
    for (int64_t o = 0; o < outer && size != 0; ++o) {
      for (const int64_t slice : firsts) {
        CopyElements(out, x + (o * size + slice) * inner, inner);
        out = out + inner;
      }
    }
  }

 private:
  static void Store(const Ints& values, Tensor* output) {
    if (output == nullptr) return;
    output->Resize({std::ssize(values)});
    std::ranges::copy(values, output->mutable_data<int64_t>());
  }
};

REGISTER_LITE_KERNEL(nonzero, kHost, kAny, kNCHW, HostNonZero, def).Finalize();
REGISTER_LITE_KERNEL(unique, kHost, kAny, kNCHW, HostUnique, def)
    .Precisions(HostUnique::kTypes)
    .Finalize();

}  // namespace
}  // namespace lite::kernels::host
