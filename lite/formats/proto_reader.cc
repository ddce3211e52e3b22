#include "lite/formats/proto_reader.h"

#include <bit>
#include <cstring>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "lite/core/error.h"

namespace lite {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr auto kVarint = static_cast<uint32_t>(protozero::pbf_wire_type::varint);
constexpr auto kFixed32 = static_cast<uint32_t>(protozero::pbf_wire_type::fixed32);
constexpr auto kFixed64 = static_cast<uint32_t>(protozero::pbf_wire_type::fixed64);
constexpr auto kDelimited = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
constexpr uint64_t kMaxField = (1 << 29) - 1;

constexpr const char* kDamaged = "the file is damaged or cut short: ";

uint64_t TakeVarint(std::span<const std::byte>& bytes) {
  const auto* begin = reinterpret_cast<const char*>(bytes.data());
  const char* position = begin;
  try {
    const uint64_t value = protozero::decode_varint(&position, begin + bytes.size());
    bytes = bytes.subspan(position - begin);
    return value;
  } catch (const protozero::exception&) {
    LITE_THROW(kInvalid, kDamaged, "a number has no end");
  }
}

}  // namespace

// protozero's own pbf_reader would cut the lengths to 32 bits.
bool ProtoReader::Next() {
  if (rest_.empty()) return false;
  const uint64_t key = TakeVarint(rest_);
  LITE_ENSURE(key >> 3 != 0 && key >> 3 <= kMaxField, kDamaged, "a field has number ", key >> 3);
  field_ = static_cast<uint32_t>(key >> 3);
  wire_type_ = key & 7;
  uint64_t length = 0;
  if (wire_type_ == kVarint) {
    varint_ = TakeVarint(rest_);
  } else if (wire_type_ == kDelimited) {
    length = TakeVarint(rest_);
  } else {
    LITE_ENSURE(wire_type_ == kFixed32 || wire_type_ == kFixed64, kDamaged, "field ", field_,
                " has wire type ", wire_type_);
    length = wire_type_ == kFixed32 ? 4 : 8;
  }
  LITE_ENSURE(length <= rest_.size(), kDamaged, "field ", field_, " needs ", length, " bytes, but ",
              rest_.size(), " are left");
  payload_ = rest_.first(static_cast<size_t>(length));
  rest_ = rest_.subspan(payload_.size());
  return true;
}

void ProtoReader::Expect(uint32_t wire_type) const {
  LITE_ENSURE(wire_type_ == wire_type, kDamaged, "field ", field_, " has wire type ", wire_type_,
              " in place of ", wire_type);
}

int64_t ProtoReader::Int() const {
  Expect(kVarint);
  return static_cast<int64_t>(varint_);
}

float ProtoReader::Float() const {
  Expect(kFixed32);
  float value = 0;
  std::memcpy(&value, payload_.data(), sizeof(value));
  return value;
}

std::span<const std::byte> ProtoReader::Bytes() const {
  Expect(kDelimited);
  return payload_;
}

std::string_view ProtoReader::String() const {
  return {reinterpret_cast<const char*>(Bytes().data()), payload_.size()};
}

void ProtoReader::AppendTo(std::vector<int64_t>& values) const {
  if (wire_type_ != kDelimited) return values.push_back(Int());
  for (std::span<const std::byte> packed = payload_; !packed.empty();) {
    values.push_back(static_cast<int64_t>(TakeVarint(packed)));
  }
}

template <class T>
void ProtoReader::AppendFixed(std::vector<T>& values, uint32_t wire_type) const {
  if (wire_type_ != kDelimited) Expect(wire_type);
  LITE_ENSURE(payload_.size() % sizeof(T) == 0, kDamaged, "field ", field_,
              " ends inside a number");
  if (payload_.empty()) return;
  const size_t before = values.size();
  values.resize(before + payload_.size() / sizeof(T));
  std::memcpy(&values[before], payload_.data(), payload_.size());
}

void ProtoReader::AppendTo(std::vector<float>& values) const { AppendFixed(values, kFixed32); }

void ProtoReader::AppendTo(std::vector<double>& values) const { AppendFixed(values, kFixed64); }

}  // namespace lite
