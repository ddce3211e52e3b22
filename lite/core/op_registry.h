#pragma once

// The one header that the author of a kernel or an operator needs.

#include <initializer_list>
#include <memory>
#include <string_view>
#include <type_traits>

#include "lite/core/kernel.h"
#include "lite/core/kernel_info.h"
#include "lite/core/operator.h"
#include "lite/core/tailoring.h"

namespace lite {

// All text given to the builders must last as long as the program: use literals.
class OpBuilder {
 public:
  template <class P>
  [[gnu::cold]] static OpBuilder For(const char* name, const char* file, void* (*create)()) {
    OpBuilder builder(name, file);
    OpInfo& info = builder.info_;
    info.param_type = &typeid(P);
    info.create = create;
    info.destroy = [](void* param) { delete static_cast<P*>(param); };
    info.describe = [](void* param, Fields& fields) { static_cast<P*>(param)->Describe(fields); };
    if constexpr (requires(P& param, Shapes& shapes) { param.InferShape(shapes); }) {
      info.takes_symbols = true;
      info.infer_shape = [](void* param, Shapes& s) { static_cast<P*>(param)->InferShape(s); };
    } else {
      info.infer_shape = [](void* param, Shapes&) { static_cast<P*>(param)->InferShape(); };
    }
    if constexpr (requires(const P& param) { param.Flops(); }) {
      info.flops = [](const void* param) -> double {
        return static_cast<const P*>(param)->Flops();
      };
    }
    if constexpr (requires(const P& param) { param.WeightAxis(2); }) {
      info.weight_axis = [](const void* param, int rank) -> int {
        return static_cast<const P*>(param)->WeightAxis(rank);
      };
    }
    if constexpr (requires(const P& param) { param.FloatForm(Attributes()); }) {
      info.float_form = [](const void* param, const Attributes& given) {
        return std::optional<PrecisionForm>(static_cast<const P*>(param)->FloatForm(given));
      };
    }
    return builder;
  }

  // One sentence for the manual's table.
  OpBuilder& Doc(const char* text);
  // An output with as many rows as an input that has a LoD takes that LoD.
  OpBuilder& RowWise();
  // Each vector along the last axis of an output comes from the vector at the same place in the
  // first input, whatever its other axes are. The other inputs are weights. This implies RowWise.
  OpBuilder& AlongLastAxis();
  // Each output element depends only on the input elements at its own position, after broadcasting.
  // This implies RowWise, and that the inputs are Overwritable.
  OpBuilder& Elementwise();
  // The output is the first input's elements, in the same order, under another shape. Its kernels
  // take every element type. This implies RowWise.
  OpBuilder& View();
  // The result turns on how the inputs are stored, so a narrow type is never widened for it.
  OpBuilder& ExactTypes();
  // The output may jump when the last bit of an input changes, as that of floor does; or only when
  // one from position `first_input` on does. The passes then keep the bits of those inputs.
  OpBuilder& Discontinuous(size_t first_input = 0);
  // It has a pole or an edge where the input at this position is zero, as log does.
  OpBuilder& SingularAtZero(size_t input = 0);
  // Its kernels round in different ways, so nothing after it can rely on its inputs' last bits.
  OpBuilder& Inexact();
  // The outputs' shapes depend on data: InferShape checks the inputs and sets element types, and
  // the kernel's Run resizes the outputs, which may allocate.
  OpBuilder& DataDependent();
  // Equal inputs may give different outputs, so it is never folded or cached.
  OpBuilder& Impure();
  bool Finalize();

 private:
  OpBuilder(const char* name, const char* file);

  OpInfo info_;
};

class KernelBuilder {
 public:
  template <class Kernel, TargetType kTarget, PrecisionType kPrecision, DataLayoutType kLayout>
  static KernelBuilder For(const char* op, const char* alias, const char* file, bool builtin) {
    static_assert(Kernel::kPlace == Place{kTarget, kPrecision, kLayout},
                  "give REGISTER_LITE_KERNEL the target, precision and layout of the class's "
                  "KernelLite<...>");
    return {op, alias, file, builtin, Kernel::kPlace, &Create<Kernel>};
  }
  KernelBuilder(const KernelBuilder&) = delete;
  KernelBuilder& operator=(const KernelBuilder&) = delete;
  ~KernelBuilder();

  // Optional: a slot defaults to the kernel's place.
  KernelBuilder& BindInput(const char* slot, std::initializer_list<Place> type);
  KernelBuilder& BindOutput(const char* slot, std::initializer_list<Place> type);

  KernelBuilder& Requires(CpuFeatures features);
  // With kHalf, the kernel rounds float32 operands to 16 bits. It then runs only if the caller asks
  // for that, and `check` allows it the error that this brings.
  KernelBuilder& Computes(Arithmetic arithmetic);
  // Narrows the element types that a kAny kernel takes in its inputs.
  KernelBuilder& Precisions(PrecisionSet precisions);

  // A condition on the Param and its shapes, asked again when they change. `need` completes the
  // sentence "needs ...": `.When("a 1x1 window", [](const ConvParam& p) { return ...; })`.
  template <class Predicate>
  KernelBuilder& When(const char* need, Predicate predicate) {
    return AddCondition(need, ParamFunction<bool>(+predicate));
  }
  // Estimates the cycles of one run from the Param. The default is the operator's Flops().
  template <class Estimate>
  KernelBuilder& Cost(Estimate estimate) {
    return SetCost(ParamFunction<double>(+estimate));
  }

  // The kernel honours Tensor::pitch() in this slot, which spares concat and split their copies.
  KernelBuilder& Strided(const char* slot);
  // When this input is constant, the kernel reads it only inside Share, so it can be freed.
  KernelBuilder& Packs(const char* slot);
  KernelBuilder& Aliases(Aliasing aliasing);
  // The kernel is also right when its first output has the address of an Overwritable input: it
  // reads no element of that input after it has written the same element of the output.
  KernelBuilder& InPlace() { return Aliases(Aliasing::kInPlace); }
  // Applies `configure(builder)`: for settings that several registrations share.
  KernelBuilder& With(void (*configure)(KernelBuilder&));

  bool Finalize();

 private:
  template <class Kernel>
  static std::unique_ptr<KernelBase> Create() {
    return std::unique_ptr<KernelBase>(new Kernel());
  }

  KernelBuilder(const char* op, const char* alias, const char* file, bool builtin, Place place,
                std::unique_ptr<KernelBase> (*create)());
  KernelBuilder& AddCondition(const char* need, ParamFunction<bool> holds);
  KernelBuilder& SetCost(ParamFunction<double> cost);

  KernelInfo info_;
};

// What the macros below come to if they are not finished.
template <class Builder>
  requires std::is_same_v<std::remove_cvref_t<Builder>, KernelBuilder> ||
           std::is_same_v<std::remove_cvref_t<Builder>, OpBuilder>
bool operator&&(bool /*kept*/, Builder&& /*builder*/) {  // NOLINT(*-missing-std-forward)
  static_assert(sizeof(Builder) == 0, "end the registration with .Finalize()");
  return false;
}

}  // namespace lite

// Registrations stand in any namespace, and name it plainly, as they do TARGET and PRECISION.
using lite::LiteType;

// REGISTER_LITE_OP(softmax, SoftmaxParam).Doc("...").RowWise().Finalize();
//
// Further arguments initialise the Param's first members, so that a family can share one. It has:
//
//   void Describe(Fields&);
//   void InferShape(Shapes&);  // Or InferShape(), which is asked only about concrete sizes.
//
// and perhaps, as Operator describes them:
//
//   double Flops() const;
//   int WeightAxis(int rank) const;
//   std::optional<PrecisionForm> FloatForm(const Attributes& given) const;
#define REGISTER_LITE_OP(name, ParamType, ...)                \
  [[maybe_unused]] static const bool lite_op_##name =         \
      std::bool_constant<OARLOCK_KEEPS_OP(#name)>::value &&   \
      ::lite::OpBuilder::For<ParamType>(#name, __FILE_NAME__, \
                                        []() -> void* { return new ParamType{__VA_ARGS__}; })

// REGISTER_LITE_KERNEL(softmax, kX86, kFloat, kNCHW, MySoftmax, mine).Finalize();
#define REGISTER_LITE_KERNEL(op, target, precision, layout, KernelClass, alias)             \
  LITE_REGISTER_KERNEL_IF(                                                                  \
      OARLOCK_KEEPS_KERNEL(#op, #target "/" #precision "/" #layout "/" #alias),             \
      op##_##target##precision##layout##_##alias, #op, #alias, KernelClass, TARGET(target), \
      PRECISION(precision), DATALAYOUT(layout))

// The variable's name is what the compiler says of an alias that one file uses twice.
#define LITE_REGISTER_KERNEL_IF(kept, name, op, alias, ...)                  \
  [[maybe_unused]] static const bool give_each_kernel_its_own_alias_##name = \
      std::bool_constant<(kept)>::value &&                                   \
      ::lite::KernelBuilder::For<__VA_ARGS__>(op, alias, __FILE_NAME__, LITE_IS_BUILTIN)
