#pragma once

// The one header that the author of a kernel or an operator needs.

#include <initializer_list>
#include <memory>
#include <string_view>
#include <type_traits>

#include "lite/core/kernel.h"
#include "lite/core/kernel_info.h"
#include "lite/core/operator.h"

// A tailored build names a generated header that defines the two macros below as constant
// expressions. A registration that they deny compiles to nothing, and the linker drops its code.
#if defined(OARLOCK_BUILTIN) && defined(OARLOCK_TAILOR_HEADER)
#include OARLOCK_TAILOR_HEADER
#else
#define OARLOCK_KEEPS_OP(op) true
#define OARLOCK_KEEPS_KERNEL(op, target_precision_layout_alias) true
#endif

#ifdef OARLOCK_BUILTIN
#define LITE_IS_BUILTIN true
#else
#define LITE_IS_BUILTIN false
#endif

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
    info.infer_shape = [](void* param) { static_cast<P*>(param)->InferShape(); };
    if constexpr (requires(const P& param) { param.Flops(); }) {
      info.flops = [](const void* param) -> double {
        return static_cast<const P*>(param)->Flops();
      };
    }
    return builder;
  }

  // One sentence for the manual's table.
  OpBuilder& Doc(const char* text);
  // An output with as many rows as an input that has a LoD takes that LoD.
  OpBuilder& RowWise();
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
                  "the class and REGISTER_LITE_KERNEL name different places");
    return {op, alias, file, builtin, Kernel::kPlace, &Create<Kernel>};
  }
  KernelBuilder(const KernelBuilder&) = delete;
  KernelBuilder& operator=(const KernelBuilder&) = delete;
  ~KernelBuilder();

  // Optional: a slot defaults to the kernel's place.
  KernelBuilder& BindInput(const char* slot, std::initializer_list<Place> type);
  KernelBuilder& BindOutput(const char* slot, std::initializer_list<Place> type);

  KernelBuilder& Requires(CpuFeatures features);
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

}  // namespace lite

// Registrations stand in any namespace, and name it plainly, as they do TARGET and PRECISION.
using lite::LiteType;

// REGISTER_LITE_OP(softmax, SoftmaxParam).Doc("...").RowWise().Finalize();
//
// The Param has `void Describe(Fields&)`, `void InferShape()` and perhaps `double Flops() const`.
// Further arguments initialise its first members, so that a family can share one Param.
#define REGISTER_LITE_OP(name, ParamType, ...)                \
  [[maybe_unused]] static const bool lite_op_##name =         \
      std::bool_constant<OARLOCK_KEEPS_OP(#name)>::value &&   \
      ::lite::OpBuilder::For<ParamType>(#name, __FILE_NAME__, \
                                        []() -> void* { return new ParamType{__VA_ARGS__}; })

// REGISTER_LITE_KERNEL(softmax, kX86, kFloat, kNCHW, MySoftmax, mine).Finalize();
#define REGISTER_LITE_KERNEL(op, target, precision, layout, KernelClass, alias)                 \
  [[maybe_unused]] static const bool lite_kernel_##op##_##target##precision##layout##_##alias = \
      std::bool_constant<OARLOCK_KEEPS_KERNEL(                                                  \
          #op, #target "/" #precision "/" #layout "/" #alias)>::value &&                        \
      ::lite::KernelBuilder::For<KernelClass, TARGET(target), PRECISION(precision),             \
                                 DATALAYOUT(layout)>(#op, #alias, __FILE_NAME__, LITE_IS_BUILTIN)
