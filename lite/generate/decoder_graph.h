#pragma once

// A decoder's graph, made ready for generation: what each input is for, and where the cache is.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "lite/api/config.h"
#include "lite/graph/graph.h"
#include "lite/graph/optimize.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite::generate {

// What an input of a decoder is fed. A step reads `count` tokens that follow `position` others.
enum class Role : uint8_t {
  kTokens,
  kOnes,       // [1, position + count]
  kMask,       // [1, ..., count, position + count]: each token sees itself and those before it.
  kPositions,  // position, position + 1, ...
  kStart,      // position
  kLast,       // position + count - 1
  kEnd,        // position + count
  kState,      // Belongs to a State.
  kGiven,      // Stays the same for a whole text. It comes from an encoder, or from the caller.
};

// What one step hands to the next. Inputs and outputs are named by index.
struct State {
  size_t past = 0;
  size_t present = 0;
  PrecisionType type = PRECISION(kAny);
  DDim empty_dims = {};                // Before the first step.
  std::optional<int> batch_axis = {};  // An open axis that is taken for the batch.
  // For keys or values that are appended to in place: the input that holds them, as
  // [1, heads, room, size]. `past` and the input `present_shape` then have a shape and no data.
  std::optional<size_t> cache = {};
  std::optional<size_t> present_shape = {};
};

// How a decoder with a state reads several tokens.
enum class Reading : uint8_t {
  kOneByOne,
  kInPieces,
  kAtOnce,
  kUntried,  // At once or one by one: a trial step will tell.
};

struct DecoderGraph {
  Graph graph;              // Lowered.
  std::vector<Role> roles;  // For each input.
  std::vector<State> states = {};
  Reading reading = Reading::kUntried;
  // Exporters trace a decoder that has a twin without a cache with one token. What they took for
  // granted then may not hold for more.
  bool traced_with_one_token = false;
  int64_t vocabulary_size = 0;  // 0 if it is not known ahead of a run, as is the next.
  int64_t context_length = 0;
};

struct DecoderGraphs {
  // Its first output is the logits, which end with those of the last token.
  DecoderGraph step;
  // Makes the keys and values of an encoder's result. Its outputs are named as the step's inputs.
  std::optional<DecoderGraph> cross = {};
};

// Whether a graph takes tokens and a cache.
bool IsDecoder(const Graph& graph);

// From portable graphs. `first` is the decoder without a cache, where that is a model of its own.
DecoderGraphs PrepareDecoder(Graph decoder, std::optional<Graph> first, const Config& config,
                             PassLog* log = nullptr);

}  // namespace lite::generate

LITE_EXPORT_END
