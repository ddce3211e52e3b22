#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "lite/core/error.h"

namespace lite {

// Level of detail: how a tensor's rows form sequences, and those form longer ones. Each level is
// a list of offsets that starts at 0 and never falls. The last level ends at the row count, and
// an outer one at the next level's sequence count. Clearing and assigning keep the storage.
class LoD {
 public:
  using Level = std::vector<uint64_t>;

  LoD() = default;
  LoD(std::initializer_list<Level> offsets) : levels_(offsets), size_(offsets.size()) {}
  LoD(const std::vector<Level>& offsets)
      : levels_(offsets), size_(offsets.size()) {}  // NOLINT(*-explicit-*)
  explicit LoD(size_t levels, const Level& each = {}) : levels_(levels, each), size_(levels) {}
  LoD(const Level* first, const Level* last) : levels_(first, last), size_(levels_.size()) {}
  LoD(const LoD& other);
  LoD& operator=(const LoD& other);
  ~LoD();

  static LoD FromOffsets(const std::vector<Level>& offsets);  // {{0, 2, 5}}
  static LoD FromLengths(const std::vector<Level>& lengths);  // {{2, 3}}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Level& operator[](size_t level) const { return levels_[level]; }
  const Level& back() const { return levels_[size_ - 1]; }
  const Level* begin() const { return levels_.data(); }
  const Level* end() const { return levels_.data() + size_; }

  void clear() { size_ = 0; }
  // Appends an innermost level that holds only the offset 0.
  Level& AddLevel();

  // The members of the vector of levels that Paddle-Lite's LoD is. A missing level is an error.
  Level& operator[](size_t level) { return at(level); }
  Level& at(size_t level) { return levels_[Checked(level)]; }
  const Level& at(size_t level) const { return levels_[Checked(level)]; }
  Level& front() { return at(0); }
  const Level& front() const { return at(0); }
  Level& back() { return at(size_ - 1); }
  Level* begin() { return levels_.data(); }
  Level* end() { return levels_.data() + size_; }
  void push_back(const Level& level) {
    if (size_ == levels_.size()) {
      levels_.push_back(level);
    } else {
      levels_[size_] = level;
    }
    ++size_;
  }
  template <class... Arguments>
  Level& emplace_back(Arguments&&... arguments) {
    push_back(Level(std::forward<Arguments>(arguments)...));
    return back();
  }
  void assign(const Level* first, const Level* last) { *this = LoD(first, last); }
  void reserve(size_t levels) { levels_.reserve(levels); }
  void pop_back() { size_ = Checked(size_ - 1); }
  void resize(size_t levels) {
    while (size_ < levels) AddLevel().clear();
    size_ = levels;
  }
  operator std::vector<Level>() const { return {begin(), end()}; }  // NOLINT(*-explicit-*)

  // An error, which names the level and position, unless this describes `rows` rows.
  void Validate(int64_t rows) const;

  bool operator==(const LoD& other) const;

 private:
  size_t Checked(size_t level) const {
    LITE_ENSURE(level < size_, "a LoD of ", size_, " levels has no level ",
                static_cast<ptrdiff_t>(level));
    return level;
  }

  std::vector<Level> levels_;
  size_t size_ = 0;
};

}  // namespace lite
