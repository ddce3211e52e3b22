#include "lite/api/generator.h"

#include <algorithm>
#include <string>
#include <utility>

#include "lite/api/guard.h"
#include "lite/api/load.h"
#include "lite/generate/decoder.h"
#include "lite/generate/model_folder.h"
#include "lite/generate/sampler.h"

namespace lite {
namespace {

using generate::Decoder;

// The caches start with room for at most this many new tokens, and grow when they need more.
constexpr int64_t kFirstRoom = 256;
constexpr int kMostThreads = 1024;

constexpr const char* kEncoderTokens = "input_ids";
constexpr const char* kEncoderMask = "attention_mask";
// The decoder's names for the encoder's result and for its mask.
constexpr const char* kEncoded = "encoder_hidden_states";
constexpr const char* kEncodedMask = "encoder_attention_mask";

Config ForFile(Config config, const std::string& path) {
  if (!path.empty()) config.set_model_file(path);
  return config;
}

int ThreadsOf(const Config& config) {
  LITE_ENSURE(config.threads() >= 1 && config.threads() <= kMostThreads, "threads is ",
              config.threads(), ", but must be from 1 to ", kMostThreads);
  return config.threads();
}

bool Has(const std::vector<TensorInfo>& tensors, std::string_view name) {
  return std::ranges::count(tensors, name, &TensorInfo::name) != 0;
}

Tensor RowOf(const std::vector<int64_t>& values, PrecisionType type) {
  const DDim dims{1, std::ssize(values)};
  if (type != PRECISION(kInt32)) return Tensor::From(dims, values);
  std::vector<int32_t> narrow;
  narrow.reserve(values.size());
  for (const int64_t value : values) narrow.push_back(static_cast<int32_t>(value));
  return Tensor::From(dims, narrow);
}

void CheckLength(const char* what, int64_t length, int64_t most) {
  if (most != 0 && length > most) {
    LITE_THROW(kLimit, what, " is too long: it has ", length, " tokens, but the model can read ",
               most);
  }
}

// What stays the same for a whole text.
struct Conditions {
  std::vector<Tensor> inputs;  // For each of the generator's.
  int64_t first_token = 0;
};

}  // namespace

struct Generator::Impl {
  explicit Impl(const Config& config)
      : folder(config.model_file(), config.limits()),
        environment(ThreadsOf(config), config.limits(), config.seed().value_or(0)) {
    Graph graph = LoadPortableGraph(ForFile(config, folder.decoder));
    std::optional<Graph> first;
    if (!folder.first_decoder.empty())
      first = LoadPortableGraph(ForFile(config, folder.first_decoder));
    generate::DecoderGraphs graphs =
        generate::PrepareDecoder(std::move(graph), std::move(first), config);
    graphs.step.traced_with_one_token |= folder.decoder_has_twin;
    vocabulary_size = graphs.step.vocabulary_size;
    context_length =
        graphs.step.context_length != 0 ? graphs.step.context_length : folder.context_length;
    const KernelSelection kernels = KernelSelectionOf(config);
    decoder = std::make_unique<Decoder>(std::move(graphs.step), kernels, environment);
    if (graphs.cross)
      cross = std::make_unique<Decoder>(std::move(*graphs.cross), kernels, environment);
    if (!folder.encoder.empty())
      encoder = std::make_unique<Predictor>(ForFile(config, folder.encoder));
    ListInputs();
  }

  // The caller gives what no part of the model makes.
  void ListInputs() {
    if (encoder != nullptr) inputs = encoder->inputs();
    for (const Decoder* part : {cross.get(), decoder.get()}) {
      if (part == nullptr) continue;
      for (const TensorInfo& info : part->GivenInputs()) {
        const bool made =
            (cross != nullptr && Has(cross->outputs(), info.name)) ||
            (encoder != nullptr && (info.name == kEncoded || info.name == kEncodedMask));
        if (!made && !Has(inputs, info.name)) inputs.push_back(info);
      }
    }
    given.resize(inputs.size());
  }

  bool IsSet(std::string_view name) const {
    return given[IndexOf(inputs, name, "input")].precision() != PRECISION(kAny);
  }
  bool EncoderTakesPrompt() const {
    return encoder != nullptr && Has(encoder->inputs(), kEncoderTokens) && !IsSet(kEncoderTokens);
  }

  void CheckTokens(std::span<const int64_t> list, const char* what) const {
    for (const int64_t token : list) {
      const int64_t end = vocabulary_size != 0 ? vocabulary_size : INT32_MAX;
      LITE_ENSURE(token >= 0 && token < end, what, " holds token ", token,
                  ", which is out of range: the model's vocabulary goes from 0 to ", end - 1);
    }
  }

  // A copy, so that the caller may fill the input for the next text while this one is made.
  Tensor Given(const TensorInfo& info) const {
    const Tensor& tensor = given[IndexOf(inputs, info.name, "input")];
    LITE_ENSURE(IsSet(info.name) && tensor.has_data(), "input \"", info.name,
                "\" has not been set; besides tokens, this model needs ", NamesOf(inputs));
    return tensor.Clone();
  }

  void Give(const std::string& name, const Tensor& tensor) const {
    if (cross != nullptr) cross->Give(name, tensor);
    decoder->Give(name, tensor);
  }

  // The inputs for a new text, with the tokens and the mask that an encoder of text lacks.
  std::vector<Tensor> InputsFor(const std::vector<int64_t>& prompt) const {
    const bool has_tokens = encoder != nullptr && Has(encoder->inputs(), kEncoderTokens);
    const int64_t count = EncoderTakesPrompt() ? std::ssize(prompt)
                          : has_tokens ? given[IndexOf(inputs, kEncoderTokens, "input")].numel()
                                       : 0;
    CheckLength(
        "the encoder's text", count,
        folder.encoder_context_length != 0 ? folder.encoder_context_length : context_length);
    std::vector<Tensor> tensors;
    for (const TensorInfo& info : inputs) {
      if (has_tokens && info.name == kEncoderTokens && !IsSet(info.name)) {
        tensors.push_back(RowOf(prompt, info.precision));
      } else if (has_tokens && info.name == kEncoderMask && !IsSet(info.name)) {
        tensors.push_back(RowOf(std::vector<int64_t>(count, 1), info.precision));
      } else {
        tensors.push_back(Given(info));
      }
    }
    return tensors;
  }

  void Encode(const std::vector<Tensor>& tensors) const {
    const std::vector<TensorInfo>& infos = encoder->inputs();
    const bool has_tokens = Has(infos, kEncoderTokens);
    for (size_t i = 0; i < infos.size(); ++i) *encoder->GetInput(i) = tensors[i];
#ifndef OARLOCK_TAILOR_HEADER
    encoder->Run(calls_poll);
#else
    encoder->Run();
#endif
    const Tensor& encoded = *encoder->GetOutput(0);
    LITE_ENSURE(encoded.rank() == 3 && encoded.dims()[0] == 1, "the encoder gives ", encoded,
                ", but a generator takes one sequence at a time");
    Give(kEncoded, encoded);
    Give(kEncodedMask, has_tokens && Has(infos, kEncoderMask)
                           ? *encoder->GetInputByName(kEncoderMask)
                           : RowOf(std::vector<int64_t>(encoded.dims()[1], 1), PRECISION(kInt64)));
  }

  // Feeds the decoder all that stays the same for a whole text.
  void Condition(const Conditions& next) const {
    for (size_t i = encoder != nullptr ? encoder->inputs().size() : 0; i < inputs.size(); ++i) {
      Give(inputs[i].name, next.inputs[i]);
    }
    if (encoder != nullptr) Encode(next.inputs);
    if (cross == nullptr) return;
    cross->Read({&next.first_token, 1});
    for (size_t i = 0; i < cross->outputs().size(); ++i) {
      decoder->Give(cross->outputs()[i].name, cross->output(i));
    }
  }

  void StartRun() {
    environment.StartRun({});
    environment.pool.interrupt().set_poll(&calls_poll);
  }

  void Start(const std::vector<int64_t>& prompt, const GenerateOptions& options) {
    const bool resumes = options.resume && !tokens.empty();
    const int64_t most = options.max_new_tokens.value_or(INT64_MAX);
    LITE_ENSURE(most >= 0, "max_new_tokens is ", most, ", but may not be negative");
    LITE_ENSURE(resumes || !prompt.empty(), "the prompt is empty; it needs at least one token");
    CheckTokens(prompt, "the prompt");
    CheckTokens(options.suppress_tokens, "suppress_tokens");
    if (options.stop_tokens) CheckTokens(*options.stop_tokens, "stop_tokens");
    generate::Sampler next_sampler(options);
    std::vector<int64_t> text = resumes ? tokens : std::vector<int64_t>();
    if (!resumes && EncoderTakesPrompt()) {
      LITE_ENSURE(folder.start_token,
                  "no config.json names decoder_start_token_id; set the input "
                  "\"input_ids\", and give the decoder's first token as the prompt");
      text.push_back(folder.start_token.value_or(0));
      CheckTokens(text, "decoder_start_token_id");
    } else {
      text.insert(text.end(), prompt.begin(), prompt.end());
    }
    CheckLength("the context", std::ssize(text), context_length);

    StartRun();
    decoder->Reserve(std::ssize(text) + std::min(most, kFirstRoom));
    if (!resumes) {
      Conditions next{InputsFor(prompt), text[0]};
      conditioned = false;
      Condition(next);
      // Nothing fails from here on, so only now does the text under way end.
      conditions = std::move(next);
      conditioned = true;
      decoder->Restart();
    }
    logits = {};
    tokens = std::move(text);
    sampler = std::move(next_sampler);
    stop_tokens = options.stop_tokens.value_or(folder.stop_tokens);
    left = most;
  }

  // Has the decoder read the tokens that it has not yet, and keeps the last one's logits.
  void CatchUp() {
    CheckLength("the context", std::ssize(tokens), context_length);
    StartRun();
    logits = {};
    if (!conditioned) Condition(conditions);
    conditioned = true;
    decoder->CatchUp(tokens);
    const Tensor* all = &decoder->output(0);
    LITE_ENSURE(all->rank() > 0 && all->numel() > 0, "the model's logits are ", *all);
    if (all->precision() != PRECISION(kFloat)) all = &(widened = AsFloat32(*all));
    vocabulary_size = all->dims().back();
    logits = all->values<float>().last(static_cast<size_t>(vocabulary_size));
  }

  std::optional<int64_t> Next() {
    if (left == 0) return std::nullopt;
    CatchUp();
    const int64_t token = sampler.Pick(logits);
    tokens.push_back(token);
    left = std::ranges::count(stop_tokens, token) != 0 ? 0 : left - 1;
    return token;
  }

  std::function<void()> poll = [] {};
  const FunctionRef<void()> calls_poll{poll};
  generate::ModelFolder folder;
  Environment environment;
  std::unique_ptr<Predictor> encoder;
  std::unique_ptr<Decoder> cross;
  std::unique_ptr<Decoder> decoder;
  int64_t vocabulary_size = 0;
  int64_t context_length = 0;
  std::vector<TensorInfo> inputs;
  std::vector<Tensor> given;  // For each of the inputs.

  Conditions conditions;
  bool conditioned = false;  // False where a Start that failed has overwritten what they gave.
  std::vector<int64_t> tokens;
  std::vector<int64_t> stop_tokens;
  int64_t left = 0;  // How many more tokens may be made.
  generate::Sampler sampler;
  std::span<const float> logits;
  Tensor widened;  // The logits, if the model gives another type.
};

Generator::Generator(const Config& config)
    : impl_(Guarded([&] { return std::make_unique<Impl>(config); })) {}

Generator::~Generator() = default;

const std::vector<TensorInfo>& Generator::inputs() const { return impl_->inputs; }

Tensor* Generator::GetInputByName(std::string_view name) {
  return &impl_->given[IndexOf(impl_->inputs, name, "input")];
}

void Generator::Start(std::span<const int64_t> prompt, const GenerateOptions& options) {
  // A copy, since the prompt may lie in tokens().
  Guarded([&] { impl_->Start({prompt.begin(), prompt.end()}, options); });
}

std::optional<int64_t> Generator::Next() {
  return Guarded([&] { return impl_->Next(); });
}

std::vector<int64_t> Generator::Generate(std::span<const int64_t> prompt,
                                         const GenerateOptions& options,
                                         const std::function<bool(int64_t)>& on_token) {
  Start(prompt, options);
  std::vector<int64_t> made;
  while (const std::optional<int64_t> token = Next()) {
    made.push_back(*token);
    if (on_token && !on_token(*token)) break;
  }
  return made;
}

const std::vector<int64_t>& Generator::tokens() const { return impl_->tokens; }
std::span<const float> Generator::logits() const { return impl_->logits; }
int64_t Generator::context_length() const { return impl_->context_length; }
int64_t Generator::vocabulary_size() const { return impl_->vocabulary_size; }

void Generator::Cancel() {
  impl_->environment.pool.interrupt().Cancel();
  if (impl_->encoder != nullptr) impl_->encoder->Cancel();
}

void Generator::set_poll(std::function<void()> poll) {
  impl_->poll = poll ? std::move(poll) : [] {};
}

void Generator::set_observer(StepObserver* observer) {
  Guarded([&] { impl_->decoder->set_observer(observer); });
}

}  // namespace lite
