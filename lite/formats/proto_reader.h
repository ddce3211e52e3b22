#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite {

// Walks the fields of one protobuf message, without trusting it: damage, or a field read as another
// wire type than it has, is a lite::Error. What it returns points into the message. It never
// recurses, so a caller that does must bound its own depth.
//
//   for (ProtoReader reader(bytes); reader.Next();) {
//     if (reader.field() == 1) name = reader.String();
//   }
class ProtoReader {
 public:
  explicit ProtoReader(std::span<const std::byte> message) : rest_(message) {}

  // Moves to the next field, whether or not this one was read. False at the end.
  bool Next();
  uint32_t field() const { return field_; }
  // Whether the field is a string, a message or a packed list.
  bool has_bytes() const { return wire_type_ == 2; }

  int64_t Int() const;  // Also int32, uint64, bool and enum.
  float Float() const;
  std::span<const std::byte> Bytes() const;
  std::string_view String() const;
  ProtoReader Message() const { return ProtoReader(Bytes()); }

  // For a repeated field, packed or not.
  void AppendTo(std::vector<int64_t>& values) const;
  void AppendTo(std::vector<float>& values) const;
  void AppendTo(std::vector<double>& values) const;

 private:
  void Expect(uint32_t wire_type) const;
  template <class T>
  void AppendFixed(std::vector<T>& values, uint32_t wire_type) const;

  std::span<const std::byte> rest_;
  uint32_t field_ = 0;
  uint32_t wire_type_ = 0;
  uint64_t varint_ = 0;
  std::span<const std::byte> payload_;  // Of every wire type but varint.
};

}  // namespace lite

LITE_EXPORT_END
