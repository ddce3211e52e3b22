#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>

#include "lite/check/recipe.h"

namespace lite::fuzz {

// A mutator's randomness, with a taste for the numbers at which code breaks.
class Dice : public check::Random {
 public:
  using Random::Random;

  bool OneIn(int64_t count) { return Below(count) == 0; }

  // An item of a list that is not empty.
  template <class List>
  auto& Pick(List& list) {
    return *std::next(std::begin(list), Below(std::ssize(list)));
  }
  template <class T>
  T Among(std::initializer_list<T> choices) {
    return Pick(choices);
  }

  // From now on one huge number keeps coming up, as a window's padding must with its dilation.
  void Obsess() { obsession_ = OneIn(2) ? INT32_MAX : Huge(); }
  bool obsessed() const { return obsession_ != 0; }

  int64_t Integer(int64_t old) {
    if (obsessed() && !OneIn(4)) return obsession_;
    const auto bits = static_cast<uint64_t>(old);
    switch (Below(8)) {
      case 0:
        return static_cast<int64_t>(Among<uint64_t>({bits + 1, bits - 1, bits * 2, 0 - bits}));
      case 1:
        return Huge();
      case 2:
        return Among<int64_t>({-Huge(), INT32_MIN, INT64_MIN, INT64_MAX});
      case 3:
        return Below(70);
      default:
        return Below(8) - 2;
    }
  }

  // At or beside a power of two.
  int64_t Huge() {
    if (obsessed() && OneIn(2)) return obsession_;
    const int64_t bits = OneIn(2) ? Among({15, 16, 30, 31, 32, 47, 48, 62}) : 6 + Below(57);
    return (int64_t{1} << bits) + Below(3) - 1;
  }

  double Real() {
    using Range = std::numeric_limits<double>;
    if (OneIn(2)) return static_cast<double>(Below(33) - 8) / 4;
    const double size = Among({0.0, 1e-40, 1e-20, 1e-3, 300.0, 1e5, 3e9, 1e19, 3e38,
                               Range::infinity(), Range::quiet_NaN()});
    return OneIn(3) ? -size : size;
  }

 private:
  int64_t obsession_ = 0;
};

}  // namespace lite::fuzz
