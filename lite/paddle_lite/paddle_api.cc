// paddle_api.h over liboarlock's public interface.

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <thread>

#include "lite/api/load.h"
#include "lite/api/predictor.h"
#include "lite/core/version.h"
#include "lite/formats/oar/writer.h"
#include "lite/quantize/quantize.h"
// Last, so that TARGET and PRECISION are Paddle-Lite's.
#include "paddle_api.h"

namespace paddle::lite_api {

struct detail::Slot {
  std::shared_ptr<lite::Tensor> tensor;
  bool is_output = false;
};

namespace {

using Element = lite::PrecisionType;
using Slots = std::vector<std::shared_ptr<detail::Slot>>;

// By Paddle-Lite's PrecisionType.
constexpr std::array kElements = {Element::kAny,   Element::kFloat, Element::kInt8, Element::kInt32,
                                  Element::kAny,   Element::kFP16,  Element::kBool, Element::kInt64,
                                  Element::kInt16, Element::kUInt8, Element::kFP64};

Element ElementOf(PrecisionType precision) {
  const auto index = static_cast<size_t>(precision);
  LITE_ENSURE(index < kElements.size(), "there is no PrecisionType ", static_cast<int>(precision));
  return kElements[index];
}

void CheckElementType(const lite::Tensor& tensor, PrecisionType precision, size_t element_bytes) {
  if (precision != PRECISION(kUnk)) {
    LITE_ENSURE(ElementOf(precision) == tensor.precision(), "a tensor of ", tensor, " was used as ",
                ElementOf(precision));
  } else {
    LITE_ENSURE(element_bytes == 0 || element_bytes == lite::SizeOf(tensor.precision()),
                "a tensor of ", tensor, " was used as elements of ", element_bytes, " bytes");
  }
}

// What a predictor was made from.
struct Source {
  lite::Config config;
  std::optional<Element> saved_weights;  // The type that SaveOptimizedModel narrows them to.
};

class Adapter final : public PaddlePredictor {
 public:
  Adapter(std::shared_ptr<lite::Predictor> predictor, std::shared_ptr<const Source> source)
      : predictor_(std::move(predictor)), source_(std::move(source)) {
    for (size_t i = 0; i < predictor_->inputs().size(); ++i) {
      const std::shared_ptr<lite::Tensor> input(predictor_, predictor_->GetInput(i));
      inputs_.push_back(std::make_shared<detail::Slot>(detail::Slot{input, false}));
    }
    for (size_t i = 0; i < predictor_->outputs().size(); ++i) {
      const auto output = std::make_shared<lite::Tensor>();
      output->Resize(predictor_->GetOutput(i)->dims());
      output->set_precision(predictor_->GetOutput(i)->precision());
      outputs_.push_back(std::make_shared<detail::Slot>(detail::Slot{output, true}));
    }
  }

  std::vector<std::string> GetInputNames() override { return predictor_->GetInputNames(); }
  std::vector<std::string> GetOutputNames() override { return predictor_->GetOutputNames(); }

  std::unique_ptr<Tensor> GetInput(int index) override { return At(inputs_, index, "input"); }
  std::unique_ptr<const Tensor> GetOutput(int index) const override {
    return At(outputs_, index, "output");
  }
  std::unique_ptr<Tensor> GetInputByName(const std::string& name) override {
    predictor_->GetInputByName(name);  // Its error lists the names.
    return Named(inputs_, predictor_->inputs(), name);
  }
  std::unique_ptr<const Tensor> GetOutputByName(const std::string& name) const override {
    predictor_->GetOutputByName(name);
    return Named(outputs_, predictor_->outputs(), name);
  }
  std::unique_ptr<const Tensor> GetTensor(const std::string& name) const override {
    return Find(name);
  }
  std::unique_ptr<Tensor> GetMutableTensor(const std::string& name) override { return Find(name); }

  std::vector<std::string> GetParamNames() override {
    std::vector<std::string> names;
    for (const lite::Value& value : predictor_->graph().values()) {
      if (value.constant != nullptr && !value.name.empty()) names.push_back(value.name);
    }
    return names;
  }

  // Programs write to an output, keep its address from run to run, and feed it back. None of that
  // is safe in the predictor's working memory, so each output is copied to memory of its own.
  void Run() override {
    predictor_->Run();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i]->tensor->CopyFrom(*predictor_->GetOutput(i));
    }
  }

  bool TryShrinkMemory() override {
    predictor_->ShrinkMemory();
    return true;
  }

  std::shared_ptr<PaddlePredictor> Clone() override {
    return std::make_shared<Adapter>(predictor_->Clone(), source_);
  }
  std::shared_ptr<PaddlePredictor> Clone(const std::vector<std::string>& /*names*/) override {
    return Clone();
  }

  void SaveOptimizedModel([[maybe_unused]] const std::string& path, LiteModelType type,
                          bool /*record_info*/) override {
    LITE_SUPPORTS(type == LiteModelType::kNaiveBuffer,
                  "SaveOptimizedModel writes no protobuf: give it LiteModelType::kNaiveBuffer");
#ifdef OARLOCK_TAILORED
    LITE_THROW(kUnsupported, "a tailored runtime writes no models: use the full one");
#else
    lite::Graph graph = lite::LoadPortableGraph(source_->config);
    if (source_->saved_weights) lite::NarrowWeights(graph, *source_->saved_weights);
    lite::SaveOar(graph, path + ".nb");
#endif
  }

  std::string GetVersion() const override { return lite::StrCat("Oarlock ", lite::Version()); }

 private:
  static std::unique_ptr<Tensor> At(const Slots& slots, int index, const char* side) {
    LITE_ENSURE(index >= 0 && index < std::ssize(slots), "there is no ", side, " ", index,
                ": the model has ", slots.size());
    return std::make_unique<Tensor>(slots[index]);
  }

  static std::unique_ptr<Tensor> Named(const Slots& slots,
                                       const std::vector<lite::TensorInfo>& infos,
                                       const std::string& name) {
    const auto found = std::ranges::find(infos, name, &lite::TensorInfo::name);
    return found == infos.end() ? nullptr : std::make_unique<Tensor>(slots[found - infos.begin()]);
  }

  std::unique_ptr<Tensor> Find(const std::string& name) const {
    if (auto input = Named(inputs_, predictor_->inputs(), name)) return input;
    if (auto output = Named(outputs_, predictor_->outputs(), name)) return output;
    LITE_SUPPORTS(std::ranges::count(predictor_->graph().values(), name, &lite::Value::name) == 0,
                  "\"", name, "\" is not an input or output; export the model with it as one");
    return nullptr;
  }

  std::shared_ptr<lite::Predictor> predictor_;
  std::shared_ptr<const Source> source_;
  Slots inputs_;
  Slots outputs_;
};

// The model that a folder stands for: its model.nb, or else the Paddle model in it.
std::string ModelIn(const std::string& folder) {
  const std::string file = folder + "/model.nb";
  std::error_code ignored;
  return std::filesystem::exists(std::u8string(file.begin(), file.end()), ignored) ? file : folder;
}

Source SourceOf(const ConfigBase& from, const std::string& path, bool half) {
  Source source;
  if (from.is_model_from_memory()) {
    // A copy of the config shares its buffer, and keeps it alive.
    const auto owner = std::make_shared<ConfigBase>(from);
    const CxxModelBuffer& buffer = owner->get_model_buffer();
    source.config.set_model_view({std::as_bytes(std::span(buffer.get_program())), owner},
                                 {std::as_bytes(std::span(buffer.get_params())), owner});
  } else {
    LITE_ENSURE(!path.empty(), "the config names no model: give it a file, a folder or a buffer");
    source.config.set_model_file(path);
  }
  const int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  source.config.set_threads(
      std::clamp(std::max(from.threads(), from.x86_math_num_threads()), 1, cores));
  if (half) source.config.set_precision(lite::Arithmetic::kHalf);
  return source;
}

std::shared_ptr<PaddlePredictor> Create(const Source& source) {
  return std::make_shared<Adapter>(lite::CreatePredictor(source.config),
                                   std::make_shared<Source>(source));
}

}  // namespace

size_t PrecisionTypeLength(PrecisionType precision) { return lite::SizeOf(ElementOf(precision)); }

const CxxModelBuffer& ConfigBase::get_model_buffer() const {
  static const CxxModelBuffer none;
  return buffer_ != nullptr ? *buffer_ : none;
}

template <>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const CxxConfig& config) {
  const bool half = std::ranges::any_of(config.valid_places(), [](const Place& place) {
    return place.precision == PRECISION(kFP16) &&
           (place.target == TARGET(kARM) || place.target == TARGET(kX86));
  });
  Source source = SourceOf(
      config, config.model_file().empty() ? config.model_dir() : config.model_file(), half);
  if (!config.is_model_from_memory()) source.config.set_param_file(config.param_file());
  if (config.quant_model()) {
    source.saved_weights =
        config.quant_type() == QuantType::QUANT_INT8 ? Element::kInt8 : Element::kFP16;
  }
  return Create(source);
}

template <>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const MobileConfig& config) {
  std::string path = config.lite_model_file();
  if (path.empty() && !config.model_dir().empty()) path = ModelIn(config.model_dir());
  return Create(SourceOf(config, path, config.precision_mode() == LITE_PRECISION_LOW));
}

void Tensor::Resize(const shape_t& shape) { slot_->tensor->Resize(shape); }
shape_t Tensor::shape() const { return slot_->tensor->dims().Vectorize(); }
void Tensor::SetLoD(const lod_t& lod) { slot_->tensor->set_lod(lod); }
lod_t Tensor::lod() const { return slot_->tensor->lod(); }
bool Tensor::IsInitialized() const { return slot_->tensor->IsInitialized(); }

void Tensor::SetPrecision(PrecisionType precision) {
  slot_->tensor->set_precision(ElementOf(precision));
}

PrecisionType Tensor::precision() const {
  const auto found = std::ranges::find(kElements, slot_->tensor->precision());
  return found == kElements.end() ? PRECISION(kUnk)
                                  : static_cast<PrecisionType>(found - kElements.begin());
}

const void* Tensor::Read(PrecisionType precision, size_t element_bytes) const {
  const lite::Tensor& tensor = *slot_->tensor;
  if (tensor.precision() == Element::kAny || !tensor.has_data()) return nullptr;
  CheckElementType(tensor, precision, element_bytes);
  return tensor.raw_data();
}

void* Tensor::Write(PrecisionType precision, size_t element_bytes) const {
  lite::Tensor& tensor = *slot_->tensor;
  const bool holds_result = slot_->is_output && tensor.IsInitialized();
  if (precision != PRECISION(kUnk) && !holds_result) tensor.set_precision(ElementOf(precision));
  CheckElementType(tensor, precision, element_bytes);
  return tensor.mutable_raw_data();
}

void Tensor::Copy(void* to, const void* from) const {
  const lite::Tensor& tensor = *slot_->tensor;
  LITE_ENSURE(tensor.precision() != Element::kAny && tensor.has_data(),
              "the tensor has no data: fill an input, or Run for an output");
  if (tensor.bytes() == 0) return;
  LITE_ENSURE(to != nullptr && from != nullptr, "the memory to copy is null");
  std::memmove(to, from, tensor.memory_size());
}

void Tensor::ShareExternalMemory(void* memory, size_t bytes, TargetType target) {
  LITE_SUPPORTS(target == TARGET(kHost) || target == TARGET(kX86) || target == TARGET(kARM),
                "only the CPU's memory can be shared, not that of ", TargetToStr(target));
  LITE_ENSURE(memory != nullptr || bytes == 0, "the memory to share is null");
  slot_->tensor->ShareExternalMemory(memory, bytes);
}

}  // namespace paddle::lite_api
