// First each operand is summed over the labels that it alone has. Then operands are contracted two
// at a time, in the cheapest order. A pair is a batch of matrix products for the GEMM, with a
// copy of whatever does not lie as matrices, or else a job for SumProducts.

#include "backends/simd/einsum.h"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <limits>
#include <utility>

#include "backends/simd/gemm.h"
#include "lite/core/denormals.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using LabelSet = uint64_t;  // A bit for each label whose size is above 1.

struct LabelList {
  const int8_t* begin() const { return labels.data(); }
  const int8_t* end() const { return labels.data() + count; }

  std::array<int8_t, LoopNest::kMostLoops> labels{};
  int count = 0;
};

struct EinsumTensor : EinsumOperand {
  float* room = nullptr;  // The same as `data`, in one that may be written.
  LabelSet labels = 0;
};

// The labels of the operands that are still to be contracted, and of the result.
struct PendingLabels {
  // Those of two operands that the result or another operand has too.
  LabelSet NeededAfter(int i, int j) const {
    LabelSet others = kept;
    for (int k = 0; k < count; ++k) others |= k != i && k != j ? sets[k] : 0;
    return others & (sets[i] | sets[j]);
  }

  std::array<LabelSet, kMostEinsumOperands> sets;
  int count;
  LabelSet kept;
};

class EinsumSteps {
 public:
  // Without `runs`, it only counts the scratch that the steps take.
  EinsumSteps(const EinsumJob& job, bool runs, float* scratch, Workers& workers)
      : job_(job), runs_(runs), scratch_(scratch), workers_(workers) {}

  // Returns the floats of scratch.
  int64_t Evaluate(float* result) {
    LabelList axes;
    for (int label = 0; label < job_.kept; ++label) {
      if (job_.sizes[label] > 1) axes.labels[axes.count++] = static_cast<int8_t>(label);
    }
    EinsumTensor out = Dense({axes});
    out.data = out.room = result;
    kept_ = out.labels;
    for (const EinsumOperand& operand : job_.operands) {
      EinsumTensor& x = pending_[count_++] = {operand};
      for (size_t label = 0; label < job_.sizes.size(); ++label) {
        if (x.strides[label] != 0) x.labels |= LabelSet{1} << label;
      }
    }
    if (count_ == 1) Sum(pending_[0], kOne, out);
    for (int i = 0; count_ > 1 && i < count_; ++i) {
      const LabelSet needed = Pending().NeededAfter(i, i);
      if (needed != pending_[i].labels) {
        pending_[i] = Copy(pending_[i], {InOrder(needed, pending_[i])});
      }
    }
    for (; count_ > 1; --count_) {
      const auto [i, j, cost] = CheapestPair(Pending(), count_ <= 4 ? 3 : 2);
      pending_[i] = Contract(pending_[i], pending_[j], Pending().NeededAfter(i, j),
                             count_ == 2 ? &out : nullptr);
      pending_[j] = pending_[count_ - 1];
    }
    return used_;
  }

 private:
  static constexpr float kUnit = 1;
  static constexpr EinsumTensor kOne{{&kUnit}};

  double Volume(LabelSet set) const {
    double volume = 1;
    for (; set != 0; set &= set - 1)
      volume *= static_cast<double>(job_.sizes[std::countr_zero(set)]);
    return volume;
  }

  PendingLabels Pending() const {
    PendingLabels pending{{}, count_, kept_};
    for (int i = 0; i < count_; ++i) pending.sets[i] = pending_[i].labels;
    return pending;
  }

  struct Choice {
    int i = 0;
    int j = 1;
    double cost = std::numeric_limits<double>::infinity();
  };

  // The pair that makes the next `steps` contractions cheapest.
  Choice CheapestPair(const PendingLabels& pending, int steps) const {
    Choice best;
    for (int j = 1; j < pending.count; ++j) {
      for (int i = 0; i < j; ++i) {
        PendingLabels next = pending;
        next.sets[i] = pending.NeededAfter(i, j);
        // A result costs more to write and read again than a product does to make.
        double cost = Volume(pending.sets[i] | pending.sets[j]) + 8 * Volume(next.sets[i]);
        next.sets[j] = next.sets[--next.count];
        if (steps > 1 && next.count > 1) cost += CheapestPair(next, steps - 1).cost;
        if (cost < best.cost) best = {i, j, cost};
      }
    }
    return best;
  }

  // As they lie in `x`, after those that it lacks.
  static LabelList InOrder(LabelSet set, const EinsumTensor& x) {
    const auto stride = [&](int label) { return x.strides[label] ? x.strides[label] : INT64_MAX; };
    LabelList list;
    for (; set != 0; set &= set - 1) {
      const int label = std::countr_zero(set);
      int at = list.count++;
      for (; at > 0 && stride(list.labels[at - 1]) < stride(label); --at) {
        list.labels[at] = list.labels[at - 1];
      }
      list.labels[at] = static_cast<int8_t>(label);
    }
    return list;
  }

  LoopNest NestOf(const LabelList& list, const EinsumTensor& a, const EinsumTensor& b = kOne,
                  const EinsumTensor& out = kOne) const {
    LoopNest nest;
    for (const int8_t label : list) {
      nest.Add({job_.sizes[label], {a.strides[label], b.strides[label], out.strides[label]}});
    }
    return nest;
  }

  // The stride of some labels as one axis, or 0 if they do not lie that way.
  int64_t JointStride(const LabelList& list, const EinsumTensor& x) const {
    const LoopNest nest = NestOf(list, x);
    return nest.count == 1 ? nest.loops[0].stride.a : 0;
  }

  static LabelSet SetOfList(const LabelList& list) {
    LabelSet set = 0;
    for (const int8_t label : list) set |= LabelSet{1} << label;
    return set;
  }

  // The labels of `x` that become its rows or columns. Outer ones that would force a copy are left
  // to the batch, if a long side remains.
  LabelList MatrixSide(LabelSet own, const EinsumTensor& x, const EinsumTensor* out) const {
    constexpr double kLongSide = 64;
    const EinsumTensor& order = out != nullptr ? *out : x;
    for (LabelSet set = own; Volume(set) >= kLongSide;) {
      const LabelList side = InOrder(set, order);
      if (JointStride(side, x) != 0 && JointStride(side, order) != 0) return side;
      set &= ~(LabelSet{1} << side.labels[0]);
    }
    return InOrder(own, order);
  }

  EinsumTensor Dense(std::initializer_list<LabelList> lists) const {
    EinsumTensor x;
    int64_t stride = 1;
    for (const LabelList* list = lists.end(); list != lists.begin();) {
      for (int i = (--list)->count - 1; i >= 0; --i) {
        const int8_t label = list->labels[i];
        x.labels |= LabelSet{1} << label;
        x.strides[label] = std::exchange(stride, CheckedMul(stride, job_.sizes[label]));
      }
    }
    return x;
  }

  float* Take(int64_t floats) {
    float* room = runs_ ? scratch_ + used_ : nullptr;
    used_ = CheckedAdd(used_, CheckedAdd(floats, 15) / 16 * 16);
    return room;
  }

  EinsumTensor Temporary(std::initializer_list<LabelList> lists) {
    EinsumTensor x = Dense(lists);
    x.data = x.room = Take(NestOf(InOrder(x.labels, x), x).Turns());
    return x;
  }

  // It sums over the labels that the lists leave out.
  EinsumTensor Copy(const EinsumTensor& x, std::initializer_list<LabelList> lists) {
    const EinsumTensor copy = Temporary(lists);
    Sum(x, kOne, copy);
    return copy;
  }

  // The loops follow the largest tensor through memory.
  void Sum(const EinsumTensor& a, const EinsumTensor& b, const EinsumTensor& out) const {
    if (!runs_) return;
    const EinsumTensor* largest = &out;
    for (const EinsumTensor* x : {&a, &b}) {
      if (Volume(x->labels) > Volume(largest->labels)) largest = x;
    }
    SumProducts(NestOf(InOrder(a.labels | b.labels, *largest), a, b, out), a.data, b.data, out.room,
                workers_);
  }

  // Leaves the labels `needed`: in `out`, or without that in scratch.
  EinsumTensor Contract(EinsumTensor a, EinsumTensor b, LabelSet needed, const EinsumTensor* out) {
    const LabelSet shared = a.labels & b.labels;
    const double a_alone = Volume(a.labels & ~shared);
    const double b_alone = Volume(b.labels & ~shared);
    const double depth = Volume(shared & ~needed);
    if (std::min({a_alone, b_alone, depth}) == 1 || a_alone * b_alone * depth < 128) {
      const EinsumTensor result =
          out != nullptr ? *out : Temporary({InOrder(needed, a_alone > b_alone ? a : b)});
      Sum(a, b, result);
      return result;
    }
    // The columns are b's. They should fill a vector, and be the result's last axes.
    const bool ends_with_a =
        out != nullptr && JointStride(InOrder(a.labels & ~shared, *out), *out) == 1;
    if (std::min(a_alone, b_alone) < kLanes ? a_alone > b_alone : ends_with_a) std::swap(a, b);

    const LabelList rows = MatrixSide(a.labels & ~shared, a, out);
    const LabelList columns = MatrixSide(b.labels & ~shared, b, out);
    const LabelSet repeated = needed & ~SetOfList(rows) & ~SetOfList(columns);
    const LabelList batch = InOrder(repeated, a);
    const LabelList summed = InOrder(shared & ~needed, a);
    if (JointStride(rows, a) == 0 || JointStride(summed, a) != 1)
      a = Copy(a, {InOrder(repeated & a.labels, a), rows, summed});
    if (JointStride(columns, b) == 0 || JointStride(summed, b) == 0) {
      b = Copy(b, {InOrder(repeated & b.labels, b), summed, columns});
    }
    const bool direct =
        out != nullptr && JointStride(rows, *out) != 0 && JointStride(columns, *out) == 1;
    const EinsumTensor product = direct ? *out : Temporary({batch, rows, columns});
    Multiply(NestOf(batch, a, b, product), NestOf(rows, a, b, product).loops[0],
             NestOf(summed, a, b).loops[0], NestOf(columns, a, b).loops[0], a, b, product);
    if (out == nullptr || direct) return product;
    Sum(product, kOne, *out);
    return *out;
  }

  void Multiply(const LoopNest& batch, NestLoop rows, NestLoop depth, NestLoop columns,
                const EinsumTensor& a, const EinsumTensor& b, const EinsumTensor& out) {
    const int64_t matrix_floats = RoundUp(PackedFloats(depth.size, columns.size), 16);
    float* packed = Take(CheckedMul(matrix_floats, workers_.size()));
    if (!runs_) return;
    const DenormalScope flush(Denormals::kFlush);
    const bool by_matrix = batch.Turns() >= 2 * workers_.size();
    const auto multiply = [&](int64_t begin, int64_t end, int worker) {
      for (int64_t i = begin; i < end; ++i) {
        const NestOffsets at = batch.OffsetsAt(i);
        const MatrixView right{b.data + at.b, depth.size, columns.size, depth.stride.b,
                               columns.stride.b};
        Gemm(rows.size, {a.data + at.a, rows.stride.a},
             Pack(right, packed + worker * matrix_floats), {{out.room + at.out, rows.stride.out}},
             by_matrix ? Workers::Inline() : workers_);
      }
    };
    (by_matrix ? workers_ : Workers::Inline())
        .ForRanges(batch.Turns(), rows.size * matrix_floats / 16, multiply);
  }

  const EinsumJob& job_;
  bool runs_;
  float* scratch_;
  Workers& workers_;
  int64_t used_ = 0;
  LabelSet kept_ = 0;
  std::array<EinsumTensor, kMostEinsumOperands> pending_;
  int count_ = 0;
};

}  // namespace

int64_t EinsumScratchFloats(const EinsumJob& job, Workers& workers) {
  return EinsumSteps(job, false, nullptr, workers).Evaluate(nullptr);
}

void Einsum(const EinsumJob& job, float* out, float* scratch, Workers& workers) {
  EinsumSteps(job, true, scratch, workers).Evaluate(out);
}

}  // namespace lite::simd::inline LITE_ISA
