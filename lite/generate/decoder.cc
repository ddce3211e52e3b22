#include "lite/generate/decoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <type_traits>
#include <utility>

#include "lite/core/visit_type.h"
#include "lite/generate/prompt_reading.h"

namespace lite::generate {
namespace {

// Where a prompt is read in pieces, they have this many tokens. That keeps the multipliers busy,
// and the activations then take little memory and stay in the processor's cache.
constexpr int64_t kPromptPiece = 384;

// Sets element i to value(i), in the tensor's own type.
template <class Value>
void Fill(Tensor& tensor, const Value& value) {
  constexpr PrecisionSet kTypes = SetOf(PRECISION(kInt64), PRECISION(kInt32), PRECISION(kFloat),
                                        PRECISION(kFP16), PRECISION(kBool));
  VisitType<kTypes>(tensor.precision(), [&]<class T>() {
    using Wide = std::conditional_t<std::is_same_v<T, Float16>, float, T>;
    const std::span<T> elements = tensor.mutable_values<T>();
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = T{static_cast<Wide>(value(i))};
  });
}

std::vector<double> LastRow(const Tensor& tensor) {
  std::vector<double> row;
  const int64_t width = tensor.rank() > 0 ? std::min(tensor.dims().back(), tensor.numel()) : 0;
  for (int64_t i = tensor.numel() - width; i < tensor.numel(); ++i) row.push_back(tensor.RealAt(i));
  return row;
}

bool DifferOnlyByRounding(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (const double x : a) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
  return std::ranges::equal(
      a, b, [&](double x, double y) { return x == y || std::abs(x - y) <= 1e-3 * largest; });
}

void ResizeRows(Tensor& tensor, DDim dims, int64_t rows) {
  dims[2] = rows;
  tensor.Resize(dims);
}

}  // namespace

Decoder::Decoder(DecoderGraph graph, const KernelSelection& kernels, Environment& environment)
    : roles_(std::move(graph.roles)),
      states_(std::move(graph.states)),
      reading_(states_.empty() ? Reading::kAtOnce : graph.reading),
      traced_with_one_token_(graph.traced_with_one_token),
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
  if (role == Role::kMask) return FeedMask(input, std::ssize(tokens));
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

void Decoder::FeedMask(size_t input, int64_t count) {
  const int64_t end = position_ + count;
  DDim dims = signature_.inputs[input].dims.value_or(DDim());
  const int row_axis = dims.rank() - 2;
  const int64_t rows = dims[row_axis] == 1 ? 1 : count;  // One row serves all queries.
  for (int axis = 0; axis < row_axis; ++axis) dims[axis] = std::max<int64_t>(dims[axis], 1);
  dims[row_axis] = rows;
  dims.back() = end;
  Tensor& mask = program_.input(input);
  mask.Resize(dims);
  signature_.CheckInput(input, mask);
  environment_.budget.Check(mask.bytes());
  const bool added = mask.precision() == PRECISION(kFloat) || mask.precision() == PRECISION(kFP16);
  const float seen = added ? 0 : 1;
  const float hidden = added ? -INFINITY : 0;
  Fill(mask, [&](size_t i) {
    const auto at = static_cast<int64_t>(i);
    return at % end <= end - rows + at / end % rows ? seen : hidden;
  });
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

void Decoder::Run(std::span<const int64_t> tokens) {
  const int64_t end = position_ + std::ssize(tokens);
  Reserve(end);
  for (size_t i = 0; i < roles_.size(); ++i) Feed(i, tokens);
  for (const State& state : states_) FeedState(state, end);
  const ThreadPool::Awake awake(environment_.pool);
  environment_.budget.Restart();
  program_.Run();
}

void Decoder::Read(std::span<const int64_t> tokens) {
  const int64_t end = position_ + std::ssize(tokens);
  Run(tokens);
  if (states_.empty()) return;
  for (const State& state : states_) {
    if (state.cache || !state.batch_axis) continue;
    const DDim& dims = program_.output(state.present).dims();
    LITE_SUPPORTS(*state.batch_axis < dims.rank() && dims[*state.batch_axis] == 1, "axis ",
                  *state.batch_axis, " of input \"", signature_.inputs[state.past].name,
                  "\" was taken for the batch, but a step gives ", dims,
                  "; name its open axes \"batch\" and \"length\"");
  }
  position_ = 0;  // If a copy fails, the state is lost, and all tokens will be read again.
  for (const State& state : states_) {
    if (!state.cache) program_.input(state.past).CopyFrom(program_.output(state.present));
  }
  position_ = end;
}

bool Decoder::ReadsAtOnce(std::span<const int64_t> two) {
  CausalityCheck check(position_ + 2);
  StepObserver* const observer = std::exchange(environment_.observer, &check);
  try {
    Run(two);
    environment_.observer = observer;
  } catch (...) {
    environment_.observer = observer;
    const ErrorCode code = CaughtError().code();
    if (code != ErrorCode::kInvalid && code != ErrorCode::kUnsupported) throw;
    Read(two.first(1));  // This fails too, unless the second token was the cause.
    return false;
  }
  if (!check.causal() || !traced_with_one_token_) return check.causal();
  const std::vector<double> at_once = LastRow(output(0));
  Read(two.first(1));
  Read(two.last(1));
  if (!DifferOnlyByRounding(at_once, LastRow(output(0)))) return false;
  Restart();  // These two may depend on the length of the whole text.
  return true;
}

void Decoder::CatchUp(std::span<const int64_t> text) {
  if (position_ == std::ssize(text)) Restart();  // The last token's logits are needed again.
  if (reading_ == Reading::kUntried && std::ssize(text) - position_ > 1) {
    reading_ = ReadsAtOnce(text.subspan(position_, 2)) ? Reading::kAtOnce : Reading::kOneByOne;
  }
  const int64_t most = reading_ == Reading::kAtOnce     ? INT64_MAX
                       : reading_ == Reading::kInPieces ? kPromptPiece
                                                        : 1;
  for (auto unread = text.subspan(position_); !unread.empty();) {
    const auto count = static_cast<size_t>(std::min<int64_t>(std::ssize(unread), most));
    Read(unread.first(count));
    unread = unread.subspan(count);
  }
}

}  // namespace lite::generate
