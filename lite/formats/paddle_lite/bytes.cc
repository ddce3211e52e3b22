#include "lite/formats/paddle_lite/bytes.h"

#include "lite/core/error.h"

namespace lite::nb {

Bytes Cursor::Take(uint64_t count, size_t item_size) {
  LITE_ENSURE(count <= rest_.size() / item_size, "a part of it reaches beyond its end");
  const Bytes taken = rest_.first(static_cast<size_t>(count) * item_size);
  rest_ = rest_.subspan(taken.size());
  return taken;
}

Bytes Cursor::List(size_t item_size) { return Take(Number<uint64_t>(), item_size); }

FlatTable FlatTable::Root(FlatBuffer& buffer) {
  return {buffer, Cursor(buffer.bytes).Number<uint32_t>()};
}

Cursor FlatTable::From(uint64_t position) const {
  Cursor cursor(buffer_->bytes);
  cursor.Take(position);
  return cursor;
}

// A table begins with the distance back to its layout, which holds the layout's size, the table's
// size, and then where in the table each field lies.
uint64_t FlatTable::FieldPosition(int field) const {
  if (position_ == 0) return 0;
  const uint64_t layout = position_ - static_cast<uint64_t>(From(position_).Number<int32_t>());
  const uint64_t entry = 4 + 2 * field;
  if (entry >= From(layout).Number<uint16_t>()) return 0;
  const auto offset = From(layout + entry).Number<uint16_t>();
  return offset == 0 ? 0 : position_ + offset;
}

uint64_t FlatTable::Follow(uint64_t position) const {
  return position == 0 ? 0 : position + From(position).Number<uint32_t>();
}

uint64_t FlatTable::ItemPosition(int field, uint32_t index) const {
  Spend(4);
  return Follow(Follow(FieldPosition(field)) + 4 + 4 * uint64_t{index});
}

Bytes FlatTable::ListAt(uint64_t position, size_t item_size) const {
  if (position == 0) return {};
  Cursor cursor = From(position);
  const Bytes items = cursor.Take(cursor.Number<uint32_t>(), item_size);
  Spend(items.size());
  return items;
}

void FlatTable::Spend(uint64_t size) const {
  LITE_ENSURE(size <= buffer_->allowance, "its parts overlap");
  buffer_->allowance -= size;
}

Bytes FlatTable::Scalar(int field, size_t size) const {
  const uint64_t position = FieldPosition(field);
  return position == 0 ? Bytes() : From(position).Take(size);
}

Bytes FlatTable::List(int field, size_t item_size) const {
  return ListAt(Follow(FieldPosition(field)), item_size);
}

FlatTable FlatTable::Table(int field) const { return {*buffer_, Follow(FieldPosition(field))}; }

uint32_t FlatTable::Count(int field) const {
  const uint64_t position = Follow(FieldPosition(field));
  return position == 0 ? 0 : From(position).Number<uint32_t>();
}

FlatTable FlatTable::TableAt(int field, uint32_t index) const {
  return {*buffer_, ItemPosition(field, index)};
}

std::string_view FlatTable::TextAt(int field, uint32_t index) const {
  return AsText(ListAt(ItemPosition(field, index), 1));
}

}  // namespace lite::nb
