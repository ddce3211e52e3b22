#include "lite/generate/decoder.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "lite/core/visit_type.h"

namespace lite::generate {
namespace {

// A prompt is read in pieces of this many tokens. That is enough to keep the multipliers busy, and
// the activations then take little memory and stay in the processor's cache.
constexpr int64_t kPromptPiece = 384;

// Sets element i to value(i), in the tensor's own type.
template <class Value>
void Fill(Tensor& tensor, const Value& value) {
  constexpr PrecisionSet kTypes =
      SetOf(PRECISION(kInt64), PRECISION(kInt32), PRECISION(kFloat), PRECISION(kBool));
  VisitType<kTypes>(tensor.precision(), [&]<class T>() {
    const std::span<T> elements = tensor.mutable_values<T>();
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = static_cast<T>(value(i));
  });
}

void ResizeRows(Tensor& tensor, DDim dims, int64_t rows) {
  dims[2] = rows;
  tensor.Resize(dims);
}

}  // namespace

Decoder::Decoder(DecoderGraph graph, const KernelSelection& kernels, Environment& environment)
    : roles_(std::move(graph.roles)),
      states_(std::move(graph.states)),
      one_token_at_a_time_(graph.one_token_at_a_time),
      signature_(graph.graph, {}),
      environment_(environment),
      program_(std::make_shared<Model>(std::move(graph.graph), kernels), environment) {
  for (size_t i = 0; i < roles_.size(); ++i) {
    const PrecisionType declared = signature_.inputs[i].precision;
    program_.input(i).set_precision(declared != PRECISION(kAny) ? declared : PRECISION(kInt64));
  }
  for (const State& state : states_) {
    if (!state.cache) continue;
    program_.input(*state.cache).Resize(state.empty_dims);
    program_.KeepInPlace(state.present, *state.cache);
  }
}

std::vector<TensorInfo> Decoder::GivenInputs() const {
  std::vector<TensorInfo> given;
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i] == Role::kGiven) given.push_back(signature_.inputs[i]);
  }
  return given;
}

void Decoder::Give(const std::string& name, const Tensor& tensor) {
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i] != Role::kGiven || signature_.inputs[i].name != name) continue;
    signature_.CheckInput(i, tensor);
    program_.input(i) = tensor;
    program_.input(i).set_constant(false);
  }
}

int64_t Decoder::most_tokens() const {
  return states_.empty() ? INT64_MAX : one_token_at_a_time_ ? 1 : kPromptPiece;
}

void Decoder::Reserve(int64_t tokens) {
  for (const State& state : states_) {
    if (!state.cache) continue;
    Tensor& cache = program_.input(*state.cache);
    const int64_t room = cache.dims()[2];
    if (room >= tokens) continue;
    Tensor larger;
    larger.set_precision(state.type);
    ResizeRows(larger, state.empty_dims, std::max(tokens, room + room / 4));
    environment_.budget.Check(CheckedMul(larger.bytes(), std::ssize(states_)));
    const int64_t row_bytes = BytesOf(state.type, larger.dims()[3]);
    auto* to = static_cast<std::byte*>(larger.mutable_raw_data());
    const auto* from = static_cast<const std::byte*>(cache.raw_data());
    for (int64_t head = 0; head < larger.dims().count(0, 2); ++head) {
      std::memcpy(to + head * larger.dims()[2] * row_bytes, from + head * room * row_bytes,
                  position_ * row_bytes);
    }
    cache = larger;
  }
}

void Decoder::Feed(size_t input, std::span<const int64_t> tokens) {
  const Role role = roles_[input];
  if (role == Role::kState || role == Role::kGiven) return;
  const int64_t end = position_ + std::ssize(tokens);
  const bool is_list = role == Role::kTokens || role == Role::kPositions || role == Role::kOnes;
  const std::optional<DDim>& declared = signature_.inputs[input].dims;
  DDim dims = DDim::Filled(declared ? declared->size() : is_list ? 2 : 1, 1);
  if (is_list && !dims.empty()) dims.back() = role == Role::kOnes ? end : std::ssize(tokens);
  Tensor& tensor = program_.input(input);
  tensor.Resize(dims);
  signature_.CheckInput(input, tensor);
  if (role == Role::kTokens) return Fill(tensor, [&](size_t i) { return tokens[i]; });
  const int64_t step = role == Role::kPositions ? 1 : 0;
  const int64_t first = role == Role::kOnes   ? 1
                        : role == Role::kEnd  ? end
                        : role == Role::kLast ? end - 1
                                              : position_;
  Fill(tensor, [&](size_t i) { return first + step * static_cast<int64_t>(i); });
}

void Decoder::FeedState(const State& state, int64_t end) {
  Tensor& past = program_.input(state.past);
  if (state.cache) {
    ResizeRows(past, state.empty_dims, position_);
    if (state.present_shape)
      ResizeRows(program_.input(*state.present_shape), state.empty_dims, end);
  } else if (position_ == 0) {
    environment_.budget.Check(CheckedMul(state.empty_dims.production(), SizeOf(state.type)));
    past = Tensor(state.type, state.empty_dims);
  }
}

void Decoder::Read(std::span<const int64_t> tokens) {
  const int64_t end = position_ + std::ssize(tokens);
  Reserve(end);
  for (size_t i = 0; i < roles_.size(); ++i) Feed(i, tokens);
  for (const State& state : states_) FeedState(state, end);
  {
    const ThreadPool::Awake awake(environment_.pool);
    environment_.budget.Restart();
    program_.Run();
  }
  if (states_.empty()) return;
  position_ = 0;  // If a copy fails, the state is lost, and all tokens will be read again.
  for (const State& state : states_) {
    if (!state.cache) program_.input(state.past).CopyFrom(program_.output(state.present));
  }
  position_ = end;
}

}  // namespace lite::generate
