#include "operators/tokens.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "kernels/host/elements.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "operators/ragged.h"

namespace lite::kernels::host {
namespace {

using operators::FindTokensParam;
using operators::MaskGrid;

// What one of find_tokens' masks does to one row of the batch.
class MaskOfRow {
 public:
  MaskOfRow(const FindTokensParam& p, const Tensor& mask, int64_t row)
      : grid_(mask),
        row_(row),
        hiding_(-(p.margin + FindTokensParam::kInView)),
        masked_score_(p.masked_score) {
    if (mask.precision() == PRECISION(kBool)) {
      keeps_ = mask.data<bool>();
    } else {
      biases_ = mask.data<float>();
    }
  }

  // Clears the flags of the keys that some query gives weight to.
  void ClearSeen(std::span<bool> flags) const {
    for (int64_t head = 0; head < grid_.size(1); ++head) {
      for (int64_t query = 0; query < grid_.size(2); ++query) {
        const int64_t start = grid_.RowStart(row_, head, query);
        for (int64_t key = 0; key < std::ssize(flags); ++key) {
          if (flags[key] && !(Bias(start, key) < hiding_)) flags[key] = false;
        }
      }
    }
  }

  bool HasKeyInView(int64_t query) const {
    for (int64_t head = 0; head < grid_.size(1); ++head) {
      const int64_t start = grid_.RowStart(row_, head, query);
      int64_t key = 0;
      while (key < grid_.size(3) && !(Bias(start, key) >= -FindTokensParam::kInView)) ++key;
      if (key == grid_.size(3)) return false;
    }
    return true;
  }

 private:
  float Bias(int64_t start, int64_t key) const {
    const int64_t at = start + key * grid_.stride(3);
    return biases_ != nullptr ? biases_[at] : keeps_[at] ? 0 : masked_score_;
  }

  MaskGrid grid_;
  int64_t row_;
  float hiding_;
  float masked_score_;
  const float* biases_ = nullptr;
  const bool* keeps_ = nullptr;
};

class FindTokensCompute : public AnyTypeKernel {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<FindTokensParam>();
    RequestScratch(CheckedMul(CheckedMul(p.rows, p.X->dims()[1]), 2));
  }

  void Run() override {
    const auto& p = Param<FindTokensParam>();
    CheckSizes(p);
    const int64_t rows = p.rows;
    const int64_t length = p.X->dims()[1];
    bool* padding = scratch<bool>();
    bool* left_out = padding + rows * length;
    const auto width = static_cast<size_t>(length);
    workers().ForRanges(rows, CheckedMul(length, length),
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          for (int64_t row = begin; row < end; ++row) {
                            FindPadding(p, row, {padding + row * length, width});
                            std::copy_n(padding + row * length, length, left_out + row * length);
                            KeepWhatMatters(p, row, {left_out + row * length, width});
                          }
                        });

    p.Places->Resize({std::count(left_out, left_out + rows * length, false)});
    operators::ResizeIfWanted(p.Padding, {rows, length});
    context().CheckCancelled();  // Which refuses an output that is past the memory limit.
    if (p.Padding != nullptr) std::copy_n(padding, rows * length, p.Padding->mutable_data<bool>());
    auto* places = p.Places->mutable_data<int64_t>();
    p.Places->mutable_lod()->clear();
    LoD::Level& offsets = p.Places->mutable_lod()->AddLevel();
    for (int64_t row = 0, found = 0; row < rows; ++row) {
      for (int64_t i = 0; i < length; ++i) {
        if (!left_out[row * length + i]) places[found++] = i;
      }
      offsets.push_back(found);
    }
  }

 private:
  static void CheckSizes(const FindTokensParam& p) {
    for (int64_t i = 0; p.Sizes != nullptr && i < p.Sizes->numel(); ++i) {
      const int64_t size = p.Sizes->IntAt(i);
      LITE_ENSURE(size <= 0 || size == p.ExpectedSizes->IntAt(i),
                  "the inputs' shapes do not agree: the model reshapes an axis of ",
                  p.ExpectedSizes->IntAt(i), " rows or tokens to ", size);
    }
  }

  static void FindPadding(const FindTokensParam& p, int64_t row, std::span<bool> padding) {
    const int64_t length = std::ssize(padding);
    std::ranges::fill(padding, p.Marks == nullptr);
    if (p.Marks != nullptr) {
      const int64_t rows = p.Marks->dims().count(0, 1);
      const bool fits = (rows == 1 || rows == p.rows) && p.Marks->numel() == rows * length;
      const Reals marks(p.Marks);
      for (int64_t i = 0; fits && i < length; ++i) {
        padding[i] = (marks[row % rows * length + i] == 0) != p.inverted;
      }
    }
    if (std::ranges::count(padding, true) == 0) return;
    for (const Tensor* mask : p.Masks) MaskOfRow(p, *mask, row).ClearSeen(padding);
  }

  static void KeepWhatMatters(const FindTokensParam& p, int64_t row, std::span<bool> left_out) {
    const int64_t length = std::ssize(left_out);
    for (const int64_t position : p.read) {
      if (position >= -length && position < length) left_out[(position + length) % length] = false;
    }
    const int64_t count = std::ranges::count(left_out, true);
    if (count == 0) return;
    bool whole = count == length && p.whole_empty_rows;
    for (const Tensor* mask : p.Masks) {
      const MaskOfRow of_row(p, *mask, row);
      for (int64_t i = 0; i < length && !whole; ++i)
        whole = !left_out[i] && !of_row.HasKeyInView(i);
    }
    if (whole) std::ranges::fill(left_out, false);
  }
};

class PackTokensCompute : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::PackTokensParam>();
    const int64_t* places = operators::CheckedPlaces(*p.Places, *p.Like);
    const operators::Sequences sequences(*p.Places);
    const int64_t bytes = operators::RowBytes(*p.Out);
    const DDim& dims = p.X->dims();
    const int64_t token_step = dims[1] == 1 ? 0 : bytes;
    const int64_t row_step = dims[0] == 1 ? 0 : dims[1] * bytes;
    const auto* x = static_cast<const std::byte*>(p.X->raw_data());
    auto* out = static_cast<std::byte*>(p.Out->mutable_raw_data());
    const int64_t cost = p.Out->numel() / sequences.size();
    workers().ForRanges(sequences.size(), cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t t = sequences.first(row); t < sequences.first(row + 1); ++t) {
          std::memcpy(out + t * bytes, x + row * row_step + places[t] * token_step, bytes);
        }
      }
    });
  }
};

class UnpackTokensCompute : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::UnpackTokensParam>();
    const int64_t* places = operators::CheckedPlaces(*p.Places, *p.Like);
    const operators::Sequences sequences(*p.Places);
    const int64_t bytes = operators::RowBytes(*p.X);
    const int64_t length = p.Out->dims()[1];
    const bool* padding = p.Padding != nullptr ? p.Padding->data<bool>() : nullptr;
    const auto* x = static_cast<const std::byte*>(p.X->raw_data());
    auto* out = static_cast<std::byte*>(p.Out->mutable_raw_data());
    const int64_t cost = p.Out->dims().count(1);
    workers().ForRanges(sequences.size(), cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t row = begin; row < end; ++row) {
        std::memset(out + row * length * bytes, 0, length * bytes);
        for (int64_t t = sequences.first(row); t < sequences.first(row + 1); ++t) {
          const int64_t at = row * length + places[t];
          if (padding == nullptr || !padding[at])
            std::memcpy(out + at * bytes, x + t * bytes, bytes);
        }
      }
    });
  }
};

class SequenceAttentionCompute : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  using P = operators::SequenceAttentionParam;

 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(operators::Sequences(*Param<P>().Places).longest(), sizeof(double)));
  }

  void Run() override {
    const auto& p = Param<P>();
    operators::CheckedPlaces(*p.Places, *p.Like);
    const operators::Sequences sequences(*p.Places);
    for (int64_t s = 0; s < sequences.size(); ++s) {
      const std::span weights(scratch<double>(), static_cast<size_t>(sequences.length(s)));
      for (int64_t query = sequences.first(s); query < sequences.first(s + 1); ++query) {
        context().CheckCancelled();
        for (int64_t head = 0; head < p.heads; ++head) Attend(p, s, head, query, weights);
      }
    }
  }

 private:
  static void Attend(const P& p, int64_t sequence, int64_t head, int64_t query,
                     std::span<double> weights) {
    const auto* places = p.Places->data<int64_t>();
    const int64_t first = operators::Sequences(*p.Places).first(sequence);
    const auto shared_head = [&](int64_t key) {
      return (first + key) * p.kv_heads + head / (p.heads / p.kv_heads);
    };
    const MaskGrid grid(*p.Mask);
    const Reals mask(p.Mask);
    const bool selects = p.Mask->precision() == PRECISION(kBool);
    const float* q = p.Q->data<float>() + (query * p.heads + head) * p.size;
    double max = -INFINITY;
    for (int64_t key = 0; key < std::ssize(weights); ++key) {
      const float* k = p.K->data<float>() + shared_head(key) * p.size;
      double score = 0;
      for (int64_t d = 0; d < p.size; ++d) score += double{q[d]} * k[d] * p.scale;
      const double bias =
          mask[grid.RowStart(sequence, head, places[query]) + places[first + key] * grid.stride(3)];
      // In float32, a mask such as -1e30 swallows the score.
      weights[key] = static_cast<float>(!selects    ? score + bias
                                        : bias != 0 ? score
                                                    : p.masked_score);
      max = std::max(max, weights[key]);
    }
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - max);
    const bool zeros = std::isnan(total) && p.ZeroesNanSoftmax(sequence, head, places[query]);
    const auto* v = p.V->data<float>();
    float* out = p.Out->mutable_data<float>() + (query * p.heads + head) * p.value_size;
    for (int64_t d = 0; d < p.value_size; ++d) {
      double sum = 0;
      for (int64_t key = 0; key < std::ssize(weights); ++key) {
        sum += (zeros ? 0 : weights[key] / total) * v[shared_head(key) * p.value_size + d];
      }
      out[d] = static_cast<float>(sum);
    }
  }
};

}  // namespace

REGISTER_LITE_KERNEL(find_tokens, kHost, kAny, kNCHW, FindTokensCompute, def).Finalize();
REGISTER_LITE_KERNEL(pack_tokens, kHost, kAny, kNCHW, PackTokensCompute, def).Finalize();
REGISTER_LITE_KERNEL(unpack_tokens, kHost, kAny, kNCHW, UnpackTokensCompute, def).Finalize();
REGISTER_LITE_KERNEL(sequence_attention, kHost, kFloat, kNCHW, SequenceAttentionCompute, def)
    .Finalize();

}  // namespace lite::kernels::host
