#include "lite/core/attribute.h"

#include <array>
#include <utility>

namespace lite {
namespace {

template <class T>
std::shared_ptr<const void> Box(T value) {
  return std::make_shared<T>(std::move(value));
}

}  // namespace

Attribute::Attribute(Kind kind, int64_t value) : kind_(kind), value_(Box(Ints{value})) {}
Attribute::Attribute(double value)
    : kind_(Kind::kFloat), value_(Box(Floats{static_cast<float>(value)})) {}
Attribute::Attribute(const char* value) : Attribute(std::string(value)) {}
Attribute::Attribute(std::string_view value) : Attribute(std::string(value)) {}
Attribute::Attribute(const std::string& value)
    : kind_(Kind::kString), value_(Box(Strings{value})) {}
Attribute::Attribute(Ints values) : kind_(Kind::kInts), value_(Box(std::move(values))) {}
Attribute::Attribute(Floats values) : kind_(Kind::kFloats), value_(Box(std::move(values))) {}
Attribute::Attribute(Strings values) : kind_(Kind::kStrings), value_(Box(std::move(values))) {}
Attribute::Attribute(const Tensor& value)
    : kind_(Kind::kTensor), value_(std::make_shared<Tensor>(value)) {}
Attribute::Attribute(std::shared_ptr<const Graph> value)
    : kind_(Kind::kGraph), value_(std::move(value)) {}
Attribute::Attribute(const Attribute& other) = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute::~Attribute() = default;

template <class T>
const T& Attribute::As(Kind wanted, Kind also) const {
  LITE_ENSURE(kind_ == wanted || kind_ == also, "expected an attribute of kind ", wanted,
              ", but it is of kind ", kind_);
  return *static_cast<const T*>(value_.get());
}

int64_t Attribute::AsInt() const { return As<Ints>(Kind::kInt, Kind::kInt)[0]; }

float Attribute::AsFloat() const {
  if (kind_ == Kind::kInt) return static_cast<float>(AsInt());
  return As<Floats>(Kind::kFloat, Kind::kFloat)[0];
}

const std::string& Attribute::AsString() const {
  return As<Strings>(Kind::kString, Kind::kString)[0];
}

const Ints& Attribute::AsInts() const { return As<Ints>(Kind::kInts, Kind::kInt); }

Floats Attribute::AsFloats() const {
  if (kind_ == Kind::kInt || kind_ == Kind::kInts) return {AsInts().begin(), AsInts().end()};
  return As<Floats>(Kind::kFloats, Kind::kFloat);
}

const Strings& Attribute::AsStrings() const { return As<Strings>(Kind::kStrings, Kind::kString); }

const Tensor& Attribute::AsTensor() const { return As<Tensor>(Kind::kTensor, Kind::kTensor); }

std::shared_ptr<const Graph> Attribute::AsGraph() const {
  LITE_ENSURE(kind_ == Kind::kGraph, "expected a graph, but the attribute is of kind ", kind_);
  return std::static_pointer_cast<const Graph>(value_);
}

std::string_view ToString(Attribute::Kind kind) {
  constexpr std::array<std::string_view, 8> kNames = {"int",    "float",   "string", "ints",
                                                      "floats", "strings", "tensor", "graph"};
  return kNames[static_cast<size_t>(kind)];
}

std::string ToString(const Attribute& attribute) {
  switch (attribute.kind()) {
    case Attribute::Kind::kInt:
      return StrCat(attribute.AsInt());
    case Attribute::Kind::kFloat:
      return StrCat(attribute.AsFloat());
    case Attribute::Kind::kString:
      return attribute.AsString();
    case Attribute::Kind::kInts:
      return StrCat(attribute.AsInts());
    case Attribute::Kind::kFloats:
      return StrCat(attribute.AsFloats());
    case Attribute::Kind::kStrings:
      return StrCat(attribute.AsStrings());
    case Attribute::Kind::kTensor:
      return ToString(attribute.AsTensor());
    case Attribute::Kind::kGraph:
      break;
  }
  return "graph";
}

Attributes::Attributes() = default;
Attributes::Attributes(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) Set(entry.name, entry.value);
}
Attributes::Attributes(const Attributes& other) = default;
Attributes& Attributes::operator=(const Attributes& other) = default;
Attributes::~Attributes() = default;

void Attributes::Set(std::string_view name, const Attribute& value) {
  for (Entry& entry : entries_) {
    if (entry.name == name) {
      entry.value = value;
      return;
    }
  }
  entries_.push_back({std::string(name), value});
}

void Attributes::Erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.name == name; });
}

const Attribute* Attributes::Find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return &entry.value;
  }
  return nullptr;
}

int64_t Attributes::GetInt(std::string_view name, int64_t otherwise) const {
  const Attribute* found = Find(name);
  return found != nullptr ? found->AsInt() : otherwise;
}

float Attributes::GetFloat(std::string_view name, float otherwise) const {
  const Attribute* found = Find(name);
  return found != nullptr ? found->AsFloat() : otherwise;
}

std::string Attributes::GetString(std::string_view name, std::string_view otherwise) const {
  const Attribute* found = Find(name);
  return found != nullptr ? found->AsString() : std::string(otherwise);
}

Ints Attributes::GetInts(std::string_view name) const {
  const Attribute* found = Find(name);
  return found != nullptr ? found->AsInts() : Ints{};
}

}  // namespace lite
