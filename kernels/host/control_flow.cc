#include "operators/control_flow.h"

#include <cstring>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

void Feed(Subprogram& program, size_t first, std::span<const Tensor* const> tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) program.input(first + i).CopyFrom(*tensors[i]);
}

// A run writes to none of its inputs, so it can read a tensor where it lies.
void LendInput(Subprogram& program, size_t index, const Tensor& tensor) {
  program.input(index) = tensor;
  program.input(index).set_constant(false);
}

template <class T>
void SetScalar(Tensor& tensor, T value) {
  tensor.Resize({});
  *tensor.mutable_data<T>() = value;
}

bool IsTrue(const Tensor& condition) {
  LITE_ENSURE(condition.numel() == 1, "a condition must have one element, but is ", condition);
  return condition.RealAt(0) != 0;
}

// The states of a loop live in its outputs between turns, since the body may hand one input back as
// another, which could then not be overwritten in any order.
class LoopStates {
 public:
  LoopStates(const std::vector<const Tensor*>& args, const std::vector<Tensor*>& out, int count)
      : states_(out.data(), count) {
    for (size_t i = 0; i < states_.size(); ++i) states_[i]->CopyFrom(*args[i]);
  }

  void Turn(Subprogram& body, size_t first_input, size_t first_output) const {
    for (size_t i = 0; i < states_.size(); ++i) body.input(first_input + i).CopyFrom(*states_[i]);
    body.Run();
    for (size_t i = 0; i < states_.size(); ++i) states_[i]->CopyFrom(body.output(first_output + i));
  }

 private:
  std::span<Tensor* const> states_;
};

void EnsureStacks(const Tensor& item, const Tensor& stack, int axis) {
  LITE_ENSURE(
      item.precision() == stack.precision() && item.dims() == WithoutAxis(stack.dims(), axis),
      "an output of the body changed to ", item, ", so it cannot be stacked into ", stack);
}

// For a body that never ran.
void SetEmptyStacks(KernelContext& context, const std::shared_ptr<const Graph>& empty_stacks,
                    std::span<Tensor* const> stacks) {
  if (stacks.empty()) return;
  LITE_ENSURE(empty_stacks != nullptr, "the body never ran, so its outputs have no shape");
  const std::unique_ptr<Subprogram> program = context.Compile(empty_stacks);
  program->Run();
  for (size_t i = 0; i < stacks.size(); ++i) stacks[i]->CopyFrom(program->output(i));
}

class HostIf : public AnyTypeKernel {
 public:
  void PrepareForRun() override {
    const auto& p = Param<operators::IfParam>();
    then_ = context().Compile(p.then_branch);
    else_ = context().Compile(p.else_branch);
  }

  void Run() override {
    const auto& p = Param<operators::IfParam>();
    Subprogram& branch = IsTrue(*p.Condition) ? *then_ : *else_;
    for (size_t i = 0; i < p.Args.size(); ++i) LendInput(branch, i, *p.Args[i]);
    branch.Run();
    for (size_t i = 0; i < p.Out.size(); ++i) p.Out[i]->CopyFrom(branch.output(i));
  }

 private:
  std::unique_ptr<Subprogram> then_;
  std::unique_ptr<Subprogram> else_;
};

// Runs a prologue, if there is one, and hands its results to the body from `first_input` on.
void RunPrologue(Subprogram* prologue, std::span<const Tensor* const> args, int results,
                 Subprogram& body, size_t first_input) {
  if (prologue == nullptr) return;
  for (size_t i = 0; i < args.size(); ++i) LendInput(*prologue, i, *args[i]);
  prologue->Run();
  for (int i = 0; i < results; ++i) LendInput(body, first_input + i, prologue->output(i));
}

class HostLoop : public AnyTypeKernel {
 public:
  void PrepareForRun() override {
    const auto& p = Param<operators::LoopParam>();
    body_ = context().Compile(p.body);
    if (p.prologue != nullptr) prologue_ = context().Compile(p.prologue);
  }

  void Run() override {
    const auto& p = Param<operators::LoopParam>();
    const LoopStates states(p.Args, p.Out, p.states);
    Feed(*body_, 2 + p.states, std::span(p.Args).subspan(p.states));
    const int64_t turns =
        p.TripCount != nullptr ? p.TripCount->IntAt(0) : std::numeric_limits<int64_t>::max();
    bool condition = p.Condition == nullptr || IsTrue(*p.Condition);
    int64_t turn = 0;
    for (; turn < turns && condition; ++turn) {
      context().CheckCancelled();
      if (turn == 0) RunPrologue(prologue_.get(), p.Args, p.hoisted, *body_, 2 + p.Args.size());
      SetScalar(body_->input(0), turn);
      SetScalar(body_->input(1), condition);
      states.Turn(*body_, 2, 1);
      condition = IsTrue(body_->output(0));
      for (size_t i = p.states; i < p.Out.size(); ++i)
        Append(body_->output(1 + i), turn, *p.Out[i]);
    }
    if (turn == 0) SetEmptyStacks(context(), p.empty_stacks, std::span(p.Out).subspan(p.states));
  }

 private:
  void Append(const Tensor& item, int64_t turn, Tensor& stack) const {
    if (turn == 0) {
      stack.set_precision(item.precision());
    } else {
      EnsureStacks(item, stack, 0);
    }
    stack.Resize(WithAxis(item.dims(), 0, turn + 1));
    if (!stack.has_data()) {
      stack.Resize(WithAxis(item.dims(), 0, turn));
      const Tensor before = stack;  // Keeps the old memory.
      stack.Resize(WithAxis(item.dims(), 0, 2 * turn + 1));
      std::memcpy(stack.mutable_raw_data(), before.raw_data(), before.bytes());
      stack.Resize(WithAxis(item.dims(), 0, turn + 1));
    }
    CopyElements(MutableElementsOf(stack) + turn * item.numel(), ElementsOf(item), item.numel());
  }

  std::unique_ptr<Subprogram> prologue_;
  std::unique_ptr<Subprogram> body_;
};

class HostScan : public AnyTypeKernel {
 public:
  void PrepareForRun() override {
    const auto& p = Param<operators::ScanParam>();
    body_ = context().Compile(p.body);
    if (p.prologue != nullptr) prologue_ = context().Compile(p.prologue);
  }

  void Run() override {
    const auto& p = Param<operators::ScanParam>();
    const LoopStates states(p.Args, p.Out, p.states);
    Feed(*body_, p.states + p.scanned, std::span(p.Args).subspan(p.states + p.scanned));
    const auto axis_of = [&](int i) {
      return NormalizeAxis(Entry(p.scan_input_axes, i), p.Args[p.states + i]->rank());
    };
    const int64_t turns = p.Args[p.states]->dims()[axis_of(0)];
    for (int i = 0; i < p.scanned; ++i) {
      LITE_ENSURE(p.Args[p.states + i]->dims()[axis_of(i)] == turns,
                  "the scanned inputs differ in length");
    }
    const size_t items = p.Out.size() - p.states;
    for (int64_t turn = 0; turn < turns; ++turn) {
      context().CheckCancelled();
      if (turn == 0) RunPrologue(prologue_.get(), p.Args, p.hoisted, *body_, p.Args.size());
      const auto position = [&](int64_t backwards) {
        return backwards != 0 ? turns - 1 - turn : turn;
      };
      for (int i = 0; i < p.scanned; ++i) {
        TakeSlice(*p.Args[p.states + i], axis_of(i), position(Entry(p.scan_input_directions, i)),
                  body_->input(p.states + i));
      }
      states.Turn(*body_, 0, 0);
      for (size_t i = 0; i < items; ++i) {
        const Tensor& item = body_->output(p.states + i);
        Tensor& stack = *p.Out[p.states + i];
        const int axis = NormalizeAxis(Entry(p.scan_output_axes, i), item.rank() + 1);
        if (turn == 0) {
          stack.set_precision(item.precision());
          stack.Resize(WithAxis(item.dims(), axis, turns));
          context().CheckCancelled();  // Which refuses an output that is past the memory limit.
        }
        PutSlice(item, axis, position(Entry(p.scan_output_directions, i)), stack);
      }
    }
    if (turns == 0) SetEmptyStacks(context(), p.empty_stacks, std::span(p.Out).subspan(p.states));
  }

 private:
  static int64_t Entry(const Ints& list, size_t i) { return list.empty() ? 0 : list[i]; }

  void TakeSlice(const Tensor& whole, int axis, int64_t position, Tensor& slice) const {
    slice.set_precision(whole.precision());
    slice.Resize(WithoutAxis(whole.dims(), axis));
    if (slice.numel() == 0) return;
    const DDim strides = whole.strides();
    CopyElements(MutableElementsOf(slice), ElementsOf(whole) + position * strides[axis],
                 StridedLoop(slice.dims(), {slice.strides(), WithoutAxis(strides, axis)}),
                 workers());
  }

  void PutSlice(const Tensor& slice, int axis, int64_t position, Tensor& whole) const {
    EnsureStacks(slice, whole, axis);
    if (slice.numel() == 0) return;
    const DDim strides = whole.strides();
    CopyElements(MutableElementsOf(whole) + position * strides[axis], ElementsOf(slice),
                 StridedLoop(slice.dims(), {WithoutAxis(strides, axis), slice.strides()}),
                 workers());
  }

  std::unique_ptr<Subprogram> prologue_;
  std::unique_ptr<Subprogram> body_;
};

REGISTER_LITE_KERNEL(if, kHost, kAny, kNCHW, HostIf, def).Finalize();
REGISTER_LITE_KERNEL(loop, kHost, kAny, kNCHW, HostLoop, def).Finalize();
REGISTER_LITE_KERNEL(scan, kHost, kAny, kNCHW, HostScan, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
