#include "lite/core/fields.h"

#include <utility>

#include "lite/core/names.h"

namespace lite {
namespace {

using Type = AttrField::Type;

template <class T>
T& As(void* member) {
  return *static_cast<T*>(member);
}

Slot& AddSlot(std::vector<Slot>& slots, std::string_view name, void* member, bool variadic) {
  return slots.emplace_back(Slot{.name = name, .member = member, .variadic = variadic});
}

}  // namespace

void AttrField::Store(const Attribute& value) const {
  switch (type) {
    case Type::kBool:
      As<bool>(member) = value.AsInt() != 0;
      break;
    case Type::kInt:
      LITE_ENSURE(std::in_range<int>(value.AsInt()), value.AsInt(), " is out of range");
      As<int>(member) = static_cast<int>(value.AsInt());
      break;
    case Type::kInt64:
      As<int64_t>(member) = value.AsInt();
      break;
    case Type::kFloat:
      As<float>(member) = value.AsFloat();
      break;
    case Type::kString:
      As<std::string>(member) = value.AsString();
      break;
    case Type::kInts:
      As<Ints>(member) = value.AsInts();
      break;
    case Type::kFloats:
      As<Floats>(member) = value.AsFloats();
      break;
    case Type::kStrings:
      As<Strings>(member) = value.AsStrings();
      break;
    case Type::kTensor:
      As<Tensor>(member) = value.AsTensor();
      break;
    case Type::kGraph:
      As<std::shared_ptr<const Graph>>(member) = value.AsGraph();
      break;
    case Type::kEnum:
      As<uint8_t>(member) = static_cast<uint8_t>(IndexOfName(choices, value.AsString(), "value"));
      break;
    case Type::kPrecision:
      As<PrecisionType>(member) = ParsePrecision(value.AsString());
      break;
  }
}

Attribute AttrField::Load() const {
  switch (type) {
    case Type::kBool:
      return As<bool>(member);
    case Type::kInt:
      return As<int>(member);
    case Type::kInt64:
      return As<int64_t>(member);
    case Type::kFloat:
      return As<float>(member);
    case Type::kString:
      return As<std::string>(member);
    case Type::kInts:
      return As<Ints>(member);
    case Type::kFloats:
      return As<Floats>(member);
    case Type::kStrings:
      return As<Strings>(member);
    case Type::kTensor:
      return As<Tensor>(member);
    case Type::kGraph:
      return As<std::shared_ptr<const Graph>>(member);
    case Type::kEnum:
      return choices[As<uint8_t>(member)];
    case Type::kPrecision:
      break;
  }
  return ToString(As<PrecisionType>(member));
}

Fields::Fields() = default;
Fields::~Fields() = default;

Slot& Fields::Input(std::string_view name, const Tensor*& member) {
  return AddSlot(inputs_, name, static_cast<void*>(&member), false);
}
Slot& Fields::Input(std::string_view name, std::vector<const Tensor*>& member) {
  return AddSlot(inputs_, name, &member, true);
}
Slot& Fields::Output(std::string_view name, Tensor*& member) {
  return AddSlot(outputs_, name, static_cast<void*>(&member), false);
}
Slot& Fields::Output(std::string_view name, std::vector<Tensor*>& member) {
  return AddSlot(outputs_, name, &member, true);
}

void Fields::Attr(std::string_view name, bool& member) { AddAttr(name, &member, Type::kBool); }
void Fields::Attr(std::string_view name, int& member) { AddAttr(name, &member, Type::kInt); }
void Fields::Attr(std::string_view name, int64_t& member) { AddAttr(name, &member, Type::kInt64); }
void Fields::Attr(std::string_view name, float& member) { AddAttr(name, &member, Type::kFloat); }
void Fields::Attr(std::string_view name, std::string& member) {
  AddAttr(name, &member, Type::kString);
}
void Fields::Attr(std::string_view name, Ints& member) { AddAttr(name, &member, Type::kInts); }
void Fields::Attr(std::string_view name, Floats& member) { AddAttr(name, &member, Type::kFloats); }
void Fields::Attr(std::string_view name, Strings& member) {
  AddAttr(name, &member, Type::kStrings);
}
void Fields::Attr(std::string_view name, Tensor& member) { AddAttr(name, &member, Type::kTensor); }
void Fields::Attr(std::string_view name, std::shared_ptr<const Graph>& member) {
  AddAttr(name, &member, Type::kGraph);
}
void Fields::Attr(std::string_view name, PrecisionType& member) {
  AddAttr(name, &member, Type::kPrecision);
}

void Fields::MakeInputsOverwritable() {
  for (Slot& slot : inputs_) slot.overwritable |= !slot.plain;
}

void Fields::AddAttr(std::string_view name, void* member, AttrField::Type type,
                     std::span<const std::string_view> choices) {
  attrs_.push_back({name, member, type, choices});
}

const Slot& SlotAt(const std::vector<Slot>& slots, size_t position) {
  if (position < slots.size()) return slots[position];
  LITE_ENSURE(!slots.empty() && slots.back().variadic, "has ", position + 1,
              " or more arguments where the operator has ", slots.size(), " slots");
  return slots.back();
}

}  // namespace lite
