#pragma once

// Two ways to walk the bytes of an .nb file. Neither trusts them, and neither needs them aligned,
// which the FlatBuffers in such a file are not.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace lite::nb {

using Bytes = std::span<const std::byte>;

// `bytes` must hold more than `index` of them.
template <class T>
T NumberAt(Bytes bytes, size_t index = 0) {
  T number;
  std::memcpy(&number, bytes.data() + index * sizeof(T), sizeof(T));
  return number;
}

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Takes fields off the front.
class Cursor {
 public:
  explicit Cursor(Bytes bytes) : rest_(bytes) {}

  Bytes Take(uint64_t count, size_t item_size = 1);
  template <class T>
  T Number() {
    return NumberAt<T>(Take(sizeof(T)));
  }
  // Items that follow their count of 64 bits.
  Bytes List(size_t item_size);
  std::string_view Text() { return AsText(List(1)); }
  Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
};

// The bytes of one FlatBuffer. Its tables may share their parts, so that a small one could stand
// for a huge program; hence no more may be read from it than twice its size.
struct FlatBuffer {
  explicit FlatBuffer(Bytes all) : bytes(all), allowance(2 * uint64_t{all.size()}) {}

  Bytes bytes;
  uint64_t allowance;
};

// A table of a FlatBuffer. Fields are asked for by their position in the schema, and one that is
// absent reads as zero or as empty.
class FlatTable {
 public:
  static FlatTable Root(FlatBuffer& buffer);

  template <class T>
  T Number(int field) const {
    const Bytes bytes = Scalar(field, sizeof(T));
    return bytes.empty() ? T() : NumberAt<T>(bytes);
  }
  Bytes Scalar(int field, size_t size) const;
  Bytes List(int field, size_t item_size) const;
  std::string_view Text(int field) const { return AsText(List(field, 1)); }
  FlatTable Table(int field) const;

  // For lists of tables and of strings.
  uint32_t Count(int field) const;
  FlatTable TableAt(int field, uint32_t index) const;
  std::string_view TextAt(int field, uint32_t index) const;

 private:
  FlatTable(FlatBuffer& buffer, uint64_t position) : buffer_(&buffer), position_(position) {}

  // Positions count from the buffer's start. 0 stands for what is absent.
  Cursor From(uint64_t position) const;
  uint64_t FieldPosition(int field) const;
  uint64_t Follow(uint64_t position) const;
  uint64_t ItemPosition(int field, uint32_t index) const;
  Bytes ListAt(uint64_t position, size_t item_size) const;
  void Spend(uint64_t size) const;

  FlatBuffer* buffer_;
  uint64_t position_;
};

}  // namespace lite::nb
