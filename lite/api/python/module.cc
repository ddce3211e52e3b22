// oarlock._native: the predictor, as plainly as Python can see it. The conveniences are written in
// Python, in the package beside this file.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

#include "lite/api/generator.h"
#include "lite/api/load.h"
#include "lite/api/plugin.h"
#include "lite/api/predictor.h"
#include "lite/api/python/onnx_parts.h"
#include "lite/api/python/runners.h"
#include "lite/core/cpu.h"
#include "lite/core/version.h"
#include "lite/formats/oar/writer.h"
#include "lite/platform/atomic_file.h"
#include "lite/platform/cores.h"
#include "lite/platform/fork.h"
#include "lite/platform/protected_files.h"
#include "lite/quantize/quantize.h"
#include "lite/runtime/report.h"

namespace lite::python {
namespace {

namespace nb = nanobind;

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Offsets = std::vector<LoD::Level>;
using Sizes = std::vector<int64_t>;
using Code = nb::dlpack::dtype_code;

struct ElementType {
  PrecisionType precision;
  Code code;

  nb::dlpack::dtype dtype() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(precision)), 1};
  }
};

constexpr auto kElementTypes = std::to_array<ElementType>({
    {PRECISION(kFloat), Code::Float},
    {PRECISION(kFP64), Code::Float},
    {PRECISION(kFP16), Code::Float},
    {PRECISION(kInt8), Code::Int},
    {PRECISION(kInt16), Code::Int},
    {PRECISION(kInt32), Code::Int},
    {PRECISION(kInt64), Code::Int},
    {PRECISION(kUInt8), Code::UInt},
    {PRECISION(kUInt16), Code::UInt},
    {PRECISION(kUInt32), Code::UInt},
    {PRECISION(kUInt64), Code::UInt},
    {PRECISION(kBool), Code::Bool},
    {PRECISION(kBF16), Code::UInt},  // NumPy has no such type, so it crosses as its bits.
});

// Names and messages hold whatever bytes the model's file did.
nb::object Text(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "backslashreplace");
}

std::string Path(const nb::bytes& path) { return {path.c_str(), path.size()}; }

std::chrono::nanoseconds Duration(double seconds) {
  return std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

std::span<const std::byte> Bytes(const InputArray& array) {
  return {static_cast<const std::byte*>(array.data()), array.nbytes()};
}

// A tensor that reads the array's memory in place.
Tensor Borrow(const InputArray& array, const Offsets& lod, const TensorInfo& declared) {
  const auto* type = std::ranges::find(kElementTypes, array.dtype(), &ElementType::dtype);
  LITE_SUPPORTS(type != kElementTypes.end(), "its elements must be real numbers or booleans");
  Tensor tensor;
  const bool is_bits =
      declared.precision == PRECISION(kBF16) && type->precision == PRECISION(kUInt16);
  tensor.set_precision(is_bits ? declared.precision : type->precision);
  tensor.Resize(std::span(array.shape_ptr(), array.ndim()));
  tensor.set_lod(LoD::FromOffsets(lod));
  tensor.ShareExternalMemory(array.data(), array.nbytes());
  return tensor;
}

// An array that takes over the tensor's memory.
nb::object ToArray(const Tensor& tensor) {
  const auto* type = std::ranges::find(kElementTypes, tensor.precision(), &ElementType::precision);
  LITE_SUPPORTS(type != kElementTypes.end(), "NumPy cannot hold an output of ", tensor);
  const std::vector<size_t> shape(tensor.dims().begin(), tensor.dims().end());
  auto kept = std::make_unique<Tensor>(tensor);
  void* data = kept->mutable_raw_data();
  const nb::capsule owner(kept.release(), [](void* pointer) noexcept {
    std::default_delete<Tensor>()(static_cast<Tensor*>(pointer));
  });
  nb::object array =
      nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, type->dtype())
          .cast();
  if (tensor.precision() != PRECISION(kBF16)) return array;
  return array.attr("view")(nb::module_::import_("ml_dtypes").attr("bfloat16"));
}

nb::list Describe(const std::vector<TensorInfo>& tensors) {
  nb::list descriptions;
  for (const TensorInfo& info : tensors) {
    nb::list names;
    for (const std::string& name : info.dim_names) names.append(Text(name));
    const auto dims = info.dims ? std::optional(info.dims->Vectorize()) : std::nullopt;
    const auto type =
        info.precision == PRECISION(kAny) ? std::nullopt : std::optional(ToString(info.precision));
    descriptions.append(nb::make_tuple(Text(info.name), type, dims, names));
  }
  return descriptions;
}

// Lets Python handle its signals. If a handler raises, as that of Ctrl-C does, the run ends with
// that.
void CheckSignals(std::optional<nb::python_error>& raised) {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() == 0) return;
  raised.emplace();
  LITE_THROW(kCancelled, "a signal ended the run");
}

// Ends the runs that were given it, and no others.
struct StopFlag {
  std::atomic<bool> is_set{false};
};

// A model that Python's threads may run at once, without the GIL.
class Session {
 public:
  explicit Session(std::shared_ptr<Predictor> predictor) : runners_(std::move(predictor)) {}

  // Only for what a predictor allows while another thread runs it.
  Predictor& predictor() const { return runners_.first(); }

  template <class Work>
  auto WithoutGil(const Work& work) {
    LITE_ENSURE(users_ == 0 || generation_ == ForkGeneration(),
                "another thread was using this session when the process forked, so the child "
                "cannot; make a new session");
    generation_ = ForkGeneration();
    ++users_;
    const std::unique_ptr<int, void (*)(int*)> leave(&users_, [](int* users) { --*users; });
    const nb::gil_scoped_release release;
    return work(runners_);
  }

  template <class Work>
  auto Exclusively(const Work& work) {
    std::optional<decltype(work(predictor()))> result;
    WithoutGil(
        [&](Runners& runners) { runners.WithFirst([&](Predictor& p) { result = work(p); }); });
    return std::move(result).value();
  }

  nb::list Run(const std::vector<InputArray>& arrays, const std::vector<Offsets>& lods,
               const std::vector<size_t>& wanted, double timeout_seconds, bool handles_signals,
               const StopFlag* stop) {
    const std::vector<TensorInfo>& infos = predictor().inputs();
    LITE_ENSURE(arrays.size() == infos.size() && lods.size() == infos.size(), "the model has ",
                infos.size(), " inputs");
    std::vector<Tensor> outputs;
    std::optional<nb::python_error> raised;
    const auto run = [&](Predictor& predictor) {
      // The inputs point into these arrays until the next run replaces them all.
      for (size_t i = 0; i < arrays.size(); ++i) {
        try {
          *predictor.GetInput(i) = Borrow(arrays[i], lods[i], infos[i]);
        } catch (const Error& error) {
          throw error.In(StrCat("input \"", infos[i].name, "\""));
        }
      }
      predictor.set_timeout(Duration(timeout_seconds));
      if (handles_signals || stop != nullptr) {
        predictor.Run([&] {
          if (stop != nullptr && stop->is_set) LITE_THROW(kCancelled, "the run was cancelled");
          if (handles_signals) CheckSignals(raised);
        });
      } else {
        predictor.Run();
      }
      outputs.reserve(wanted.size());
      for (const size_t index : wanted) outputs.push_back(predictor.TakeOutput(index));
    };
    try {
      WithoutGil([&](Runners& runners) { runners.WithAny(run); });
    } catch (const Error&) {
      if (raised) throw nb::python_error(*raised);
      throw;
    }
    nb::list results;
    for (const Tensor& output : outputs) {
      const Offsets lod(output.lod().begin(), output.lod().end());
      results.append(nb::make_tuple(ToArray(output), lod));
    }
    return results;
  }

  nb::list Explain() {
    nb::list steps;
    for (const StepReport& step : Exclusively([](Predictor& p) { return p.Explain(); })) {
      nb::dict rejected;
      for (const auto& [kernel, reason] : step.rejected) {
        rejected[Text(kernel->FullName())] = Text(reason);
      }
      const std::string kernel = step.kernel != nullptr ? step.kernel->FullName() : "";
      steps.append(nb::make_tuple(Text(step.name), Text(step.op), Text(kernel), rejected));
    }
    return steps;
  }

 private:
  Runners runners_;
  // The threads that are using the runners, and in which process. The GIL guards both.
  int users_ = 0;
  uint32_t generation_ = 0;
};

// `sample(index, inputs)` gives the arrays and the LoDs of one sample. It is Python's code, so
// Ctrl-C is noticed between samples.
CalibrationSamples SamplesFrom(size_t count, const nb::callable& sample) {
  const auto feed = [&sample](size_t index, Predictor& predictor) {
    const nb::gil_scoped_acquire acquire;
    const nb::object given = sample(index, Describe(predictor.inputs()));
    const auto arrays = nb::cast<std::vector<InputArray>>(given[0]);
    const auto lods = nb::cast<std::vector<Offsets>>(given[1]);
    for (size_t i = 0; i < arrays.size(); ++i) {
      predictor.GetInput(i)->CopyFrom(Borrow(arrays[i], lods.at(i), predictor.inputs().at(i)));
    }
  };
  return {.count = count, .feed = feed};
}

// With no samples, it only narrows the weights. Returns each layer's name and error.
nb::list QuantizeToFile(const Config& config, size_t count, const nb::callable& sample,
                        const std::string& weights, const nb::bytes& out) {
  const std::string path = Path(out);
  QuantizedModel model;
  {
    const nb::gil_scoped_release release;
    if (IsSameFile(path, config.model_file())) {
      LITE_THROW(kIo, "cannot write ", path, ": that would overwrite a source, the model");
    }
    const AtomicFile never_committed(path);  // Fails now, rather than after the long work.
    model = count > 0 ? Quantize(config, SamplesFrom(count, sample))
                      : QuantizedModel{LoadPortableGraph(config), {}};
    if (!weights.empty()) NarrowWeights(model.graph, ParsePrecision(weights));
    SaveOar(model.graph, path);
  }
  nb::list errors;
  for (const auto& [layer, error] : model.errors) errors.append(nb::make_tuple(Text(layer), error));
  return errors;
}

const char* ClassName(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalid:
      return "InvalidError";
    case ErrorCode::kUnsupported:
      return "UnsupportedError";
    case ErrorCode::kIo:
      return "FileError";
    case ErrorCode::kLimit:
      return "LimitError";
    case ErrorCode::kCancelled:
      return "CancelledError";
  }
  return "Error";
}

void Translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("oarlock.errors").attr(ClassName(error.code()));
    PyErr_SetObject(type.ptr(), Text(error.what()).ptr());
  }
}

void BindConfig(const nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def(nb::init<>())
      .def("set_model_file", [](Config& c, const nb::bytes& path) { c.set_model_file(Path(path)); })
      .def("set_param_file", [](Config& c, const nb::bytes& path) { c.set_param_file(Path(path)); })
      .def("set_tuning_file",
           [](Config& c, const nb::bytes& path) { c.set_tuning_file(Path(path)); })
      .def("set_model_buffer",
           [](Config& c, const InputArray& model, const InputArray& params) {
             c.set_model_buffer(Bytes(model), Bytes(params));
           })
      .def("set_edited_onnx",
           [](Config& c, const InputArray& model, const nb::bytes& path) {
             const std::string file = Path(path);
             const nb::gil_scoped_release release;
             c.set_graph(ImportEditedOnnx(Bytes(model), file, c.limits()));
           })
      .def("set_valid_targets",
           [](Config& c, const std::vector<std::string>& names) {
             std::vector<Place> places;
             places.reserve(names.size());
             for (const std::string& name : names) places.push_back({.target = ParseTarget(name)});
             c.set_valid_places(std::move(places));
           })
      .def("set_shape_range",
           [](Config& c, const std::string& input, const Sizes& min, const Sizes& opt,
              const Sizes& max) { c.set_shape_range(input, {.min = min, .opt = opt, .max = max}); })
      .def("set_limits",
           [](Config& c, int64_t file_bytes, int64_t memory_bytes, int64_t nodes, int nesting,
              int rank) { c.set_limits({file_bytes, memory_bytes, nodes, nesting, rank}); })
      .def("limits",
           [](const Config& c) {
             const auto& [file_bytes, memory_bytes, nodes, nesting, rank] = c.limits();
             return Sizes{file_bytes, memory_bytes, nodes, nesting, rank};
           })
      .def("set_load_timeout",
           [](Config& c, double seconds) { c.set_load_timeout(Duration(seconds)); })
      .def("set_threads", &Config::set_threads)
      .def("set_map_files", &Config::set_map_files)
      .def("set_precision",
           [](Config& config, const std::string& name) {
             config.set_precision(ParseArithmetic(name));
           })
      .def("set_isa", &Config::set_isa)
      .def("disable_kernels", &Config::disable_kernels)
      .def("set_skip_padding", &Config::set_skip_padding)
      .def("set_optimize", &Config::set_optimize)
      .def("set_seed", &Config::set_seed);
}

void BindSession(const nb::module_& module) {
  nb::class_<StopFlag>(module, "StopFlag")
      .def(nb::init<>())
      .def_prop_rw(
          "is_set", [](const StopFlag& flag) { return flag.is_set.load(); },
          [](StopFlag& flag, bool value) { flag.is_set = value; });
  nb::class_<Session>(module, "Session")
      .def(nb::new_([](Config config) {
        config.set_fresh_outputs(true);
        const nb::gil_scoped_release release;
        return std::make_unique<Session>(CreatePredictor(config)).release();
      }))
      .def("clone",
           [](Session& s) {
             const auto clone = [](const Runners& runners) { return runners.first().Clone(); };
             return std::make_unique<Session>(s.WithoutGil(clone)).release();
           })
      .def("inputs", [](const Session& s) { return Describe(s.predictor().inputs()); })
      .def("outputs", [](const Session& s) { return Describe(s.predictor().outputs()); })
      .def("inferred_outputs",
           [](Session& s) {
             return Describe(s.Exclusively([](const Predictor& p) { return InferOutputs(p); }));
           })
      .def("run", &Session::Run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("cancel", [](Session& s) { s.WithoutGil([](Runners& runners) { runners.Cancel(); }); })
      .def("shrink_memory",
           [](Session& s) { s.WithoutGil([](Runners& runners) { runners.ShrinkMemory(); }); })
      .def("explain", &Session::Explain)
      .def("padding",
           [](const Session& s) {
             const PaddingReport& padding = s.predictor().padding();
             return nb::make_tuple(Text(padding.text), padding.mask_input);
           })
      .def("workspace_bytes",
           [](Session& s) {
             return s.Exclusively([](const Predictor& p) { return p.workspace_bytes(); });
           })
      .def("output_range", [](Session& s, size_t index) {
        const auto range = s.Exclusively([=](Predictor& p) { return p.GetOutputRange(index); });
        return nb::make_tuple(range.min.Vectorize(), range.opt.Vectorize(), range.max.Vectorize());
      });
}

// Python's side lets one thread in at a time.
// Does a step of a generator without the GIL.
template <class Step>
auto GeneratorStep(Generator& generator, bool handles_signals, const Step& step) {
  std::optional<nb::python_error> raised;
  generator.set_poll([&raised, handles_signals] {
    if (handles_signals) CheckSignals(raised);
  });
  try {
    const nb::gil_scoped_release release;
    return step();
  } catch (const Error&) {
    if (raised) throw nb::python_error(*raised);
    throw;
  }
}

void BindGenerator(const nb::module_& module) {
  nb::class_<GenerateOptions>(module, "GenerateOptions")
      .def(nb::init<>())
      .def_rw("max_new_tokens", &GenerateOptions::max_new_tokens)
      .def_rw("stop_tokens", &GenerateOptions::stop_tokens)
      .def_rw("suppress_tokens", &GenerateOptions::suppress_tokens)
      .def_rw("temperature", &GenerateOptions::temperature)
      .def_rw("top_k", &GenerateOptions::top_k)
      .def_rw("top_p", &GenerateOptions::top_p)
      .def_rw("seed", &GenerateOptions::seed)
      .def_rw("resume", &GenerateOptions::resume);
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<Generator>(module, "Generator")
      .def(nb::init<const Config&>(), without_gil)
      .def("inputs", [](const Generator& g) { return Describe(g.inputs()); })
      .def("start",
           [](Generator& g, const Sizes& prompt, const GenerateOptions& options,
              const std::vector<std::optional<InputArray>>& arrays, bool handles_signals) {
             // Start copies what it needs of these, and the next one replaces them all.
             for (size_t i = 0; i < g.inputs().size(); ++i) {
               const std::optional<InputArray>& array = arrays.at(i);
               *g.GetInputByName(g.inputs()[i].name) =
                   array ? Borrow(*array, {}, g.inputs()[i]) : Tensor();
             }
             GeneratorStep(g, handles_signals, [&] { g.Start(prompt, options); });
           })
      .def("next",
           [](Generator& g, bool handles_signals) {
             return GeneratorStep(g, handles_signals, [&] { return g.Next(); });
           })
      .def("cancel", &Generator::Cancel)
      .def("tokens", &Generator::tokens)
      .def("context_length", &Generator::context_length)
      .def("logits", [](const Generator& g) {
        const DDim dims{std::ssize(g.logits())};
        return ToArray(Tensor::FromBytes(PRECISION(kFloat), dims, std::as_bytes(g.logits())));
      });
}

void Bind(nb::module_& module) {
  // A daemon thread may hold a session at exit, which is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(Translate);
  BindConfig(module);
  BindSession(module);
  BindGenerator(module);
  module.def("quantize", &QuantizeToFile);
  module.def("proto_numbers", [](const InputArray& message, uint32_t field) {
    return NumbersOfField(Bytes(message), field);
  });
  module.def("proto_spans", [](const InputArray& message, uint32_t field) {
    return SpansOfField(Bytes(message), field);
  });
  module.def("usable_cores", [] { return UsableCores(); });
  module.def("version", &Version);
  module.def("load_plugin", [](const nb::bytes& path) { LoadPlugin(Path(path)); });
  module.def("available_targets", [] {
    nb::list names;
    for (const TargetType target : AvailableTargets()) names.append(ToString(target));
    return names;
  });
}

}  // namespace
}  // namespace lite::python

NB_MODULE(_native, module) { lite::python::Bind(module); }  // NOLINT: nanobind's entry point.
