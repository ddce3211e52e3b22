// oarlock.h over the C++ interface. It uses only what liboarlock exports, since a tailored runtime
// has this file in an archive beside the library.

#include "lite/platform/export.h"

LITE_EXPORT_BEGIN
#include "lite/api/c/oarlock.h"
LITE_EXPORT_END

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <string_view>

#include "lite/api/generator.h"
#include "lite/api/plugin.h"
#include "lite/api/predictor.h"
#include "lite/core/version.h"

struct OarlockConfig : lite::Config {};
struct OarlockPredictor {
  std::shared_ptr<lite::Predictor> shared;
};
struct OarlockGenerator : lite::Generator {
  using Generator::Generator;
};

namespace lite::c {
namespace {

static_assert(OARLOCK_CANCELLED == static_cast<int>(ErrorCode::kCancelled) + 1);
static_assert(OARLOCK_UINT4 == static_cast<int>(PRECISION(kUInt4)));

#ifdef OARLOCK_WITHOUT_GENERATOR
constexpr bool kHasGenerator = false;
#else
constexpr bool kHasGenerator = true;
#endif

// Of a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 4096> last_error;

[[gnu::noinline]] OarlockStatus Fail(OarlockStatus status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

[[gnu::noinline]] OarlockStatus Guard(FunctionRef<void()> body) {
  try {
    body();
    return OARLOCK_OK;
  } catch (const Error& error) {
    return Fail(static_cast<int>(error.code()) + 1, error.what());
  } catch (const std::exception&) {  // The library has turned every other cause into an Error.
    return Fail(OARLOCK_LIMIT, "out of memory");
  }
}

template <class Body>
OarlockStatus GuardGenerator([[maybe_unused]] Body body) {
  if constexpr (kHasGenerator) {
    return Guard(body);
  } else {
    return Fail(OARLOCK_UNSUPPORTED, "this runtime has no generator: tailor it to a decoder");
  }
}

[[noreturn, gnu::noinline]] void Refuse(const char* what, const char* why) {
  LITE_THROW(kInvalid, what, why);
}

[[gnu::noinline]] void CheckNotNull(const void* pointer, const char* name) {
  if (pointer == nullptr) Refuse(name, " is null");
}

template <class T>
T& Given(T* pointer, const char* name) {
  CheckNotNull(static_cast<const void*>(pointer), name);
  return *pointer;
}

template <class T>
std::span<const T> ListOf(const T* items, size_t count, const char* name) {
  if (count != 0) CheckNotNull(items, name);
  return {items, count};
}

std::span<const std::byte> BytesAt(const void* data, size_t count, const char* name) {
  return ListOf(static_cast<const std::byte*>(data), count, name);
}

[[gnu::noinline]] Predictor& Unwrap(const OarlockPredictor* predictor) {
  return *Given(predictor, "predictor").shared;
}
Tensor& Unwrap(OarlockTensor* tensor) { return Given(reinterpret_cast<Tensor*>(tensor), "tensor"); }
const Tensor& Unwrap(const OarlockTensor* tensor) {
  return Given(reinterpret_cast<const Tensor*>(tensor), "tensor");
}

[[gnu::noinline]] std::chrono::milliseconds Timeout(int64_t milliseconds) {
  if (milliseconds < 0) Refuse("the timeout", " is negative");
  constexpr int64_t kLongest = int64_t{1} << 40;  // 35 years, which still fit as nanoseconds.
  return std::chrono::milliseconds(std::min(milliseconds, kLongest));
}

void AddValidTarget(Config& config, std::string_view name) {
  for (const std::string& plugin : config.plugins()) LoadPlugin(plugin);  // They may bring targets.
  std::vector<Place> places = config.valid_places();
  places.push_back({ParseTarget(name)});
  config.set_valid_places(std::move(places));
}

void SetText(Config& config, std::string_view option, std::string text) {
  if (option == "model_file") return config.set_model_file(std::move(text));
  if (option == "param_file") return config.set_param_file(std::move(text));
  if (option == "precision") return config.set_precision(ParseArithmetic(text));
  if (option == "isa") return config.set_isa(std::move(text));
  if (option == "tuning_file") return config.set_tuning_file(std::move(text));
  if (option == "plugin") return config.add_plugin(std::move(text));
  if (option == "disable_kernels") return config.disable_kernels(std::move(text));
  if (option == "valid_target") return AddValidTarget(config, text);
  LITE_THROW(kInvalid, "no option named \"", option, "\" takes text");
}

void SetNumber(Config& config, std::string_view option, int64_t number) {
  if (option == "seed") return config.set_seed(number);
  LITE_ENSURE(number >= 0, option, " is negative");
  const auto narrow = static_cast<int>(std::min<int64_t>(number, std::numeric_limits<int>::max()));
  if (option == "threads") return config.set_threads(narrow);
  if (option == "load_timeout_ms") return config.set_load_timeout(Timeout(number));
  if (option == "skip_padding") return config.set_skip_padding(number != 0);
  if (option == "optimize") return config.set_optimize(number != 0);
  if (option == "map_files") return config.set_map_files(number != 0);
  Limits limits = config.limits();
  if (option == "max_file_bytes") {
    limits.max_file_bytes = number;
  } else if (option == "max_memory_bytes") {
    limits.max_memory_bytes = number;
  } else if (option == "max_nodes") {
    limits.max_nodes = number;
  } else if (option == "max_nesting") {
    limits.max_nesting = narrow;
  } else if (option == "max_rank") {
    limits.max_rank = narrow;
  } else {
    LITE_THROW(kInvalid, "no option named \"", option, "\" takes a number");
  }
  config.set_limits(limits);
}

[[gnu::noinline]] void Describe(const TensorInfo& from, OarlockTensorInfo* to) {
  if (to == nullptr) return;
  *to = {from.name.c_str(), static_cast<OarlockType>(from.precision),
         from.dims ? from.dims->rank() : -1, from.dims ? from.dims->data() : nullptr};
}

[[maybe_unused]] GenerateOptions Convert(const OarlockGenerateOptions& from) {
  const auto tokens = [](const int64_t* items, size_t count, const char* name) {
    const std::span<const int64_t> list = ListOf(items, count, name);
    return std::vector<int64_t>(list.begin(), list.end());
  };
  GenerateOptions to;
  if (from.max_new_tokens != 0) to.max_new_tokens = from.max_new_tokens;
  if (from.stop_tokens != nullptr || from.stop_token_count != 0) {
    to.stop_tokens = tokens(from.stop_tokens, from.stop_token_count, "stop_tokens");
  }
  to.suppress_tokens = tokens(from.suppress_tokens, from.suppress_token_count, "suppress_tokens");
  to.temperature = from.temperature;
  to.top_k = from.top_k;
  if (from.top_p != 0) to.top_p = from.top_p;
  if (from.has_seed != 0) to.seed = from.seed;
  to.resume = from.resume != 0;
  return to;
}

}  // namespace

// With C linkage, these are the functions that oarlock.h declares outside any namespace.
LITE_EXPORT_BEGIN
extern "C" {

const char* oarlock_version() { return Version().data(); }  // NOLINT(*-stringview-*): a literal.

const char* oarlock_last_error() { return last_error.data(); }

OarlockStatus oarlock_config_create(OarlockConfig** config) {
  return Guard([=] {
    Given(config, "config") = nullptr;
    *config = new OarlockConfig;
  });
}

void oarlock_config_destroy(OarlockConfig* config) { delete config; }

OarlockStatus oarlock_config_set_text(OarlockConfig* config, const char* option, const char* text) {
  return Guard(
      [=] { SetText(Given(config, "config"), &Given(option, "option"), &Given(text, "text")); });
}

OarlockStatus oarlock_config_set_number(OarlockConfig* config, const char* option, int64_t number) {
  return Guard([=] { SetNumber(Given(config, "config"), &Given(option, "option"), number); });
}

OarlockStatus oarlock_config_set_model_buffer(OarlockConfig* config, const void* model,
                                              size_t model_bytes, const void* params,
                                              size_t params_bytes) {
  return Guard([=] {
    Given(config, "config")
        .set_model_buffer(BytesAt(model, model_bytes, "model"),
                          BytesAt(params, params_bytes, "params"));
  });
}

OarlockStatus oarlock_config_set_shape_range(OarlockConfig* config, const char* input,
                                             const int64_t* min, const int64_t* opt,
                                             const int64_t* max, size_t rank) {
  return Guard([=] {
    const ShapeRange range{ListOf(min, rank, "min"), ListOf(opt, rank, "opt"),
                           ListOf(max, rank, "max")};
    Given(config, "config").set_shape_range(&Given(input, "input"), range);
  });
}

OarlockStatus oarlock_predictor_create(const OarlockConfig* config, OarlockPredictor** predictor) {
  return Guard([=] {
    Given(predictor, "predictor") = nullptr;
    *predictor = new OarlockPredictor{CreatePredictor(Given(config, "config"))};
  });
}

OarlockStatus oarlock_predictor_clone(const OarlockPredictor* predictor, OarlockPredictor** clone) {
  return Guard([=] {
    Given(clone, "clone") = nullptr;
    *clone = new OarlockPredictor{Unwrap(predictor).Clone()};
  });
}

void oarlock_predictor_destroy(OarlockPredictor* predictor) { delete predictor; }

OarlockStatus oarlock_predictor_count(const OarlockPredictor* predictor, size_t* inputs,
                                      size_t* outputs) {
  return Guard([=] {
    const Predictor& model = Unwrap(predictor);
    if (inputs != nullptr) *inputs = model.inputs().size();
    if (outputs != nullptr) *outputs = model.outputs().size();
  });
}

OarlockStatus oarlock_predictor_input(OarlockPredictor* predictor, size_t index,
                                      OarlockTensor** tensor, OarlockTensorInfo* info) {
  return Guard([=] {
    Predictor& model = Unwrap(predictor);
    Tensor* input = model.GetInput(index);
    if (tensor != nullptr) *tensor = reinterpret_cast<OarlockTensor*>(input);
    Describe(model.inputs()[index], info);
  });
}

OarlockStatus oarlock_predictor_output(const OarlockPredictor* predictor, size_t index,
                                       const OarlockTensor** tensor, OarlockTensorInfo* info) {
  return Guard([=] {
    const Predictor& model = Unwrap(predictor);
    const Tensor* output = model.GetOutput(index);
    if (tensor != nullptr) *tensor = reinterpret_cast<const OarlockTensor*>(output);
    Describe(model.outputs()[index], info);
  });
}

OarlockStatus oarlock_predictor_run(OarlockPredictor* predictor, int64_t timeout_ms) {
  return Guard([=] {
    Predictor& model = Unwrap(predictor);
    model.set_timeout(Timeout(timeout_ms));
    model.Run();
  });
}

OarlockStatus oarlock_predictor_cancel(OarlockPredictor* predictor) {
  return Guard([=] { Unwrap(predictor).Cancel(); });
}

OarlockStatus oarlock_tensor_set(OarlockTensor* tensor, OarlockType type, const int64_t* dims,
                                 size_t rank, const void* data, size_t bytes) {
  return Guard([=] {
    if (type <= OARLOCK_ANY_TYPE || type > OARLOCK_UINT4) Refuse("type", " is no element type");
    Tensor given;
    given.set_precision(static_cast<PrecisionType>(type));
    given.Resize(ListOf(dims, rank, "dims"));
    LITE_ENSURE(static_cast<uint64_t>(given.bytes()) == bytes, "a tensor of ", given, " needs ",
                given.bytes(), " bytes, but has ", bytes);
    given.ShareExternalMemory(BytesAt(data, bytes, "data").data(), bytes);
    Unwrap(tensor).CopyFrom(given);
  });
}

OarlockStatus oarlock_tensor_get(const OarlockTensor* tensor, OarlockTensorView* view) {
  return Guard([=] {
    const Tensor& from = Unwrap(tensor);
    if (from.precision() == PRECISION(kAny)) Refuse("tensor", " has no data");
    Given(view, "view") = {static_cast<OarlockType>(from.precision()),
                           from.rank(),
                           from.dims().data(),
                           from.raw_data(),
                           from.memory_size(),
                           from.lod().size()};
  });
}

OarlockStatus oarlock_tensor_add_lod(OarlockTensor* tensor, const uint64_t* offsets, size_t count) {
  return Guard([=] {
    if (count == 0) Refuse("a level of a LoD", " needs at least the offset 0");
    CheckNotNull(offsets, "offsets");
    LoD::Level level(offsets, offsets + count);
    Unwrap(tensor).mutable_lod()->AddLevel().swap(level);
  });
}

OarlockStatus oarlock_tensor_get_lod(const OarlockTensor* tensor, size_t level,
                                     const uint64_t** offsets, size_t* count) {
  return Guard([=] {
    const LoD& lod = Unwrap(tensor).lod();
    if (level >= lod.size()) Refuse("tensor", " has no such level in its LoD");
    Given(offsets, "offsets") = lod[level].data();
    Given(count, "count") = lod[level].size();
  });
}

OarlockStatus oarlock_generator_create(const OarlockConfig* config, OarlockGenerator** generator) {
  if (generator != nullptr) *generator = nullptr;
  return GuardGenerator([=] {
    CheckNotNull(static_cast<void*>(generator), "generator");
    *generator = new OarlockGenerator(Given(config, "config"));
  });
}

void oarlock_generator_destroy([[maybe_unused]] OarlockGenerator* generator) {
  if constexpr (kHasGenerator) delete generator;
}

OarlockStatus oarlock_generator_input(OarlockGenerator* generator, const char* name,
                                      OarlockTensor** tensor) {
  return GuardGenerator([=] {
    Tensor* input = Given(generator, "generator").GetInputByName(&Given(name, "name"));
    Given(tensor, "tensor") = reinterpret_cast<OarlockTensor*>(input);
  });
}

OarlockStatus oarlock_generator_start(OarlockGenerator* generator, const int64_t* prompt,
                                      size_t count, const OarlockGenerateOptions* options) {
  return GuardGenerator([=] {
    Given(generator, "generator")
        .Start(ListOf(prompt, count, "prompt"),
               options != nullptr ? Convert(*options) : GenerateOptions());
  });
}

OarlockStatus oarlock_generator_next(OarlockGenerator* generator, int64_t* token) {
  if (token != nullptr) *token = -1;
  return GuardGenerator([=] {
    CheckNotNull(token, "token");
    *token = Given(generator, "generator").Next().value_or(-1);
  });
}

OarlockStatus oarlock_generator_cancel(OarlockGenerator* generator) {
  return GuardGenerator([=] { Given(generator, "generator").Cancel(); });
}

}  // extern "C"
LITE_EXPORT_END
}  // namespace lite::c
