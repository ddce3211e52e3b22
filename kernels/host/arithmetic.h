#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

// Arithmetic that is defined for all values of every element type: integers wrap round, and NaN
// wins a maximum or a minimum.
namespace lite::kernels::host {

template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <class T>
bool IsNegative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
bool IsNan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

inline constexpr auto kPlus = []<class T>(T x, T y) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) + static_cast<Wrapping<T>>(y));
};
inline constexpr auto kMinus = []<class T>(T x, T y) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) - static_cast<Wrapping<T>>(y));
};
inline constexpr auto kTimes = []<class T>(T x, T y) {
  return static_cast<T>(static_cast<Wrapping<T>>(x) * static_cast<Wrapping<T>>(y));
};
inline constexpr auto kGreatest = []<class T>(T x, T y) { return x < y || IsNan(y) ? y : x; };
inline constexpr auto kLeast = []<class T>(T x, T y) { return y < x || IsNan(y) ? y : x; };

}  // namespace lite::kernels::host
