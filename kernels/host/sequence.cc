#include "operators/sequence.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "kernels/host/arithmetic.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"
#include "operators/ragged.h"
#include "operators/sequence_expand.h"

namespace lite::kernels::host {
namespace {

using operators::RowBytes;
using operators::Sequences;

// Fills a tensor of any element type, front to back.
class RowWriter {
 public:
  explicit RowWriter(Tensor& out) : next_(static_cast<std::byte*>(out.mutable_raw_data())) {}

  // Appends pieces [first, first + count) of `from`, which have `bytes` each.
  void Append(const Tensor& from, int64_t bytes, int64_t first, int64_t count) {
    const auto* data = static_cast<const std::byte*>(from.raw_data());
    next_ = std::copy_n(data + first * bytes, count * bytes, next_);
  }
  void AppendRows(const Tensor& from, int64_t first, int64_t count) {
    Append(from, RowBytes(from), first, count);
  }
  void AppendAll(const Tensor& from) { Append(from, from.bytes(), 0, 1); }
  void AppendZeros(int64_t bytes) { next_ = std::fill_n(next_, bytes, std::byte{0}); }

 private:
  std::byte* next_;
};

class SequenceExpand : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceExpandParam>();
    RowWriter out(*param.Out);
    if (param.copies()) return out.AppendAll(*param.X);
    const Sequences times(param.repeats());
    const Sequences source(param.sources());
    const bool by_rows = param.sources().empty();
    const int64_t bytes = RowBytes(*param.X);
    for (int64_t i = 0; i < times.size(); ++i) {
      for (int64_t copy = 0; copy < times.length(i); ++copy) {
        out.Append(*param.X, bytes, by_rows ? i : source.first(i), by_rows ? 1 : source.length(i));
      }
    }
  }
};

class SequencePool : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequencePoolParam>();
    const Sequences sequences(*param.X);
    const int64_t width = param.X->dims().count(1);
    float* out = param.Out->mutable_data<float>();
    for (int64_t i = 0; i < sequences.size(); ++i) {
      const float* x = param.X->data<float>() + sequences.first(i) * width;
      const int64_t length = sequences.length(i);
      for (int64_t j = 0; j < width; ++j) {
        *out++ = length == 0 ? param.pad_value : Pool(param.pooltype, x + j, length, width);
      }
    }
  }

 private:
  using Kind = operators::SequencePoolParam::Kind;

  static float Pool(Kind kind, const float* x, int64_t length, int64_t stride) {
    if (kind == Kind::kFirst) return x[0];
    if (kind == Kind::kLast) return x[(length - 1) * stride];
    double result = x[0];
    for (int64_t t = 1; t < length; ++t) {
      const double value = x[t * stride];
      if (kind == Kind::kMax) {
        result = kGreatest(result, value);
      } else if (kind == Kind::kMin) {
        result = kLeast(result, value);
      } else {
        result += value;
      }
    }
    if (kind == Kind::kAverage) result /= static_cast<double>(length);
    if (kind == Kind::kSqrt) result /= std::sqrt(length);
    return static_cast<float>(result);
  }
};

class SequenceSoftmax : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceMapParam>();
    const Sequences sequences(*param.X);
    for (int64_t i = 0; i < sequences.size(); ++i) {
      const int64_t length = sequences.length(i);
      if (length == 0) continue;
      const float* x = param.X->data<float>() + sequences.first(i);
      float* out = param.Out->mutable_data<float>() + sequences.first(i);
      const float largest = *std::max_element(x, x + length);
      double sum = 0;
      for (int64_t t = 0; t < length; ++t) {
        out[t] = std::exp(x[t] - largest);
        sum += out[t];
      }
      for (int64_t t = 0; t < length; ++t) out[t] = static_cast<float>(out[t] / sum);
    }
  }
};

class SequenceReverse : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceMapParam>();
    const Sequences sequences(*param.X);
    RowWriter out(*param.Out);
    for (int64_t i = 0; i < sequences.size(); ++i) {
      for (int64_t row = sequences.first(i + 1); row-- > sequences.first(i);) {
        out.AppendRows(*param.X, row, 1);
      }
    }
  }
};

class SequenceConv : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceConvParam>();
    const Sequences sequences(*param.X);
    const int64_t depth = param.X->dims()[1];
    const int64_t columns = param.Filter->dims()[1];
    const float* filter = param.Filter->data<float>();
    float* out = param.Out->mutable_data<float>();
    for (int64_t i = 0; i < sequences.size(); ++i) {
      const float* x = param.X->data<float>() + sequences.first(i) * depth;
      for (int64_t t = 0; t < sequences.length(i); ++t) {
        context().CheckCancelled();
        // The window is rows [start, start + context_length), of which [first, last) exist.
        const int64_t start = t + param.context_start;
        const int64_t first = std::max<int64_t>(start, 0);
        const int64_t last = std::min(start + param.context_length, sequences.length(i));
        for (int64_t column = 0; column < columns; ++column) {
          double sum = 0;
          for (int64_t k = first * depth; k < last * depth; ++k) {
            sum += static_cast<double>(x[k]) * filter[(k - start * depth) * columns + column];
          }
          *out++ = static_cast<float>(sum);
        }
      }
    }
  }
};

class SequencePad : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequencePadParam>();
    const Sequences sequences(*param.X);
    const int64_t pads_in_row =
        param.X->dims().count(1) / std::max<int64_t>(param.PadValue->numel(), 1);
    RowWriter out(*param.Out);
    for (int64_t i = 0; i < sequences.size(); ++i) {
      out.AppendRows(*param.X, sequences.first(i), sequences.length(i));
      const int64_t pads = (param.Out->dims()[1] - sequences.length(i)) * pads_in_row;
      for (int64_t pad = 0; pad < pads; ++pad) out.AppendAll(*param.PadValue);
      if (param.Length != nullptr) param.Length->mutable_data<int64_t>()[i] = sequences.length(i);
    }
  }
};

class SequenceUnpad : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceUnpadParam>();
    const Sequences sequences(*param.Out);
    RowWriter out(*param.Out);
    for (int64_t i = 0; i < sequences.size(); ++i) {
      out.Append(*param.X, RowBytes(*param.Out), i * param.X->dims()[1], sequences.length(i));
    }
  }
};

class SequenceConcat : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceConcatParam>();
    RowWriter out(*param.Out);
    for (int64_t i = 0; i < Sequences(*param.Out).size(); ++i) {
      for (const Tensor* x : param.X) {
        out.AppendRows(*x, Sequences(*x).first(i), Sequences(*x).length(i));
      }
    }
  }
};

class SequenceMask : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceMaskParam>();
    const size_t size = SizeOf(param.dtype);
    std::byte one[sizeof(uint64_t)];
    VisitType<kAllTypes>(param.dtype, [&]<class T>() {
      const auto value = static_cast<T>(1.0F);
      std::memcpy(one, &value, sizeof(T));
    });
    auto* out = static_cast<std::byte*>(param.Out->mutable_raw_data());
    for (int64_t i = 0; i < param.X->numel(); ++i) {
      const double length = param.X->RealAt(i);
      for (int64_t j = 0; j < param.Out->dims().back(); ++j) {
        out = static_cast<double>(j) < length ? std::copy_n(one, size, out)
                                              : std::fill_n(out, size, std::byte{0});
      }
    }
  }
};

// For operators that change only the shape or the LoD.
template <class P>
class SequenceView : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<P>();
    if (param.Out->mutable_raw_data() != param.X->raw_data()) {
      RowWriter(*param.Out).AppendAll(*param.X);
    }
  }
};

class SequenceCount : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::SequenceCountParam>();
    *param.Out->mutable_data<int64_t>() = param.count;
  }
};

class LookupTable : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    auto& param = Param<operators::LookupTableParam>();
    const int64_t rows = param.W->dims()[0];
    const int64_t bytes = RowBytes(*param.W);
    RowWriter out(*param.Out);
    for (int64_t i = 0; i < param.Ids->numel(); ++i) {
      const int64_t id = param.Ids->IntAt(i);
      if (param.padding_idx != -1 && id == param.padding_idx) {
        out.AppendZeros(bytes);
        continue;
      }
      LITE_ENSURE(id >= 0 && id < rows, "id ", id, " at position ", i,
                  " is outside the table, which has ", rows, " rows");
      out.Append(*param.W, bytes, id, 1);
    }
  }
};

using SequenceReshape = SequenceView<operators::SequenceReshapeParam>;
using LodReset = SequenceView<operators::LodResetParam>;

}  // namespace

REGISTER_LITE_KERNEL(sequence_expand, kHost, kAny, kNCHW, SequenceExpand, def).Finalize();
REGISTER_LITE_KERNEL(sequence_expand_as, kHost, kAny, kNCHW, SequenceExpand, def).Finalize();
REGISTER_LITE_KERNEL(sequence_pool, kHost, kFloat, kNCHW, SequencePool, def).Finalize();
REGISTER_LITE_KERNEL(sequence_softmax, kHost, kFloat, kNCHW, SequenceSoftmax, def).Finalize();
REGISTER_LITE_KERNEL(sequence_reverse, kHost, kAny, kNCHW, SequenceReverse, def).Finalize();
REGISTER_LITE_KERNEL(sequence_conv, kHost, kFloat, kNCHW, SequenceConv, def).Finalize();
REGISTER_LITE_KERNEL(sequence_pad, kHost, kAny, kNCHW, SequencePad, def).Finalize();
REGISTER_LITE_KERNEL(sequence_unpad, kHost, kAny, kNCHW, SequenceUnpad, def).Finalize();
REGISTER_LITE_KERNEL(sequence_concat, kHost, kAny, kNCHW, SequenceConcat, def).Finalize();
REGISTER_LITE_KERNEL(sequence_mask, kHost, kAny, kNCHW, SequenceMask, def).Finalize();
REGISTER_LITE_KERNEL(sequence_reshape, kHost, kAny, kNCHW, SequenceReshape, def)
    .Aliases(Aliasing::kView)
    .Finalize();
REGISTER_LITE_KERNEL(lod_reset, kHost, kAny, kNCHW, LodReset, def)
    .Aliases(Aliasing::kView)
    .Finalize();
REGISTER_LITE_KERNEL(sequence_count, kHost, kAny, kNCHW, SequenceCount, def).Finalize();
REGISTER_LITE_KERNEL(lookup_table, kHost, kAny, kNCHW, LookupTable, def).Finalize();

}  // namespace lite::kernels::host
