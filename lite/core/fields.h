#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lite/core/attribute.h"
#include "lite/core/tensor.h"

namespace lite {

// One input or output of an operator.
struct Slot {
  // May be absent, and is then a null pointer.
  Slot& Optional() { return Set(optional); }
  // Holds indices, flags or the like: the kernel's precision does not apply to it.
  Slot& OwnType() { return Set(own_type); }
  // Is always row-major, like weights: the kernel's layout does not apply to it.
  Slot& Plain() { return Set(plain); }
  // InferShape reads its values. It may read the values of no other input.
  Slot& ShapesOutput() { return Set(shapes_output).OwnType().Plain(); }
  // Only its shape and LoD are read, so any type and layout will do, and it may have no data.
  Slot& DataUnused() { return Set(data_unused).OwnType(); }
  // The first output has this input's shape, and may be written over it by a kernel that is
  // registered as InPlace. An operator that broadcasts marks all the inputs that take part.
  Slot& Overwritable() { return Set(overwritable); }

  Slot& Set(bool& flag) {
    flag = true;
    return *this;
  }

  std::string_view name;
  void* member = nullptr;
  bool variadic = false;
  bool optional = false;
  bool own_type = false;
  bool plain = false;
  bool shapes_output = false;
  bool data_unused = false;
  bool overwritable = false;
};

// One attribute of an operator. Its default is the member's initial value.
struct AttrField {
  enum class Type : uint8_t {
    kBool,
    kInt,
    kInt64,
    kFloat,
    kString,
    kInts,
    kFloats,
    kStrings,
    kTensor,
    kGraph,
    kEnum,
    kPrecision,
  };

  void Store(const Attribute& value) const;
  Attribute Load() const;

  std::string_view name;
  void* member = nullptr;
  Type type = Type::kInt;
  std::span<const std::string_view> choices;  // Of an enumeration.
};

// The list that a Param's Describe fills in. Binding, checking, printing and the manual's tables
// all derive from it. A node gives its inputs and outputs by position, so slots of a released
// operator may only be appended; a variadic slot stands last and takes the rest.
class Fields {
 public:
  Fields();
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;
  ~Fields();

  Slot& Input(std::string_view name, const Tensor*& member);
  Slot& Input(std::string_view name, std::vector<const Tensor*>& member);
  Slot& Output(std::string_view name, Tensor*& member);
  Slot& Output(std::string_view name, std::vector<Tensor*>& member);

  void Attr(std::string_view name, bool& member);
  void Attr(std::string_view name, int& member);
  void Attr(std::string_view name, int64_t& member);
  void Attr(std::string_view name, float& member);
  void Attr(std::string_view name, std::string& member);
  void Attr(std::string_view name, Ints& member);
  void Attr(std::string_view name, Floats& member);
  void Attr(std::string_view name, Strings& member);
  void Attr(std::string_view name, Tensor& member);
  void Attr(std::string_view name, std::shared_ptr<const Graph>& member);
  void Attr(std::string_view name, PrecisionType& member);  // Given by name: "int64".
  // An enumeration over uint8_t, given by name. `choices` must outlive the program.
  template <class Enum>
    requires std::is_same_v<std::underlying_type_t<Enum>, uint8_t>
  void Attr(std::string_view name, Enum& member, std::span<const std::string_view> choices) {
    AddAttr(name, &member, AttrField::Type::kEnum, choices);
  }

  // For an elementwise operator: all inputs but the Plain ones.
  void MakeInputsOverwritable();

  const std::vector<Slot>& inputs() const { return inputs_; }
  const std::vector<Slot>& outputs() const { return outputs_; }
  const std::vector<AttrField>& attrs() const { return attrs_; }

 private:
  void AddAttr(std::string_view name, void* member, AttrField::Type type,
               std::span<const std::string_view> choices = {});

  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<AttrField> attrs_;
};

// The slot that a node's argument at `position` falls in. Past the last one is an error.
const Slot& SlotAt(const std::vector<Slot>& slots, size_t position);

}  // namespace lite
