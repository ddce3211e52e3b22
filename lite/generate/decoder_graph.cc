#include "lite/generate/decoder_graph.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "lite/api/load.h"
#include "lite/generate/prompt_reading.h"
#include "lite/generate/rewrites.h"

namespace lite::generate {
namespace {

// The input by which a merged decoder picks its branch with a cache, or the one without.
constexpr std::string_view kBranchInput = "use_cache_branch";

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Role RoleByName(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, Role>, 10> kRoles = {{
      {"input_ids", Role::kTokens},
      {"decoder_input_ids", Role::kTokens},
      {"attention_mask", Role::kOnes},
      {"decoder_attention_mask", Role::kOnes},
      {"position_ids", Role::kPositions},
      {"cache_position", Role::kPositions},
      {"past_sequence_length", Role::kStart},
      {"seqlens_k", Role::kLast},
      {"total_sequence_length", Role::kEnd},
      {"total_seq_len", Role::kEnd},
  }};
  const auto* known = std::ranges::find(kRoles, name, &std::pair<std::string_view, Role>::first);
  if (known != kRoles.end()) return known->second;
  const bool of_encoder = Contains(name, ".encoder.") || Contains(name, "cross");
  return name.starts_with("past") && !of_encoder ? Role::kState : Role::kGiven;
}

Strings InputNames(const Graph& graph) {
  Strings names;
  for (const ValueId id : graph.inputs()) names.push_back(graph.value(id).name);
  return names;
}

const Graph::Output* FindOutput(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.outputs(), name, &Graph::Output::name);
  return found != graph.outputs().end() ? &*found : nullptr;
}

// The output that an input such as past_key_values.0.key is fed from; null if there is none.
const Graph::Output* PresentOf(const Graph& graph, std::string_view past) {
  for (const std::string_view prefix : {"past_key_values", "past"}) {
    if (!past.starts_with(prefix)) continue;
    const auto* present = FindOutput(graph, StrCat("present", past.substr(prefix.size())));
    if (present != nullptr) return present;
  }
  return nullptr;
}

// Leaves the graph with just these outputs, the branch that is asked for, and the inputs it reads.
void Specialize(Graph& graph, std::vector<Graph::Output> outputs, bool with_cache,
                const Config& config, PassLog* log) {
  graph.outputs() = std::move(outputs);
  const auto is_branch = [&](ValueId id) { return graph.value(id).name == kBranchInput; };
  if (const auto flag = std::ranges::find_if(graph.inputs(), is_branch);
      flag != graph.inputs().end()) {
    Tensor constant = Tensor::Scalar(with_cache);
    constant.Resize({1});
    constant.set_constant(true);
    graph.value(*flag).constant = std::make_shared<Tensor>(constant);
    graph.inputs().erase(flag);
    Optimize(graph, {.limits = config.limits(), .log = log});
  }
  Tidy(graph, config.limits());
  std::vector<bool> read(graph.values().size());
  for (const Graph::Output& output : graph.outputs()) read[output.value] = true;
  for (const Node& node : graph.nodes()) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) read[id] = true;
    }
  }
  std::erase_if(graph.inputs(), [&](ValueId id) {
    return !read[id] && (!with_cache || RoleByName(graph.value(id).name) == Role::kGiven);
  });
}

// In lower case. Empty for an axis without a name.
std::string AxisName(const Value& value, int axis) {
  std::string name = axis < std::ssize(value.dim_names) ? value.dim_names[axis] : "";
  if (Contains(name, "_dynamic_axes_")) return "";  // PyTorch makes these of the input's name.
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

bool NamesBatch(const Value& value, int axis) { return Contains(AxisName(value, axis), "batch"); }

bool NamesLength(const Value& value, int axis) {
  const std::string name = AxisName(value, axis);
  return !NamesBatch(value, axis) &&
         std::ranges::any_of(std::array{"seq", "len", "past", "time", "token", "count", "total"},
                             [&](const char* part) { return Contains(name, part); });
}

std::vector<Role> RolesOf(const Graph& graph) {
  std::vector<Role> roles;
  for (const ValueId id : graph.inputs()) {
    const Value& input = graph.value(id);
    const Role role = RoleByName(input.name);
    const int rank = input.dims ? input.dims->rank() : 0;
    const bool by_query =
        role == Role::kOnes &&
        (rank > 2 || (rank == 2 && NamesLength(input, 0) && !NamesBatch(input, 1)));
    roles.push_back(by_query ? Role::kMask : role);
  }
  return roles;
}

DecoderGraph Lowered(Graph graph, const Config& config, PassLog* log) {
  if (config.optimize()) LowerGraph(graph, config, log);
  Tidy(graph, config.limits());
  std::vector<Role> roles = RolesOf(graph);
  return {std::move(graph), std::move(roles)};
}

// Works out a state's shape before the first step: one sequence, of no tokens.
void SetEmptyDims(const Graph& graph, State& state) {
  const ValueId past = graph.inputs()[state.past];
  const Value& value = graph.value(past);
  LITE_SUPPORTS(value.dims && value.precision != PRECISION(kAny), "input \"", value.name,
                "\" must declare its type and shape");
  DDim dims = value.dims.value_or(DDim());
  // The model builder leaves the size of a head open.
  for (const Node& node : graph.nodes()) {
    if (node.op != "cache_append" || dims.rank() != 4 || dims[3] >= 0) continue;
    const ValueId read = node.input(1);
    const auto casts_past = [&](const Node& other) {
      return other.op == "cast" && other.inputs[0] == past && other.outputs[0] == read;
    };
    if (read != past && std::ranges::none_of(graph.nodes(), casts_past)) continue;
    const DDim fresh = graph.value(node.inputs[0]).dims.value_or(DDim());
    const int64_t heads = fresh.rank() == 3 ? Editor::Attr(node, "heads").AsInt() : 1;
    if (!fresh.empty() && fresh.back() > 0 && heads > 0) dims[3] = fresh.back() / heads;
  }
  const auto open = std::ranges::count(dims, -1);
  LITE_SUPPORTS(open <= 2, "input \"", value.name, "\" has shape ", dims,
                ", but only its batch and its length may be open");
  // The names say which axis is the batch. Where they do not, it comes first.
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (dims[axis] >= 0) continue;
    const bool may_be_batch = !NamesLength(value, axis) && (open == 2 || axis == 0);
    if (NamesBatch(value, axis) || (may_be_batch && !state.batch_axis)) state.batch_axis = axis;
    dims[axis] = 0;
  }
  LITE_SUPPORTS(open < 2 || state.batch_axis, "input \"", value.name, "\" has the axes ",
                value.dim_names, ", but only its batch and its length may be open");
  if (state.batch_axis) dims[*state.batch_axis] = 1;
  state.empty_dims = dims;
}

// The rows of the shortest table that the graph looks positions up in.
int64_t ContextLengthOf(const Graph& graph) {
  int64_t length = 0;
  for (const Node& node : graph.nodes()) {
    const Tensor* table = nullptr;
    if (node.op == "rotary_embedding" && node.input(3) != kNoValue) {
      table = graph.constant(node.inputs[1]);
    } else if (node.op == "gather" && Editor::Attr(node, "axis").AsInt() == 0 &&
               RoleByName(graph.value(node.inputs[1]).name) == Role::kPositions) {
      table = graph.constant(node.inputs[0]);
    }
    if (table != nullptr && table->rank() == 2 && (length == 0 || table->dims()[0] < length)) {
      length = table->dims()[0];
    }
  }
  return length;
}

DecoderGraph PrepareStep(Graph graph, const Config& config, PassLog* log) {
  const Strings names = InputNames(graph);
  LITE_ENSURE(std::ranges::count(names, Role::kTokens, RoleByName) == 1 && !graph.outputs().empty(),
              "this is not a decoder: it needs an input \"input_ids\", but has ", names);
  const Graph::Output* logits = FindOutput(graph, "logits");
  std::vector<Graph::Output> outputs = {logits != nullptr ? *logits : graph.outputs()[0]};
  LITE_ENSURE(Contains(outputs[0].name, "logits") || !Contains(outputs[0].name, "hidden"),
              "this is not a decoder: it gives \"", outputs[0].name, "\", and no \"logits\"");
  for (const std::string& name : names) {
    if (RoleByName(name) != Role::kState) continue;
    const Graph::Output* present = PresentOf(graph, name);
    LITE_SUPPORTS(present != nullptr, "no output is named as the present of input \"", name, "\"");
    outputs.push_back(*present);
  }
  Specialize(graph, std::move(outputs), true, config, log);
  const std::vector<Role> roles = RolesOf(graph);
  for (size_t i = 0; i < roles.size(); ++i) {
    const ValueId id = graph.inputs()[i];
    LITE_SUPPORTS(roles[i] != Role::kMask || IsPlainMask(graph, id), "cannot tell what input \"",
                  graph.value(id).name,
                  "\" must hold, since the graph changes it before attention reads it; export the "
                  "model with a mask of [batch, length]");
  }
  const bool in_pieces = MayReadInPieces(graph, roles);
  if (config.optimize()) KeepLastPosition(graph, config.limits());

  DecoderGraph step = Lowered(std::move(graph), config, log);
  step.traced_with_one_token = std::ranges::count(names, kBranchInput) != 0;
  if (in_pieces) step.reading = Reading::kInPieces;
  for (size_t i = 0; i < step.roles.size(); ++i) {
    const Value& input = step.graph.value(step.graph.inputs()[i]);
    if (step.roles[i] == Role::kState) {
      step.states.push_back({i, step.states.size() + 1, input.precision});
      SetEmptyDims(step.graph, step.states.back());
    } else if (step.roles[i] == Role::kTokens && input.dims && input.dims->rank() > 0) {
      const int64_t count = input.dims->back();
      LITE_SUPPORTS(count == -1 || count == 1, "the decoder takes exactly ", count,
                    " tokens; export it with that size open");
      if (count == 1 || NamesBatch(input, input.dims->rank() - 1))
        step.reading = Reading::kOneByOne;
    }
  }
  const DDim logits_dims = step.graph.value(step.graph.outputs()[0].value).dims.value_or(DDim());
  if (!logits_dims.empty()) step.vocabulary_size = std::max<int64_t>(logits_dims.back(), 0);
  step.context_length = ContextLengthOf(step.graph);
  if (config.optimize()) {
    AppendInPlace(step, config.precision() == Arithmetic::kHalf);
    Tidy(step.graph, config.limits());
  }
  return step;
}

}  // namespace

bool IsDecoder(const Graph& graph) {
  const Strings names = InputNames(graph);
  return std::ranges::count(names, Role::kTokens, RoleByName) == 1 &&
         std::ranges::any_of(names,
                             [&](const std::string& name) { return PresentOf(graph, name); });
}

DecoderGraphs PrepareDecoder(Graph decoder, std::optional<Graph> first, const Config& config,
                             PassLog* log) {
  const Strings names = InputNames(decoder);
  if (std::ranges::count(names, kBranchInput) != 0) first.emplace(decoder);
  std::optional<DecoderGraph> cross;
  if (first) {
    // Of the decoder without a cache, only the keys and values of the encoder's result are needed.
    std::vector<Graph::Output> outputs;
    for (const std::string& name : names) {
      const Graph::Output* present = PresentOf(*first, name);
      if (present != nullptr && RoleByName(name) == Role::kGiven)
        outputs.push_back({name, present->value});
    }
    if (!outputs.empty()) {
      Specialize(*first, std::move(outputs), false, config, log);
      cross = Lowered(std::move(*first), config, log);
    }
    first.reset();
  }
  return {PrepareStep(std::move(decoder), config, log), std::move(cross)};
}

}  // namespace lite::generate
