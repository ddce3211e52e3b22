#include "lite/graph/editor.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "lite/core/registry.h"
#include "lite/graph/infer.h"

namespace lite {
namespace {

// The shorter list is copied, so that a long chain of merges stays linear.
void MoveNames(Strings& from, Strings& to) {
  if (from.size() > to.size()) from.swap(to);
  for (std::string& name : from) to.push_back(std::move(name));
  from.clear();
}

}  // namespace

Editor::Editor(Graph graph, const Limits& limits, const KernelSelection* kernels)
    : graph_(std::move(graph)),
      cursor_(entries_.end()),
      states_(graph_.values().size()),
      bytes_left_(limits.max_memory_bytes),
      kernels_(kernels) {
  std::vector<ValueId> all;
  for (ValueId id = 0; id < std::ssize(states_); ++id) {
    if (constant(id) != nullptr) states_[id].info = ValueInfo::Of(*constant(id));
    all.push_back(id);
  }
  for (const ValueId id : graph_.inputs()) {
    states_[id].info = ValueInfo::Declared(graph_.value(id).precision, graph_.value(id).dims);
  }
  for (Node& node : std::exchange(graph_.nodes(), {})) Insert(std::move(node));
  std::vector<ValueId> outputs;
  for (const Graph::Output& output : graph_.outputs()) {
    outputs.push_back(output.value);
    output_hints_.emplace_back(graph_.value(output.value)).constant.reset();
  }
  SetInputs(sink_, std::move(outputs));
  Collect(std::move(all), nullptr);
}

Editor::~Editor() = default;

Editor::Entry& Editor::EntryOf(const Node& node) {
  return static_cast<Entry&>(const_cast<Node&>(node));
}

const Node* Editor::Producer(ValueId id, std::string_view op) const {
  const Entry* entry = state(id).producer;
  return entry != nullptr && !entry->invalid && (op.empty() || entry->op == op) ? entry : nullptr;
}

const Node* Editor::SoleProducer(ValueId id, std::string_view op) const {
  const Node* node = Producer(id, op);
  return node != nullptr && Uses(id).size() == 1 && node->outputs.size() == 1 ? node : nullptr;
}

bool Editor::IsEarlier(const Node& node) const {
  const Entry& entry = EntryOf(node);
  return entry.sweep == sweep_ && !entry.invalid;
}

const KernelSelection& Editor::kernels() const {
  LITE_ENSURE(kernels_ != nullptr, "only a pass of the stage kLower may ask about kernels");
  return *kernels_;
}

const OpInfo& Editor::OpOf(const Node& node) {
  static constexpr OpInfo kNone{.name = "", .doc = "", .file = "", .param_type = &typeid(void)};
  return node.op.empty() ? kNone : registry::GetOp(node.op);
}

Attribute Editor::Attr(const Node& node, std::string_view name) {
  if (const Attribute* given = node.attributes.Find(name)) return *given;
  for (const AttrField& field : registry::FieldsOf(registry::GetOp(node.op)).attrs()) {
    if (field.name == name) return field.Load();
  }
  LITE_THROW(kInvalid, "operator ", node.op, " has no attribute ", name);
}

ValueId Editor::AddConstant(const Tensor& tensor) {
  states_.emplace_back().info = ValueInfo::Of(tensor);
  return graph_.AddConstant(tensor, StrCat(cursor_->name, ":constant", states_.size()));
}

ValueId Editor::Add(std::string_view op, std::vector<ValueId> inputs,
                    const Attributes& attributes) {
  Node node;
  node.op = op;
  node.name = StrCat(cursor_->name, "/", op);
  node.inputs = std::move(inputs);
  node.outputs = {0};
  node.attributes = attributes;
  return AddCopy(std::move(node))[0];
}

std::vector<ValueId> Editor::AddCopy(Node node) {
  const bool last_bits_matter = LastBitsOfOutputsMatter(*cursor_);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == kNoValue) continue;
    node.outputs[i] = graph_.AddValue(StrCat(node.name, ":", i));
    states_.emplace_back().last_bits_matter = last_bits_matter;
  }
  Insert(std::move(node));
  return std::prev(cursor_)->outputs;
}

void Editor::Rewrite(const Node& node, std::string_view op, std::vector<ValueId> inputs,
                     const Attributes& attributes) {
  Entry& entry = EntryOf(node);
  entry.op = std::string(op);
  entry.attributes = attributes;
  std::vector<ValueId> before = entry.inputs;
  SetInputs(entry, std::move(inputs));
  Collect(std::move(before), &entry);
}

void Editor::Merge(const Node& node, const Node& producer, std::vector<ValueId> inputs,
                   const Attributes& attributes) {
  EntryOf(node).name.swap(EntryOf(producer).name);
  EntryOf(node).origin.swap(EntryOf(producer).origin);
  Rewrite(node, producer.op, std::move(inputs), attributes);
}

void Editor::Replace(ValueId from, ValueId to) {
  if (from == kNoValue || from == to) return;
  states_[to].last_bits_matter |= state(from).last_bits_matter;
  for (const Use use : std::exchange(states_[from].uses, {})) {
    EntryOf(*use.node).inputs[use.position] = to;
    Link(EntryOf(*use.node), use.position);
  }
  Collect({from}, nullptr);
}

bool Editor::Afford(int64_t bytes) {
  if (bytes > bytes_left_) return false;
  bytes_left_ -= bytes;
  return true;
}

void Editor::Insert(Node node) {
  Entry& entry = *entries_.emplace(cursor_);
  std::vector<ValueId> inputs = std::exchange(node.inputs, {});
  static_cast<Node&>(entry) = std::move(node);
  entry.origin = entry.op;
  SetInputs(entry, std::move(inputs));
  for (const ValueId id : entry.outputs) {
    if (id != kNoValue) states_[id].producer = &entry;
  }
}

void Editor::Link(Entry& entry, size_t position) {
  if (entry.inputs[position] == kNoValue) return;
  std::vector<Use>& uses = states_[entry.inputs[position]].uses;
  entry.places[position] = uses.size();
  uses.push_back({&entry, position});
}

void Editor::Unlink(Entry& entry, size_t position) {
  if (entry.inputs[position] == kNoValue) return;
  std::vector<Use>& uses = states_[entry.inputs[position]].uses;
  const size_t place = entry.places[position];
  uses[place] = uses.back();
  EntryOf(*uses[place].node).places[uses[place].position] = place;
  uses.pop_back();
}

void Editor::SetInputs(Entry& entry, std::vector<ValueId> inputs) {
  for (size_t i = 0; i < entry.inputs.size(); ++i) Unlink(entry, i);
  while (!inputs.empty() && inputs.back() == kNoValue) inputs.pop_back();
  entry.inputs = std::move(inputs);
  entry.places.resize(entry.inputs.size());
  for (size_t i = 0; i < entry.inputs.size(); ++i) Link(entry, i);
}

bool Editor::IsRead(const Entry& entry) const {
  // From the back, because passes replace a node's outputs from the front.
  return std::any_of(entry.outputs.rbegin(), entry.outputs.rend(),
                     [&](ValueId id) { return !Uses(id).empty(); });
}

// Drops those of `suspects` that nothing reads, and then what only they needed.
void Editor::Collect(std::vector<ValueId> suspects, Entry* heir) {
  while (!suspects.empty()) {
    const ValueId id = suspects.back();
    suspects.pop_back();
    if (id == kNoValue || !Uses(id).empty()) continue;
    graph_.value(id).constant.reset();
    Entry* entry = states_[id].producer;
    if (entry == nullptr || entry->removed || IsRead(*entry)) continue;
    entry->removed = true;
    suspects.insert(suspects.end(), entry->inputs.begin(), entry->inputs.end());
    SetInputs(*entry, {});
    entry->attributes = {};
    if (heir == nullptr) continue;
    entry->fused.push_back(StrCat(entry->origin, " \"", entry->name, "\""));
    MoveNames(entry->fused, heir->fused);
  }
}

void Editor::Infer(Entry& entry) {
  entry.inferred = true;
  try {
    DryRun run = DryRun::Of(*this, entry);
    run.InferShape();
    for (size_t i = 0; i < entry.outputs.size(); ++i) {
      if (entry.outputs[i] != kNoValue) states_[entry.outputs[i]].info = run.output(i);
    }
  } catch (const Error&) {
    entry.invalid = true;  // The runtime reports it, with the shapes of the run.
  }
}

bool Editor::LastBitsOfOutputsMatter(const Node& node) const {
  return std::ranges::any_of(node.outputs, [&](ValueId id) { return state(id).last_bits_matter; });
}

bool Editor::LastBitsMatter(ValueId id, LastBitsRule rule) const {
  if (std::exchange(traced_sweep_, sweep_) != sweep_) TraceLastBits(rule);
  return state(id).last_bits_matter;
}

void Editor::TraceLastBits(LastBitsRule rule) const {
  for (const State& state : states_) state.last_bits_matter = false;
  for (const ValueId id : sink_.inputs) states_[id].last_bits_matter = outputs_keep_bits_;
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    const bool passes_on = LastBitsOfOutputsMatter(*entry);
    for (size_t position = 0; position < entry->inputs.size(); ++position) {
      const ValueId id = entry->inputs[position];
      if (id == kNoValue || constant(id) != nullptr) continue;
      const LastBits use = rule(*this, *entry, position);
      states_[id].last_bits_matter |=
          use == LastBits::kMagnified || (use == LastBits::kPassedOn && passes_on);
    }
  }
}

void Editor::Sweep(FunctionRef<bool(const Node&)> visit) {
  ++sweep_;
  for (cursor_ = entries_.begin(); cursor_ != entries_.end();) {
    Entry& entry = *cursor_;
    if (!entry.removed && !entry.inferred) Infer(entry);
    const size_t count = entries_.size();
    if (entry.removed || entry.invalid || !visit(entry)) {
      entry.sweep = sweep_;
      ++cursor_;
    } else {
      std::advance(cursor_, -static_cast<ptrdiff_t>(entries_.size() - count));
    }
  }
}

Graph Editor::Finish() {
  std::vector<ValueId> all(states_.size());
  std::iota(all.begin(), all.end(), 0);
  Collect(all, nullptr);

  Graph result;
  result.nodes().reserve(std::ranges::count(entries_, false, &Entry::removed));
  std::vector<ValueId> new_ids(states_.size(), kNoValue);
  const auto renumber = [&](ValueId& id) {
    if (id == kNoValue) return;
    if (new_ids[id] == kNoValue) {
      new_ids[id] = result.AddValue();
      Value& value = result.value(new_ids[id]) = std::move(graph_.value(id));
      if (states_[id].producer != nullptr) {
        value.precision = facts(id).precision;
        value.dims = facts(id).DeclaredDims();
      }
    }
    id = new_ids[id];
  };
  result.inputs() = graph_.inputs();
  std::ranges::for_each(result.inputs(), renumber);
  for (Entry& entry : entries_) {
    if (entry.removed) continue;
    std::ranges::for_each(entry.inputs, renumber);
    std::ranges::for_each(entry.outputs, renumber);
    result.AddNode(std::move(static_cast<Node&>(entry)));
  }
  for (size_t i = 0; i < sink_.inputs.size(); ++i) {
    ValueId id = sink_.inputs[i];
    const bool computed = states_[id].producer != nullptr;
    renumber(id);
    result.AddOutput(graph_.outputs()[i].name, id);
    if (!computed) continue;
    // What the model says of an output stays, for those who ask the predictor.
    Value& value = result.value(id);
    const Value& hint = output_hints_[i];
    value.name = hint.name;
    if (value.precision == PRECISION(kAny)) value.precision = hint.precision;
    if (hint.dims) value.dims = hint.dims;
    value.dim_names = hint.dim_names;
  }
  return result;
}

}  // namespace lite
