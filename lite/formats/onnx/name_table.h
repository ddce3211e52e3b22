#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace lite::onnx {

// Maps borrowed names to numbers. It lies in two arrays: with the names of a large graph,
// std::unordered_map misses the cache several times for each, and leaves the heap in fragments.
class NameTable {
 public:
  // Null if the name is not there.
  const int32_t* Find(std::string_view name) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[Probe(name, Hash(name))];
    return slot.entry != kEmpty ? &entries_[slot.entry].second : nullptr;
  }

  // False, and changes nothing, if the name is there already.
  bool Add(std::string_view name, int32_t number) {
    const size_t before = entries_.size();
    FindOrAdd(name, number);
    return entries_.size() != before;
  }

  void Set(std::string_view name, int32_t number) { FindOrAdd(name, number) = number; }

  void Reserve(size_t names) {
    if (2 * names <= slots_.size()) return;
    const size_t size = std::bit_ceil(2 * names);
    entries_.reserve(size / 2);
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(size))) {
      if (slot.entry != kEmpty) slots_[Probe(entries_[slot.entry].first, slot.hash)] = slot;
    }
  }

 private:
  static constexpr uint32_t kEmpty = ~uint32_t{0};

  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = kEmpty;
  };

  static uint32_t Hash(std::string_view name) {
    return static_cast<uint32_t>(std::hash<std::string_view>()(name));
  }

  // The slot that holds the name, or else the empty one where it belongs.
  size_t Probe(std::string_view name, uint32_t hash) const {
    for (size_t at = hash;; ++at) {
      at &= slots_.size() - 1;
      const Slot& slot = slots_[at];
      if (slot.entry == kEmpty || (slot.hash == hash && entries_[slot.entry].first == name)) {
        return at;
      }
    }
  }

  int32_t& FindOrAdd(std::string_view name, int32_t number) {
    Reserve(entries_.size() + 1);
    const uint32_t hash = Hash(name);
    Slot& slot = slots_[Probe(name, hash)];
    if (slot.entry == kEmpty) {
      slot = {hash, static_cast<uint32_t>(entries_.size())};
      entries_.emplace_back(name, number);
    }
    return entries_[slot.entry].second;
  }

  std::vector<Slot> slots_;  // A power of two of them, at most half in use.
  std::vector<std::pair<std::string_view, int32_t>> entries_;
};

}  // namespace lite::onnx
