#include "tools/oarlock/inputs.h"

#include <gflags/gflags.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "lite/core/visit_type.h"
#include "lite/platform/standard_path.h"
#include "tools/oarlock/files.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/npy.h"
#include "tools/oarlock/picture.h"
#include "tools/oarlock/text.h"
#include "tools/oarlock/timing.h"

DEFINE_string(lod, "",
              "Sequence offsets: NAME:0,2,5, with levels joined by '/' and inputs by ';'.");
DEFINE_string(input_shape, "", "Shapes of made-up inputs: 1,3,224,224, with inputs joined by ':'.");

namespace lite::cli {
namespace {

Tensor (*proto_reader)(std::string_view) = nullptr;

std::string Declared(const TensorInfo& input) {
  return StrCat("\"", input.name, "\" ", input.precision, input.dims ? StrCat(*input.dims) : "");
}

std::string DeclaredInputs(const Predictor& predictor) {
  std::vector<std::string> inputs;
  for (const TensorInfo& input : predictor.inputs()) inputs.push_back(Declared(input));
  return StrCat("the model takes ", inputs.empty() ? "no input" : Join(inputs, ", "));
}

// A file for each input; empty where none is given. Files without a name fill the gaps in order.
std::vector<std::string> AssignFiles(const Predictor& predictor,
                                     std::span<const std::string> arguments) {
  const std::vector<TensorInfo>& inputs = predictor.inputs();
  std::vector<std::string> paths(inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const auto named = std::ranges::find_if(
        inputs, [&](const TensorInfo& input) { return argument.starts_with(input.name + "="); });
    if (named != inputs.end()) {
      std::string& path = paths[named - inputs.begin()];
      LITE_ENSURE(path.empty(), "input \"", named->name, "\" is given twice");
      path = argument.substr(named->name.size() + 1);
      LITE_ENSURE(!path.empty(), "no file follows ", argument);
      continue;
    }
    std::error_code ignored;
    const size_t equals = argument.find('=');
    LITE_ENSURE(
        equals == std::string::npos || std::filesystem::exists(ToStandardPath(argument), ignored),
        "there is no input \"", argument.substr(0, equals), "\" and no file ", argument, "; ",
        DeclaredInputs(predictor));
    unnamed.push_back(argument);
  }
  for (const std::string& path : unnamed) {
    const auto gap = std::ranges::find(paths, std::string());
    LITE_ENSURE(gap != paths.end(), "there is no input left for ", path, "; ",
                DeclaredInputs(predictor));
    *gap = path;
  }
  return paths;
}

// One for each input, from --lod.
std::vector<LoD> ParseLods(const Predictor& predictor) {
  const std::vector<TensorInfo>& inputs = predictor.inputs();
  std::vector<LoD> lods(inputs.size());
  for (const auto& [name, levels] : ParseNamedValues(FLAGS_lod)) {
    const auto input = name.empty() && inputs.size() == 1
                           ? inputs.begin()
                           : std::ranges::find(inputs, name, &TensorInfo::name);
    LITE_ENSURE(input != inputs.end(), "--lod takes NAME:OFFSETS, and there is no input \"", name,
                "\"; ", DeclaredInputs(predictor));
    LoD& lod = lods[input - inputs.begin()];
    LITE_ENSURE(lod.empty(), "--lod names \"", input->name, "\" twice; join its levels by '/'");
    for (const std::string& level : Split(levels, '/')) {
      const std::vector<int64_t> offsets = ParseSizes(level, "--lod");
      LITE_ENSURE(!offsets.empty(), "--lod has an empty level for \"", input->name, "\"");
      lod.AddLevel().assign(offsets.begin(), offsets.end());
    }
    LITE_ENSURE(!lod.empty(), "--lod has no offsets for \"", input->name, "\"");
  }
  return lods;
}

DDim SampleShape(const TensorInfo& input, const Config& config, const LoD& lod) {
  const auto range = config.shape_ranges().find(input.name);
  const bool bounded = range != config.shape_ranges().end();
  LITE_ENSURE(bounded || input.dims, "input \"", input.name,
              "\" declares no shape; give one with --input_shape");
  DDim dims = bounded ? range->second.opt : UsualDims(input);
  if (!lod.empty() && !dims.empty()) dims[0] = static_cast<int64_t>(lod.back().back());
  if (std::ranges::count(dims, -1) == 0) return dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool batch = axis == 0 || (axis < input.dim_names.size() &&
                                     input.dim_names[axis].find("batch") != std::string::npos);
    const int64_t picture_size = axis == 1 ? 3 : 224;
    if (dims[axis] == -1) dims[axis] = batch ? 1 : dims.rank() == 4 ? picture_size : 64;
  }
  Note(StrCat("taking ", dims, " for ", Declared(input), "; --input_shape sets another shape"));
  return dims;
}

// Reals lie in [0, 1), where roots and scales are defined. Bytes are pixels. Wider integers are 1,
// which serves as a token, an index, a length and a mask.
Tensor SampleTensor(PrecisionType declared, const DDim& dims, const Limits& limits) {
  const PrecisionType precision = declared == PRECISION(kAny) ? PRECISION(kFloat) : declared;
  LITE_SUPPORTS(SizeOf(precision) > 0, "cannot make up an input of ", precision);
  if (dims.production() > limits.max_memory_bytes / static_cast<int64_t>(SizeOf(precision))) {
    LITE_THROW(kLimit, "an input of shape ", dims, " needs more than max_memory_bytes (",
               limits.max_memory_bytes, ")");
  }
  Tensor tensor(precision, dims);
  const bool real = (SetOf(precision) & (kIntegerTypes | SetOf(PRECISION(kBool)))) == 0;
  const bool bytes = precision == PRECISION(kUInt8) || precision == PRECISION(kInt8);
  uint32_t state = 1;
  VisitType<kAllTypes | SetOf(PRECISION(kBF16))>(precision, [&]<class T>() {
    for (T& value : tensor.mutable_values<T>()) {
      state = state * 1664525U + 1013904223U;
      const float unit = static_cast<float>(state >> 8) * 0x1p-24F;
      value = static_cast<T>(real ? unit : bytes ? unit * 128 : 1);
    }
  });
  return tensor;
}

// Cuts each input into sequences of up to 16 rows.
void SetSampleLods(Predictor& predictor) {
  for (size_t i = 0; i < predictor.inputs().size(); ++i) {
    Tensor& input = *predictor.GetInput(i);
    if (input.rank() == 0) continue;
    const auto rows = static_cast<uint64_t>(input.dims()[0]);
    LoD::Level& offsets = input.mutable_lod()->AddLevel();
    while (offsets.back() < rows) offsets.push_back(std::min(offsets.back() + 16, rows));
  }
}

double PrepareAndRun(Predictor& predictor) {
  const Stopwatch stopwatch;
  predictor.Prepare();
  const double milliseconds = stopwatch.Milliseconds();
  predictor.Run();
  return milliseconds;
}

// Neither a .npy file nor a picture holds bfloat16, so float32 stands in for it.
Tensor InDeclaredType(const Tensor& tensor, PrecisionType declared) {
  if (declared != PRECISION(kBF16) || tensor.precision() != PRECISION(kFloat)) return tensor;
  Tensor narrow(declared, tensor.dims());
  std::ranges::transform(tensor.values<float>(), narrow.mutable_data<BFloat16>(),
                         [](float value) { return BFloat16(value); });
  return narrow;
}

void Feed(Predictor& predictor, size_t index, const Tensor& tensor, const LoD& lod) {
  predictor.GetInput(index)->CopyFrom(InDeclaredType(tensor, predictor.inputs()[index].precision));
  predictor.GetInput(index)->set_lod(lod);
}

}  // namespace

Tensor ReadTensor(const std::string& path, const TensorInfo& input) {
  const SharedBytes content = ReadSource(path);
  const std::string_view file = content.text();
  try {
    if (IsNpy(file)) return ParseNpy(file);
    if (IsPicture(file)) return ParsePicture(file, input);
    LITE_ENSURE(path.ends_with(".pb"), "it is not a .npy, .pb, PNG or JPEG file");
    LITE_SUPPORTS(proto_reader != nullptr, "this build reads no .pb files; save it as .npy");
    return proto_reader(file);
  } catch (const Error& error) {
    throw error.In(path);
  }
}

bool RegisterProtoReader(Tensor (*parse)(std::string_view file)) {
  proto_reader = parse;
  return true;
}

void FeedFiles(Predictor& predictor, std::span<const std::string> files) {
  const std::vector<std::string> paths = AssignFiles(predictor, files);
  const std::vector<LoD> lods = ParseLods(predictor);
  for (size_t i = 0; i < paths.size(); ++i) {
    const TensorInfo& input = predictor.inputs()[i];
    const bool is_mask = std::cmp_equal(i, predictor.padding().mask_input);
    if (is_mask && paths[i].empty() && !FLAGS_lod.empty()) continue;
    LITE_ENSURE(!paths[i].empty(), "input \"", input.name, "\" has no file; ",
                DeclaredInputs(predictor));
    Feed(predictor, i, ReadTensor(paths[i], input), lods[i]);
  }
}

double FeedSamples(Predictor& predictor, const Config& config, std::span<const std::string> files) {
  const std::vector<std::string> paths = AssignFiles(predictor, files);
  const std::vector<LoD> lods = ParseLods(predictor);
  std::vector<std::string> shapes = Split(FLAGS_input_shape, ':');
  LITE_ENSURE(shapes.size() <= paths.size(), "--input_shape has ", shapes.size(), " shapes, but ",
              DeclaredInputs(predictor));
  shapes.resize(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    const TensorInfo& input = predictor.inputs()[i];
    if (!paths[i].empty()) {
      Feed(predictor, i, ReadTensor(paths[i], input), lods[i]);
      continue;
    }
    const DDim dims = shapes[i].empty() ? SampleShape(input, config, lods[i])
                                        : DDim(ParseSizes(shapes[i], "--input_shape"));
    Feed(predictor, i, SampleTensor(input.precision, dims, config.limits()), lods[i]);
  }

  // A graph does not say which inputs are sequences: only its operators know that they need a LoD.
  try {
    return PrepareAndRun(predictor);
  } catch (const Error& without_lod) {
    if (!FLAGS_lod.empty()) throw;
    SetSampleLods(predictor);
    try {
      const double milliseconds = PrepareAndRun(predictor);
      Note("taking sequences of up to 16 rows; --lod sets others");
      return milliseconds;
    } catch (const Error&) {
      throw Error(without_lod);
    }
  }
}

std::string DescribeInputs(Predictor& predictor) {
  std::vector<std::string> inputs;
  for (const TensorInfo& input : predictor.inputs()) {
    inputs.push_back(StrCat(input.name, " ", *predictor.GetInput(inputs.size())));
  }
  return Join(inputs, ", ");
}

void CopyInputs(Predictor& from, Predictor& to) {
  for (size_t i = 0; i < from.inputs().size(); ++i) to.GetInput(i)->CopyFrom(*from.GetInput(i));
}

}  // namespace lite::cli
