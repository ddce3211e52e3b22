#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lite {

// Level of detail: how a tensor's rows form sequences, and those form longer ones. Each level is
// a list of offsets that starts at 0 and never falls. The last level ends at the row count, and
// an outer one at the next level's sequence count. Clearing and assigning keep the storage.
class LoD {
 public:
  using Level = std::vector<uint64_t>;

  LoD() = default;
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

  // An error, which names the level and position, unless this describes `rows` rows.
  void Validate(int64_t rows) const;

  bool operator==(const LoD& other) const;

 private:
  std::vector<Level> levels_;
  size_t size_ = 0;
};

}  // namespace lite
