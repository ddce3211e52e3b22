#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lite::check {

// SplitMix64, which gives the same numbers with every compiler and on every machine.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  int64_t Below(int64_t count) {
    return static_cast<int64_t>(Next() % static_cast<uint64_t>(count));
  }
  double Unit() { return static_cast<double>(static_cast<int64_t>(Next() >> 11)) * 0x1p-53; }

 private:
  uint64_t state_;
};

// The random draws that made a case, each stored as its distance from the least value allowed. Any
// list of numbers makes a valid case, with missing ones read as 0, so a failure can be shrunk by
// lowering and removing numbers without knowing what they mean.
struct Recipe {
  int64_t seed = 0;  // Seeds the elements of the tensors.
  std::vector<std::vector<int64_t>> streams;
};

// "7/1.0.3/2.2"
std::string ToString(const Recipe& recipe);
Recipe ParseRecipe(std::string_view text);

// Reads one stream of a recipe. Past its end it appends random draws, or 0 if `random` is null.
class Draws {
 public:
  Draws(std::vector<int64_t>& stream, Random* random) : stream_(stream), random_(random) {}

  int64_t Index(int64_t count);
  int64_t Int(int64_t least, int64_t most);
  bool Chance(double probability);
  size_t position() const { return position_; }

 private:
  bool IsFresh() const { return random_ != nullptr && position_ == stream_.size(); }
  int64_t Take(int64_t most, int64_t fresh);

  std::vector<int64_t>& stream_;
  Random* random_;
  size_t position_ = 0;
};

}  // namespace lite::check
