#include <algorithm>
#include <bit>
#include <iterator>
#include <optional>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <vector>

#include "lite/core/error.h"
#include "tests/fuzz/mutators.h"

namespace lite::fuzz {
namespace {

// Deeper than the limit max_nesting that the fuzzer sets.
constexpr int kMaxDepth = 40;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// A field of a message whose schema is not known. One that holds fields of its own has no bytes.
struct Field {
  WireType wire_type() const { return static_cast<WireType>(key & 7); }

  uint64_t key = 0;
  uint64_t path = 0;  // A hash of the keys that lead to it, which stands for its type.
  std::string bytes;
  std::vector<Field> fields;
};

std::string Varint(uint64_t value) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, value);
  return bytes;
}

// Exceptions would be far slower, since most texts fail.
std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// Empty for bytes that are no message.
std::vector<Field> Parse(std::string_view rest, uint64_t path, int depth) {
  std::vector<Field> fields;
  while (!rest.empty()) {
    Field& field = fields.emplace_back();
    field.key = TakeVarint(rest).value_or(0);
    field.path = path * 1000003 + field.key;
    std::optional<uint64_t> size;
    if (field.wire_type() == kDelimited) size = TakeVarint(rest);
    if (field.wire_type() == kFixed32) size = 4;
    if (field.wire_type() == kFixed64) size = 8;
    if (std::string_view after = rest; field.wire_type() == kVarint && TakeVarint(after)) {
      size = rest.size() - after.size();
    }
    if (field.key >> 3 == 0 || !size || *size > rest.size()) return {};
    const std::string_view bytes = rest.substr(0, *size);
    rest.remove_prefix(*size);
    const bool is_text = std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; });
    if (field.wire_type() == kDelimited && !is_text && depth < kMaxDepth) {
      field.fields = Parse(bytes, field.path, depth + 1);
    }
    if (field.fields.empty()) field.bytes = bytes;
  }
  return fields;
}

std::string Serialize(const std::vector<Field>& fields) {
  std::string message;
  for (const Field& field : fields) {
    const std::string bytes = field.bytes + Serialize(field.fields);
    message += Varint(field.key);
    if (field.wire_type() == kDelimited) message += Varint(bytes.size());
    message += bytes;
  }
  return message;
}

struct Position {
  Field& field() const { return (*list)[index]; }

  std::vector<Field>* list;
  size_t index;
};

void ListPositions(std::vector<Field>& fields, std::vector<Position>& positions) {
  for (size_t i = 0; i < fields.size(); ++i) {
    positions.push_back({&fields, i});
    ListPositions(fields[i].fields, positions);
  }
}

template <class T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

void ChangeValue(Field& field, Dice& dice) {
  std::string& bytes = field.bytes;
  if (field.wire_type() == kVarint) {
    std::string_view old = bytes;
    bytes = Varint(dice.Integer(static_cast<int64_t>(TakeVarint(old).value_or(0))));
  } else if (field.wire_type() == kFixed64) {
    bytes = BytesOf(dice.Real());
  } else if (bytes.size() % 8 == 0 && !bytes.empty() && dice.OneIn(2)) {
    bytes.replace(dice.Below(std::ssize(bytes) / 8) * 8, 8, BytesOf(dice.Integer(0)));
  } else if (bytes.size() % 4 == 0 && !bytes.empty()) {
    bytes.replace(dice.Below(std::ssize(bytes) / 4) * 4, 4,
                  dice.OneIn(2) ? BytesOf(static_cast<float>(dice.Real()))
                                : BytesOf(static_cast<int32_t>(dice.Integer(0))));
  } else {  // Perhaps a packed list.
    bytes.replace(dice.Below(std::ssize(bytes) + 1), dice.Below(2), Varint(dice.Integer(0)));
  }
}

// A value in a JSON text, with the name of its member, if it has one.
struct JsonValue {
  size_t begin = 0;
  size_t size = 0;
  std::string_view name;
};

std::vector<JsonValue> ListJsonValues(std::string_view text) {
  std::vector<JsonValue> values;
  std::vector<size_t> open;
  std::string_view name;
  for (size_t at = 0, end = 0; at < text.size() && text[at] != '\0'; at = end) {
    const char c = text[at];
    end = at + 1;
    if (c == '[' || c == '{') {
      open.push_back(values.size());
      values.push_back({at, 1, name});
    } else if ((c == ']' || c == '}') && !open.empty()) {
      JsonValue& closed = values[open.back()];
      closed.size = end - closed.begin;
      name = closed.name;
      open.pop_back();
    } else if (c != ',' && c != ':' && c > ' ') {
      end = std::min(c == '"' ? text.find('"', end) : text.find_first_of(",]}", end) - 1,
                     text.size() - 1) +
            1;
      if (text.substr(end).starts_with(':')) {
        name = text.substr(at, end - at);
      } else {
        values.push_back({at, end - at, name});
      }
    }
  }
  return values;
}

}  // namespace

std::string MutateProto(std::string_view file, std::string_view other, Dice& dice) {
  std::vector<Field> message = Parse(file, 0, 0);
  std::vector<Field> lender = Parse(other, 0, 0);
  std::vector<Position> positions;
  std::vector<Position> offers;
  ListPositions(message, positions);
  ListPositions(lender, offers);
  if (positions.empty()) return std::string(other);

  const Position position = dice.Pick(positions);
  Field& field = position.field();
  const bool same_type = !dice.OneIn(8);
  std::erase_if(offers, [&](const Position& offer) {
    return same_type ? offer.field().path != field.path : offer.field().key != field.key;
  });
  const Field borrowed = offers.empty() ? field : dice.Pick(offers).field();
  const auto here = position.list->begin() + static_cast<ptrdiff_t>(position.index);
  const int64_t choice = dice.Below(8);
  if (choice == 0) {
    position.list->erase(here);
  } else if (choice == 1) {
    position.list->insert(here, borrowed);
  } else if (choice <= 3 || !field.fields.empty()) {
    field = borrowed;
  } else {
    ChangeValue(field, dice);
  }
  return Serialize(message);
}

std::string MutateJson(std::string_view file, std::string_view other, Dice& dice) {
  std::vector<JsonValue> values = ListJsonValues(file);
  if (values.empty()) return std::string(other);
  const JsonValue value = dice.Pick(values);
  const std::string_view old = file.substr(value.begin, value.size);

  std::vector<JsonValue> offers = ListJsonValues(other);
  if (!dice.OneIn(8)) {
    std::erase_if(offers, [&](const JsonValue& offer) { return offer.name != value.name; });
  }
  std::string_view borrowed = old;
  if (!offers.empty()) {
    const JsonValue& offer = dice.Pick(offers);
    borrowed = other.substr(offer.begin, offer.size);
  }

  std::string text(file);
  const bool is_number = old.find_first_of("-0123456789") == 0;
  if (is_number && !dice.OneIn(4)) {
    return text.replace(value.begin, value.size,
                        dice.OneIn(6) ? StrCat(dice.Real()) : StrCat(dice.Integer(1)));
  }
  const bool in_list = value.begin > 0 && file[value.begin - 1] != ':';
  if (in_list && dice.OneIn(3)) return text.insert(value.begin, StrCat(borrowed, ","));
  if (in_list && dice.OneIn(3)) {
    const size_t comma = file[value.begin - 1] == ',' ? 1 : 0;
    return text.erase(value.begin - comma, value.size + comma);
  }
  if (dice.OneIn(6)) borrowed = dice.Among({"[]", "{}", "null", "true", "false", "\"\"", "0"});
  return text.replace(value.begin, value.size, borrowed);
}

}  // namespace lite::fuzz
