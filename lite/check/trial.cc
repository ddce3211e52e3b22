// Turns a recipe into a trial. The operator's generator is called once for each run. Its draws of
// attributes and constants replay one stream, so they agree in all runs, while each run draws its
// sizes from a stream of its own. A further stream decides the threads, layouts and shared memory.

#include "lite/check/trial.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "lite/core/registry.h"
#include "lite/core/visit_type.h"

namespace lite::check {
namespace {

constexpr size_t kMaxRuns = 3;
constexpr int64_t kMaxElements = 6000;  // The usual limit on a tensor that Shape describes.
constexpr double kDefaultTolerance = 2e-5;

const Fields& FieldsOf(const KernelInfo& kernel) {
  return registry::FieldsOf(registry::GetOp(kernel.op));
}

size_t CountRequired(const std::vector<Slot>& slots) {
  return std::ranges::find_if(slots, &Slot::optional) - slots.begin();
}

class SampleBuilder final : public Case {
 public:
  SampleBuilder(const KernelInfo& kernel, Draws& settings, Draws& sizes, Sample& sample)
      : kernel_(kernel), settings_(settings), sizes_(sizes), sample_(sample) {
    std::vector<PrecisionType> taken;
    for (int i = 1; i <= static_cast<int>(PRECISION(kBool)); ++i) {
      const auto precision = static_cast<PrecisionType>(i);
      if ((kernel.precisions & SetOf(precision)) != 0) taken.push_back(precision);
    }
    // Both draws are always made, so that a recipe means the same for every kernel.
    const bool unusual = Chance(0.5);
    const int64_t choice = Index(std::ssize(taken));
    precision_ = kernel.place.precision;
    if (precision_ == PRECISION(kAny)) precision_ = taken[unusual ? choice : 0];
    sample_.outputs = std::max<size_t>(1, CountRequired(FieldsOf(kernel).outputs()));
    Tolerance(kDefaultTolerance, 0);
  }

  std::string_view op() const override { return kernel_.op; }
  PrecisionType precision() const override { return precision_; }
  DataLayoutType layout() const override { return kernel_.place.layout; }

  int64_t Int(int64_t least, int64_t most) override { return settings_.Int(least, most); }
  int64_t Size(int64_t least, int64_t most) override { return sizes_.Int(least, most); }
  int64_t Index(int64_t count) override { return settings_.Index(count); }
  bool Chance(double probability) override { return settings_.Chance(probability); }

  DDim Shape(int64_t rank, int64_t most) override {
    DDim dims = DDim::Filled(rank, 1);
    if (rank == 0) return dims;
    // The axis that is drawn first has the most room.
    const int64_t first = sizes_.Index(rank);
    int64_t room = kMaxElements * (sizes_.Chance(0.1) ? 10 : 1);
    for (int64_t i = 0; i < rank; ++i) {
      const int64_t size = Size(1, std::clamp<int64_t>(room, 1, most));
      dims[(first + i) % rank] = size;
      room /= size;
    }
    if (sizes_.Chance(0.04)) dims[first] = 0;
    return dims;
  }

  LoD::Level Sequences(int64_t count, int64_t longest) override {
    LoD::Level offsets = {0};
    for (int64_t i = 0; i < count; ++i) {
      const bool empty = longest == 0 || sizes_.Chance(0.2);
      offsets.push_back(offsets.back() + (empty ? 0 : Size(1, longest)));
    }
    return offsets;
  }

  InputSpec& Input(const DDim& dims) override {
    InputSpec& input = sample_.inputs.emplace_back();
    input.tensor.Resize(dims);
    return input.Type(precision_);
  }
  InputSpec& Given(const Tensor& values) override {
    return sample_.inputs.emplace_back(InputSpec{.tensor = values, .given = true});
  }
  void Absent() override { sample_.inputs.emplace_back(); }

  void Attr(std::string_view name, const Attribute& value) override {
    sample_.attributes.Set(name, value);
  }
  void Outputs(size_t count) override { sample_.outputs = count; }
  void Tolerance(double relative, int64_t steps) override {
    constexpr double kHalfRounding = 4e-3;
    if (precision_ == PRECISION(kFP16) && relative > 0) relative += kHalfRounding;
    sample_.tolerance = {relative, relative, 0, steps};
  }

 private:
  const KernelInfo& kernel_;
  Draws& settings_;
  Draws& sizes_;
  Sample& sample_;
  PrecisionType precision_ = PRECISION(kAny);
};

// For an operator without a generator: one shape for all its inputs, and default attributes.
void GenerateEqualShapes(Case& c) {
  const DDim dims = c.Shape(c.Int(1, 4));
  const size_t count = CountRequired(registry::FieldsOf(registry::GetOp(c.op())).inputs());
  for (size_t i = 0; i < count; ++i) c.Input(dims);
}

void FillRandomly(InputSpec& input, Random random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
#ifdef __arm__
  constexpr double kTiny = 1e-30;  // ARMv7's NEON has no denormal numbers.
#else
  constexpr double kTiny = 1e-40;
#endif
  // Those that are not finite come last.
  static constexpr std::array kExtremes = {
      kTiny, -kTiny, 0.0,  -0.0,      1.0,        -1.0,
      1e-20, -1e-20, 20.0, -20.0,     90.0,       -90.0,
      1e6,   -1e6,   1e30, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};
  const bool ranged = input.low <= input.high;
  VisitType<kAllTypes>(input.tensor.precision(), [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      const auto clamp = [](double bound) {
        const double least = std::max(static_cast<double>(Limits::min()), -0x1p61);
        const double most = std::min(static_cast<double>(Limits::max()), 0x1p61);
        return static_cast<int64_t>(std::clamp(bound, least, most));
      };
      const int64_t low = clamp(ranged ? input.low : -128);
      const int64_t high = clamp(ranged ? input.high : 255);
      for (T& value : input.tensor.mutable_values<T>()) {
        const bool extreme = input.extremes && random.Below(2) == 0;
        const int64_t step = random.Below(std::max<int64_t>(high - low + 1, 1));
        value = static_cast<T>(!extreme ? low + step : step % 2 == 0 ? low : high);
      }
    } else {
      const double low = ranged ? input.low : -2;
      const double high = ranged ? input.high : 2;
      for (T& value : input.tensor.mutable_values<T>()) {
        const bool extreme = input.extremes && random.Below(4) == 0;
        value = static_cast<T>(extreme ? kExtremes[random.Below(kExtremes.size())]
                                       : low + (high - low) * random.Unit());
      }
      const auto values = input.tensor.mutable_values<T>();
      for (int i = 0; input.holes && !values.empty() && i < 3; ++i) {
        const double hole = kExtremes[kExtremes.size() - 1 - random.Below(3)];
        values[random.Below(std::ssize(values))] = static_cast<T>(hole);
      }
    }
  });
}

// Whether a kernel object that was prepared for `first` may be run on `next`.
bool CanReuseKernel(const Sample& first, const Sample& next) {
  const auto same = [](const InputSpec& a, const InputSpec& b) {
    if (a.tensor.precision() != b.tensor.precision() || a.tensor.rank() != b.tensor.rank() ||
        a.tensor.is_constant() != b.tensor.is_constant()) {
      return false;
    }
    if (!a.tensor.is_constant()) return true;
    if (a.given && b.given) return Difference(a.tensor, b.tensor, {}).empty();
    return a.tensor.dims() == b.tensor.dims() && a.low == b.low && a.high == b.high;
  };
  return first.outputs == next.outputs && DescribeAttributes(first) == DescribeAttributes(next) &&
         std::ranges::equal(first.inputs, next.inputs, same);
}

// Draws how a slot's tensor lies in memory. Without `draws`, it is dense and shares nothing.
Placement PlaceSlot(const KernelInfo& kernel, const Slot& slot, bool output,
                    DataLayoutType any_layout, Draws* draws) {
  Placement placement{kernel.PlaceOf(slot, output).layout};
  if (placement.layout == DATALAYOUT(kAny)) {
    placement = {any_layout, true};
  }
  if (draws == nullptr || IsDevice(kernel.place.target)) return placement;
  if (placement.layout == DATALAYOUT(kNHWC) && kernel.IsStrided(slot) && draws->Chance(0.4)) {
    placement.padding = draws->Int(1, 19);
  }
  placement.aliased = kernel.aliasing != Aliasing::kNone && draws->Chance(0.5);
  return placement;
}

// Makes the drawn placements agree for a kernel that works in place: the first output shares the
// memory of an Overwritable input, and neither has padding between its pixels.
void ArrangeInPlace(const Fields& fields, RunSetup& setup) {
  for (Placement& output : setup.outputs) output.aliased = false;
  for (size_t i = 0; i < setup.inputs.size(); ++i) {
    Placement& input = setup.inputs[i];
    input.aliased &= SlotAt(fields.inputs(), i).overwritable;
    if (!input.aliased) continue;
    setup.outputs[0].aliased = true;
    setup.outputs[0].padding = input.padding = 0;
  }
}

// Draws how the kernel is run. Without `draws`, it is run in the plainest way.
RunSetup DrawSetup(const KernelInfo& kernel, const Sample& sample, Draws* draws) {
  const Fields& fields = FieldsOf(kernel);
  RunSetup setup;
  DataLayoutType any_layout = DATALAYOUT(kNCHW);
  if (draws != nullptr) {
    if (draws->Chance(0.6)) any_layout = DATALAYOUT(kNHWC);
    setup.threads = draws->Chance(0.4) ? static_cast<int>(draws->Int(2, 5)) : 1;
    setup.guard_in_front = draws->Chance(0.25);
    setup.clone = !kernel.packed.empty() && draws->Chance(0.25);
  }
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    Placement placement = PlaceSlot(kernel, SlotAt(fields.inputs(), i), false, any_layout, draws);
    if (sample.inputs[i].tensor.is_constant()) placement = {placement.layout, placement.any_layout};
    setup.inputs.push_back(placement);
  }
  for (size_t i = 0; i < sample.outputs; ++i) {
    setup.outputs.push_back(
        PlaceSlot(kernel, SlotAt(fields.outputs(), i), true, any_layout, draws));
  }
  if (kernel.aliasing == Aliasing::kInPlace) ArrangeInPlace(fields, setup);
  return setup;
}

std::string DescribeLod(const LoD& lod, bool brief) {
  if (lod.empty()) return {};
  return brief ? StrCat(" in ", lod.back().size() - 1, " sequences") : StrCat(" LoD ", lod);
}

std::string DescribePlacements(const std::vector<Slot>& slots,
                               const std::vector<Placement>& placements) {
  std::string text;
  for (size_t i = 0; i < placements.size(); ++i) {
    const Placement& placement = placements[i];
    const std::string how =
        StrCat(placement.layout == DATALAYOUT(kNHWC) ? " NHWC" : "",
               placement.padding != 0 ? StrCat(" with pitch C+", placement.padding) : "",
               placement.aliased ? " in place" : "");
    if (!how.empty()) text += StrCat(", ", SlotAt(slots, i).name, how);
  }
  return text;
}

}  // namespace

const Tensor& Sample::Values(size_t input) {
  InputSpec& spec = inputs[input];
  if (!spec.given) {
    const uint64_t seed = spec.tensor.is_constant() ? constant_seed : variable_seed;
    FillRandomly(spec, Random(Random(seed + input).Next()));
    spec.given = true;
  }
  return spec.tensor;
}

Trial MakeTrial(const KernelInfo& kernel, Recipe& recipe, Random* random) {
  std::vector<Generator> generators = GeneratorsOf(kernel.op);
  if (generators.empty()) generators.push_back(GenerateEqualShapes);
  recipe.streams.resize(kFirstSizes + kMaxRuns);
  Draws setup(recipe.streams[kSetup], random);
  // A random operator runs once: its later runs would differ from those of a new reference kernel.
  const int64_t runs = registry::GetOp(kernel.op).impure ? 1 : 1 + setup.Index(kMaxRuns);
  // Whether a run keeps the shapes of the run before, and only has new values.
  std::array<bool, kMaxRuns> repeats{};
  for (bool& repeat : std::span(repeats).subspan(1)) repeat = setup.Chance(0.25);

  Trial trial;
  std::array<size_t, kFirstSizes + kMaxRuns> used{};
  size_t stream = kFirstSizes;
  for (int64_t run = 0; run < runs; ++run) {
    if (run > 0 && !repeats[run]) ++stream;
    Sample sample;
    sample.constant_seed = Random(recipe.seed).Next();
    sample.variable_seed = Random(sample.constant_seed + run).Next();
    Draws settings(recipe.streams[kSettings], random);
    Draws sizes(recipe.streams[stream], random);
    SampleBuilder builder(kernel, settings, sizes, sample);
    generators[builder.Index(std::ssize(generators))](builder);
    used[kSettings] = std::max(used[kSettings], settings.position());
    used[stream] = sizes.position();
    if (run == 0 || CanReuseKernel(trial.runs[0], sample)) trial.runs.push_back(sample);
  }
  trial.setup = DrawSetup(kernel, trial.runs[0], &setup);
  used[kSetup] = setup.position();
  for (size_t i = 0; i < used.size(); ++i) recipe.streams[i].resize(used[i]);
  return trial;
}

RunSetup PlainSetup(const KernelInfo& kernel, const Sample& sample) {
  return DrawSetup(kernel, sample, nullptr);
}

std::string DescribeInputs(const KernelInfo& kernel, const Sample& sample, bool brief) {
  std::string text;
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    const Tensor& tensor = sample.inputs[i].tensor;
    if (tensor.precision() == PRECISION(kAny)) continue;
    const Slot& slot = SlotAt(FieldsOf(kernel).inputs(), i);
    text += StrCat(text.empty() ? "" : ", ", slot.name, " ", tensor,
                   DescribeLod(tensor.lod(), brief), tensor.is_constant() ? " constant" : "");
    if (slot.shapes_output && sample.inputs[i].given) {
      std::vector<double> values(static_cast<size_t>(tensor.numel()));
      for (int64_t k = 0; k < tensor.numel(); ++k) values[k] = tensor.RealAt(k);
      text += StrCat(" = ", values);
    }
  }
  return text;
}

std::string DescribeAttributes(const Sample& sample) {
  std::string text;
  for (const auto& [name, value] : sample.attributes) {
    text += StrCat(text.empty() ? "" : " ", name, "=", value);
  }
  return text;
}

std::string Describe(const KernelInfo& kernel, const Trial& trial) {
  const Fields& fields = FieldsOf(kernel);
  const RunSetup& setup = trial.setup;
  std::string text;
  for (size_t run = 0; run < trial.runs.size(); ++run) {
    text += StrCat("  run ", run + 1, ":      ", DescribeInputs(kernel, trial.runs[run]), "\n");
  }
  if (!trial.runs[0].attributes.empty()) {
    text += StrCat("  attributes: ", DescribeAttributes(trial.runs[0]), "\n");
  }
  return StrCat(text, "  setting:    threads ", setup.threads, setup.clone ? ", a clone" : "",
                DescribePlacements(fields.inputs(), setup.inputs),
                DescribePlacements(fields.outputs(), setup.outputs), "\n");
}

}  // namespace lite::check
