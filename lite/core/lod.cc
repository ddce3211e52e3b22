#include "lite/core/lod.h"

#include <algorithm>

#include "lite/core/error.h"

namespace lite {
namespace {

// False only if no offset falls. Every run checks every input's LoD, so this is written for the
// compiler to vectorise: blocks of a fixed size, and no comparison.
bool MayFall(const LoD::Level& level) {
  constexpr size_t kBlock = 32;
  uint64_t signs = 0;
  const auto add = [&](size_t i) { signs |= level[i + 1] | (level[i + 1] - level[i]); };
  size_t i = 0;
  for (; i + kBlock < level.size(); i += kBlock) {
    for (size_t j = 0; j < kBlock; ++j) add(i + j);
  }
  for (; i + 1 < level.size(); ++i) add(i);
  return signs >> 63 != 0;
}

}  // namespace

LoD::LoD(const LoD& other) { *this = other; }

LoD& LoD::operator=(const LoD& other) {
  if (this == &other) return *this;
  clear();
  for (const Level& level : other) AddLevel() = level;
  return *this;
}

LoD::~LoD() = default;

LoD LoD::FromOffsets(const std::vector<Level>& offsets) {
  LoD lod;
  for (const Level& level : offsets) lod.AddLevel() = level;
  return lod;
}

LoD LoD::FromLengths(const std::vector<Level>& lengths) {
  LoD lod;
  for (const Level& level : lengths) {
    Level& offsets = lod.AddLevel();
    for (const uint64_t length : level) offsets.push_back(offsets.back() + length);
  }
  return lod;
}

LoD::Level& LoD::AddLevel() {
  if (size_ == levels_.size()) levels_.emplace_back();
  levels_[size_].assign(1, 0);
  return levels_[size_++];
}

void LoD::Validate(int64_t rows) const {
  auto items = static_cast<uint64_t>(rows);
  for (size_t l = size_; l-- > 0;) {
    const Level& level = levels_[l];
    LITE_ENSURE(!level.empty(), "LoD level ", l, " is empty; it needs at least the offset 0");
    LITE_ENSURE(level[0] == 0, "LoD level ", l, " has ", level[0],
                " at position 0, but offsets start at 0 (were these lengths?)");
    for (size_t i = MayFall(level) ? 1 : level.size(); i < level.size(); ++i) {
      LITE_ENSURE(level[i] >= level[i - 1], "LoD level ", l, " falls from ", level[i - 1], " to ",
                  level[i], " at position ", i);
    }
    LITE_ENSURE(level.back() == items, "LoD level ", l, " ends with ", level.back(),
                " at position ", level.size() - 1, ", but there are ", items,
                l + 1 == size_ ? " rows" : " sequences in the next level");
    items = level.size() - 1;
  }
}

bool LoD::operator==(const LoD& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

}  // namespace lite
