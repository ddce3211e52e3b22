#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "lite/core/arithmetic.h"
#include "lite/core/cpu.h"
#include "lite/core/kernel.h"
#include "lite/core/operator.h"
#include "lite/core/place.h"

namespace lite {

// A function of a Param, with the Param's type erased.
template <class Result>
class ParamFunction {
 public:
  ParamFunction() = default;
  template <class P>
  explicit ParamFunction(Result (*function)(const P&))
      : function_(reinterpret_cast<void (*)()>(function)),
        call_([](void (*erased)(), const Operator& op) {
          return reinterpret_cast<Result (*)(const P&)>(erased)(op.param<P>());
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(const Operator& op) const { return call_(function_, op); }

 private:
  void (*function_)() = nullptr;
  Result (*call_)(void (*)(), const Operator&) = nullptr;
};

// How a kernel's outputs may share memory with its inputs. The planner cannot always arrange it, so
// the kernel must also work on separate memory. It compares pointers to see what it has to copy.
enum class Aliasing : uint8_t {
  kNone,
  kView,            // The first output has the same bytes as the first input.
  kJoinsChannels,   // The kNHWC inputs are the output's channels, in order.
  kSplitsChannels,  // The kNHWC outputs are the first input's channels, in order.
  kInPlace,         // The first output may be written over an Overwritable input.
};

// A kernel in the registry.
struct KernelInfo {
  struct Binding {
    std::string_view slot;
    bool output = false;
    Place place;
  };
  struct Condition {
    std::string_view need;
    ParamFunction<bool> holds;
  };

  // conv/x86/float32/NHWC/winograd_avx2
  std::string FullName() const;

  // The target, element type and layout that the kernel expects in a slot of its operator.
  Place PlaceOf(const Slot& slot, bool output) const;
  bool IsStrided(const Slot& slot) const;
  bool IsPacked(const Slot& slot) const;
  // Whether the kernel and the operator both let the first output lie in the memory of the input at
  // `position`, and the two have the same shape, element type and layout at present.
  bool CanOverwrite(const Operator& op, size_t position) const;

  // Why the kernel cannot run `op`, whose shapes are inferred; empty if it can. Layouts are not
  // looked at, since the runtime converts them.
  std::string Rejects(const Operator& op, CpuFeatures features) const;

  // The estimated time of one run, in cycles.
  double Cost(const Operator& op) const;

  std::string_view op;
  std::string_view alias;
  std::string_view file;
  Place place;
  bool builtin = false;
  std::unique_ptr<KernelBase> (*create)() = nullptr;

  CpuFeatures features = 0;
  PrecisionSet precisions = kAllTypes;
  Arithmetic arithmetic = Arithmetic::kFloat32;
  Aliasing aliasing = Aliasing::kNone;
  std::vector<Binding> bindings;
  std::vector<Condition> conditions;
  std::vector<std::string_view> strided;
  std::vector<std::string_view> packed;
  ParamFunction<double> cost;
};

}  // namespace lite
