#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/tensor.h"

namespace lite {

class Graph;

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

// A node's setting. Reading it as another kind is an error, but an integer may be read as a float
// and a single value as a list of one. A flag is an integer, and an enumerator is its name.
class Attribute {
 public:
  enum class Kind : uint8_t { kInt, kFloat, kString, kInts, kFloats, kStrings, kTensor, kGraph };

  // NOLINTBEGIN(*-explicit-*)
  template <std::integral T>
  Attribute(T value) : Attribute(Kind::kInt, static_cast<int64_t>(value)) {}
  Attribute(double value);
  Attribute(const char* value);
  Attribute(std::string_view value);
  Attribute(const std::string& value);
  Attribute(Ints values);
  Attribute(Floats values);
  Attribute(Strings values);
  Attribute(const Tensor& value);
  Attribute(std::shared_ptr<const Graph> value);
  // NOLINTEND(*-explicit-*)
  Attribute(const Attribute& other);
  Attribute& operator=(const Attribute& other);
  ~Attribute();

  Kind kind() const { return kind_; }
  int64_t AsInt() const;
  float AsFloat() const;
  const std::string& AsString() const;
  const Ints& AsInts() const;
  Floats AsFloats() const;
  const Strings& AsStrings() const;
  const Tensor& AsTensor() const;
  std::shared_ptr<const Graph> AsGraph() const;

 private:
  Attribute(Kind kind, int64_t value);
  template <class T>
  const T& As(Kind wanted, Kind also) const;

  Kind kind_;
  std::shared_ptr<const void> value_;  // A list for the first six kinds.
};

std::string_view ToString(Attribute::Kind kind);
std::string ToString(const Attribute& attribute);

// A node's settings by name: `{{"strides", Ints{2, 2}}, {"group", 4}}`.
class Attributes {
 public:
  struct Entry {
    std::string name;
    Attribute value;
  };

  Attributes();
  Attributes(std::initializer_list<Entry> entries);
  Attributes(const Attributes& other);
  Attributes& operator=(const Attributes& other);
  ~Attributes();

  void Set(std::string_view name, const Attribute& value);
  void Erase(std::string_view name);
  const Attribute* Find(std::string_view name) const;

  int64_t GetInt(std::string_view name, int64_t otherwise) const;
  float GetFloat(std::string_view name, float otherwise) const;
  std::string GetString(std::string_view name, std::string_view otherwise = {}) const;
  Ints GetInts(std::string_view name) const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool empty() const { return entries_.empty(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace lite
