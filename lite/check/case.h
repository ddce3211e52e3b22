#pragma once

// How to describe random uses of an operator, on which `oarlock check` and the kernel tests compare
// each of its kernels with the host reference:
//
//   REGISTER_LITE_CASES(softmax, "softmax log_softmax") {
//     const DDim dims = c.Shape(c.Int(1, 4));
//     c.Input(dims).Range(-20, 20);
//     c.Attr("axis", c.Axis(dims.rank()));
//   }
//
// Take all randomness from `c`. A failure is shrunk by making each draw smaller, so put the
// simplest choice first. A case that the operator or the kernel refuses is passed over.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "lite/core/attribute.h"
#include "lite/core/case_registry.h"
#include "lite/core/op_registry.h"
#include "lite/core/tailoring.h"
#include "lite/core/tensor.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite::check {

// One input of a case. Its values are random, unless they were given.
struct InputSpec {
  // Both ends are included. The default is [-2, 2] for reals, and all of an integer type that lies
  // within [-128, 255].
  InputSpec& Range(double least, double most) {
    low = least;
    high = most;
    return *this;
  }
  InputSpec& Type(PrecisionType precision) {
    tensor.set_precision(precision);
    return *this;
  }
  InputSpec& Lod(const LoD& lod) {
    tensor.set_lod(lod);
    return *this;
  }
  // As weights are. Then its shape may not depend on a Size.
  InputSpec& Constant(bool constant = true) {
    tensor.set_constant(constant);
    return *this;
  }
  // Mixes in zeros, infinities, NaNs and very large and small reals.
  InputSpec& Extremes(bool wanted = true) {
    extremes = wanted;
    return *this;
  }
  // Puts infinities or NaNs in a few places, so that most windows and sums are still ordinary.
  InputSpec& Holes(bool wanted = true) {
    holes = wanted;
    return *this;
  }

  Tensor tensor;
  double low = 1;  // Above `high` for the default range.
  double high = 0;
  bool given = false;
  bool extremes = false;
  bool holes = false;
};

// One kernel object is run several times, and the generator is called for each run. Int, Chance,
// Pick, Real and Axis give the same values in every run; Size, Shape and Sequences give new ones.
// So attributes and constants must come from the first group.
class Case {
 public:
  virtual std::string_view op() const = 0;
  // An element type that the kernel takes. Inputs have it unless they say otherwise.
  virtual PrecisionType precision() const = 0;
  // The kernel's layout, for a generator that spends its cases where they count.
  virtual DataLayoutType layout() const = 0;

  // Both ends are included. Small values and the ends are the likeliest.
  virtual int64_t Int(int64_t least, int64_t most) = 0;
  virtual int64_t Size(int64_t least, int64_t most) = 0;
  // Every value of [0, count) is as likely as any other.
  virtual int64_t Index(int64_t count) = 0;
  virtual bool Chance(double probability) = 0;
  // Sizes up to `most`, which are now and then 0, with a few thousand elements at most.
  virtual DDim Shape(int64_t rank, int64_t most = 40) = 0;
  // Offsets of `count` sequences of up to `longest` rows, some of them empty.
  virtual LoD::Level Sequences(int64_t count, int64_t longest) = 0;

  float Real(float least, float most) {
    return least + (most - least) * static_cast<float>(Index(257)) / 256;
  }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Index(static_cast<int64_t>(choices.size()))];
  }
  // In [-rank, rank).
  int64_t Axis(int64_t rank) {
    const int64_t axis = Index(rank);
    return Chance(0.3) ? axis - rank : axis;
  }

  // Inputs are added in the order of the operator's slots.
  virtual InputSpec& Input(const DDim& dims) = 0;
  virtual InputSpec& Given(const Tensor& values) = 0;
  virtual void Absent() = 0;
  InputSpec& GivenInts(const Ints& values) {
    return Given(Tensor::From<int64_t>({static_cast<int64_t>(values.size())}, values));
  }

  virtual void Attr(std::string_view name, const Attribute& value) = 0;
  // By default, those that are not optional.
  virtual void Outputs(size_t count) = 0;
  // A real may differ from the reference by `relative` times the larger of 1 and the reference's
  // size, and an integer by `steps`. The defaults are 2e-5 and 0.
  virtual void Tolerance(double relative, int64_t steps = 0) = 0;
  // For operators that only move values.
  void Exact() { Tolerance(0); }

 protected:
  ~Case() = default;
};

}  // namespace lite::check

LITE_EXPORT_END

// Begins a generator, whose Case is `c`, for the operators in the string `ops`. An operator may
// have several generators, which take turns. `name` need only be unique in the file. A tailored
// runtime keeps no built-in one.
#define REGISTER_LITE_CASES(name, ops)                      \
  static void LiteCases_##name(::lite::check::Case& c);     \
  [[maybe_unused]] static const bool lite_cases_##name =    \
      std::bool_constant<OARLOCK_KEEPS_CASES>::value &&     \
      ::lite::check::RegisterCases(ops, &LiteCases_##name); \
  static void LiteCases_##name(::lite::check::Case& c)
