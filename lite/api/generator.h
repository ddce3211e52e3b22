#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lite/api/config.h"
#include "lite/api/predictor.h"
#include "lite/platform/export.h"

LITE_EXPORT_BEGIN

namespace lite {

struct GenerateOptions {
  // By default only a stop token ends the text.
  std::optional<int64_t> max_new_tokens = {};
  // The text ends with the first of these. By default, those that the model's settings name.
  std::optional<std::vector<int64_t>> stop_tokens = {};
  std::vector<int64_t> suppress_tokens = {};  // Are never picked.
  // At 0 the likeliest token is picked. Above it, one is drawn from softmax(logits / temperature).
  double temperature = 0;
  int64_t top_k = 0;  // Draws only from this many of the likeliest tokens; 0 for all.
  double top_p = 1;   // And of those, from the fewest whose probabilities add up to this.
  std::optional<uint64_t> seed = {};  // Makes the draws repeat.
  // The prompt follows all the tokens so far, which need not be read again. It may then be empty.
  bool resume = false;
};

// Makes tokens with a decoder or an encoder-decoder, one sequence at a time and on one thread at a
// time. Every failure is a lite::Error, after which the generator still works.
//
//   Config config;
//   config.set_model_file("SmolLM2-135M-Instruct");
//   Generator generator(config);
//   generator.Start(prompt, {.max_new_tokens = 100});
//   while (const std::optional<int64_t> token = generator.Next()) Show(*token);
class Generator {
 public:
  // The config's model is a decoder's file, or the folder that holds it.
  explicit Generator(const Config& config);
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  ~Generator();

  // What the model needs besides tokens, such as the sound for its encoder. Fill these before
  // Start.
  const std::vector<TensorInfo>& inputs() const;
  Tensor* GetInputByName(std::string_view name);

  // Checks the prompt and the options, and runs the encoder if there is one. An encoder of text
  // whose input_ids are not set takes the prompt, and the decoder starts by itself.
  void Start(std::span<const int64_t> prompt, const GenerateOptions& options = {});
  // Reads the tokens that are new and picks the next one. Nothing, once the text has ended.
  std::optional<int64_t> Next();
  // Start, and then Next until the text ends or `on_token` returns false. Returns the new tokens.
  std::vector<int64_t> Generate(std::span<const int64_t> prompt,
                                const GenerateOptions& options = {},
                                const std::function<bool(int64_t token)>& on_token = {});

  // The prompts and the tokens made, since the last Start that did not resume.
  const std::vector<int64_t>& tokens() const;
  // What the last token was picked from. They last until the next Start or Next.
  std::span<const float> logits() const;
  // The most tokens that the model can read, and how many kinds there are. 0 if it does not say.
  int64_t context_length() const;
  int64_t vocabulary_size() const;

  // Stops the Start or Next that is under way with a kCancelled error. For any thread.
  void Cancel();
  // Start and Next call `poll` on their own thread about every 30 ms. It may Cancel or throw. In a
  // tailored runtime it is never called.
  void set_poll(std::function<void()> poll);
  // Sees the decoder's steps. Null for none.
  void set_observer(StepObserver* observer);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace lite

LITE_EXPORT_END
