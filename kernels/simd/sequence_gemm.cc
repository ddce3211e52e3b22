// The operators on ragged batches whose time goes into a matrix product.

#include <algorithm>
#include <memory>

#include "backends/simd/sequence.h"
#include "kernels/simd/kernel.h"
#include "lite/core/buffer.h"
#include "operators/ragged.h"
#include "operators/sequence.h"
#include "operators/sequence_model.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::Sequences;

// Has a weight tensor that is one or two matrices, back to back. They are packed once if it is
// constant, and else on each run, into the front of the scratch.
class SequenceGemmKernel : public SimdKernel<> {
 public:
  void PrepareForRun() final {
    const Matrices m = Weights();
    if (!m.tensor->is_constant()) return;
    shared_ = Share([&] {
      std::shared_ptr<void> memory = AllocateAligned(m.Bytes());
      m.PackInto(static_cast<float*>(memory.get()));
      return memory;
    });
  }

 protected:
  struct Matrices {
    int64_t Split() const { return PackedFloats(depth, columns); }
    int64_t Bytes() const {
      return RoundUp((Split() + PackedFloats(depth, more_columns)) * 4, kAlignment);
    }
    void PackInto(float* packed) const {
      const float* data = tensor->data<float>();
      Pack({data, depth, columns, static_cast<ptrdiff_t>(columns)}, packed);
      Pack({data + depth * columns, depth, more_columns, static_cast<ptrdiff_t>(more_columns)},
           packed + Split());
    }

    const Tensor* tensor;
    int64_t depth;
    int64_t columns;
    int64_t more_columns = 0;
  };

  virtual Matrices Weights() const = 0;

  void RequestWorkspace(int64_t bytes) {
    RequestScratch(CheckedAdd(bytes, shared_ ? 0 : Weights().Bytes()));
  }

  // Sets first_ and second_, and returns the workspace.
  std::byte* BeginRun() {
    const Matrices m = Weights();
    if (!shared_) m.PackInto(scratch<float>());
    const float* packed = shared_ ? static_cast<const float*>(shared_->get()) : scratch<float>();
    first_ = {packed, m.depth, m.columns};
    second_ = {packed + m.Split(), m.depth, m.more_columns};
    return scratch<std::byte>() + (shared_ ? 0 : m.Bytes());
  }

  const PackedMatrix& first() const { return first_; }
  const PackedMatrix& second() const { return second_; }

 private:
  std::shared_ptr<const std::shared_ptr<void>> shared_;
  PackedMatrix first_;
  PackedMatrix second_;
};

// With zero rows laid round each sequence, a window is one run of floats.
class SequenceConvKernel : public SequenceGemmKernel {
 public:
  void ReInitWhenNeeded() override {
    auto& param = Param<operators::SequenceConvParam>();
    const DDim& dims = param.X->dims();
    const int64_t gaps = CheckedMul(Sequences(*param.X).size(), param.context_length - 1);
    RequestWorkspace(CheckedAdd(dims[0] * int64_t{sizeof(GemmRow)},
                                CheckedMul(CheckedAdd(dims[0], gaps), dims[1] * 4)));
  }

  void Run() override {
    const DenormalScope flush(Denormals::kFlush);
    auto& param = Param<operators::SequenceConvParam>();
    const Sequences sequences(*param.X);
    const int64_t total = param.X->dims()[0];
    const int64_t width = param.X->dims()[1];
    const std::span rows(reinterpret_cast<GemmRow*>(BeginRun()), total);
    auto* padded = reinterpret_cast<float*>(rows.data() + total);
    for (int64_t i = 0; i < sequences.size(); ++i) {
      const int64_t length = sequences.length(i);
      const float* x = param.X->data<float>() + sequences.first(i) * width;
      for (int64_t t = 0; t < length; ++t) {
        const auto row = static_cast<ptrdiff_t>(sequences.first(i) + t);
        rows[row] = {padded + t * width, row};
      }
      for (int64_t j = 0; width > 0 && j < length + param.context_length - 1; ++j) {
        const int64_t t = j + param.context_start;
        padded = t >= 0 && t < length ? std::copy_n(x + t * width, width, padded)
                                      : std::fill_n(padded, width, 0.0F);
      }
    }
    const Sink sink{{param.Out->mutable_data<float>(), static_cast<ptrdiff_t>(first().columns)}};
    const auto cost = static_cast<int64_t>(param.Filter->numel() / kLanes);
    workers().ForRanges(total, cost, [&](int64_t begin, int64_t end, int /*worker*/) {
      constexpr ptrdiff_t kOneTap = 0;
      GemmRows({rows.subspan(begin, end - begin), {&kOneTap, 1}, first().depth}, first(), sink);
    });
  }

 private:
  Matrices Weights() const override {
    const Tensor* filter = Param<operators::SequenceConvParam>().Filter;
    return {filter, filter->dims()[0], filter->dims()[1]};
  }
};

// Sorted by length, the sequences that are still live at a step are the first few, so their states
// form one matrix. They are dealt into groups, which threads take through all steps without
// waiting for each other. A batch too small for that shares each step's product instead.
class SequenceCellKernel : public SequenceGemmKernel {
 public:
  void ReInitWhenNeeded() final {
    constexpr int64_t kMostRows = 96;  // Keeps a group's gates near the processor.
    constexpr int64_t kLeastRows = 4;  // Fewer leave a tile waiting on the weights.
    const operators::SequenceCell& cell = Cell();
    const int64_t count = Sequences(*cell.Input).size();
    const int64_t threads = std::clamp<int64_t>(count / kLeastRows, 1, workers().size());
    groups_ = RoundUp(CeilDiv(count, kMostRows), threads);
    group_rows_ = CeilDiv(count, groups_);
    share_floats_ = RoundUp(group_rows_ * (cell.Input->dims()[1] + 2 * cell.width()), 16);
    RequestWorkspace(share_floats_ * workers().size() * 4 + count * 8);
  }

  void Run() final {
    const DenormalScope flush(Denormals::kFlush);
    const Sequences sequences(*Cell().Input);
    auto* shares = reinterpret_cast<float*>(BeginRun());
    auto* order = reinterpret_cast<int64_t*>(shares + share_floats_ * workers().size());
    sequences.SortLongestFirst(order);
    if (groups_ == 1) return RunGroup(order, sequences.size(), shares, workers());
    workers().For(groups_, [&](int64_t group, int worker) {
      RunGroup(order + group, CeilDiv(sequences.size() - group, groups_),
               shares + share_floats_ * worker, Workers::Inline());
    });
  }

 protected:
  virtual const operators::SequenceCell& Cell() const = 0;
  virtual void Step(const CellStep& step, Workers& workers) const = 0;
  // An LSTM's second state: where it starts, and where it goes.
  virtual const Tensor* CellInput() const { return nullptr; }
  virtual Tensor* CellOutput() const { return nullptr; }

 private:
  // The group's sequence i is members[i * groups_].
  void RunGroup(const int64_t* members, int64_t count, float* memory, Workers& workers) const {
    const operators::SequenceCell& cell = Cell();
    const Sequences sequences(*cell.Input);
    const auto d = static_cast<ptrdiff_t>(cell.width());
    const auto columns = static_cast<ptrdiff_t>(cell.Input->dims()[1]);
    CellStep step{.rows = count,
                  .width = d,
                  .gates = {memory, columns},
                  .hidden = {memory + group_rows_ * columns, d},
                  .cell = {memory + group_rows_ * (columns + d), d},
                  .bias = cell.Bias != nullptr ? cell.Bias->data<float>() : nullptr,
                  .gate = {cell.gate_activation},
                  .candidate = {cell.candidate_activation}};
    for (int64_t i = 0; i < count; ++i) {
      StartState(cell.H0, members[i * groups_], d, step.hidden[i]);
      StartState(CellInput(), members[i * groups_], d, step.cell[i]);
    }
    const ConstRows input{cell.Input->data<float>(), columns};
    const Rows hidden{cell.Hidden->mutable_data<float>(), d};
    const Rows cells{CellOutput() != nullptr ? CellOutput()->mutable_data<float>() : nullptr, d};
    for (int64_t t = 0;; ++t) {
      while (step.rows > 0 && sequences.length(members[(step.rows - 1) * groups_]) <= t)
        --step.rows;
      if (step.rows == 0) return;
      const auto row = [&](int64_t i) {
        const int64_t sequence = members[i * groups_];
        return cell.is_reverse ? sequences.first(sequence + 1) - 1 - t
                               : sequences.first(sequence) + t;
      };
      for (int64_t i = 0; i < step.rows; ++i) std::copy_n(input[row(i)], columns, step.gates[i]);
      Step(step, workers);
      for (int64_t i = 0; i < step.rows; ++i) {
        std::copy_n(step.hidden[i], d, hidden[row(i)]);
        if (cells.data != nullptr) std::copy_n(step.cell[i], d, cells[row(i)]);
      }
    }
  }

  static void StartState(const Tensor* initial, int64_t sequence, int64_t width, float* state) {
    if (initial == nullptr) {
      std::fill_n(state, width, 0.0F);
    } else {
      std::copy_n(initial->data<float>() + sequence * width, width, state);
    }
  }

  int64_t groups_ = 1;
  int64_t group_rows_ = 0;
  int64_t share_floats_ = 0;
};

class SequenceGruKernel : public SequenceCellKernel {
  const operators::GruParam& Cell() const override { return Param<operators::GruParam>(); }
  Matrices Weights() const override {
    return {Cell().Weight, Cell().width(), 2 * Cell().width(), Cell().width()};
  }
  void Step(const CellStep& step, Workers& workers) const override {
    GruStep(step, first(), second(), Cell().origin_mode, workers);
  }
};

class SequenceLstmKernel : public SequenceCellKernel {
  const operators::LstmParam& Cell() const override { return Param<operators::LstmParam>(); }
  Matrices Weights() const override { return {Cell().Weight, Cell().width(), 4 * Cell().width()}; }
  const Tensor* CellInput() const override { return Cell().C0; }
  Tensor* CellOutput() const override { return Cell().Cell; }
  void Step(const CellStep& step, Workers& workers) const override {
    const float* peepholes = Cell().use_peepholes ? step.bias + 4 * step.width : nullptr;
    LstmStep(step, first(), peepholes, {Cell().cell_activation}, workers);
  }
};

}  // namespace

REGISTER_SIMD_KERNEL(sequence_conv, kFloat, kNCHW, SequenceConvKernel, gemm)
    .Packs("Filter")
    .Finalize();
REGISTER_SIMD_KERNEL(gru, kFloat, kNCHW, SequenceGruKernel, gemm).Packs("Weight").Finalize();
REGISTER_SIMD_KERNEL(lstm, kFloat, kNCHW, SequenceLstmKernel, gemm).Packs("Weight").Finalize();

}  // namespace lite::simd::inline LITE_ISA
