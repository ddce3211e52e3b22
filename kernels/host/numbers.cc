#include "kernels/host/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

template <class To, class From>
To ConvertNumber(From value) {
  if constexpr (std::is_same_v<From, Float16> || std::is_same_v<From, BFloat16>) {
    return ConvertNumber<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Float16> || std::is_same_v<To, BFloat16>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else {
    if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      using Range = std::numeric_limits<To>;
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Range::min())) return Range::min();
      if (value >= static_cast<From>(Range::max())) return Range::max();
    }
    return static_cast<To>(value);
  }
}

template <class Wide, bool kSigned>
Wide LoadNibble(const void* data, int64_t i) {
  constexpr int kSign = kSigned ? 8 : 0;
  const int nibble = static_cast<const uint8_t*>(data)[i / 2] >> (i % 2 * 4) & 15;
  return static_cast<Wide>((nibble ^ kSign) - kSign);
}

template <class Wide, bool kSigned>
void StoreNibble(void* data, int64_t i, Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) {
    value = std::clamp<Wide>(value, kSigned ? -8 : 0, kSigned ? 7 : 15);
  }
  const int nibble = ConvertNumber<int8_t>(value) & 15;
  uint8_t& pair = static_cast<uint8_t*>(data)[i / 2];
  pair = static_cast<uint8_t>(i % 2 == 0 ? nibble : pair | nibble << 4);
}

}  // namespace

template <class Wide>
Reader<Wide>::Reader(const Tensor* tensor, Wide otherwise) : otherwise_(otherwise) {
  if (tensor == nullptr) return;
  data_ = tensor->raw_data();
  if (tensor->precision() == PRECISION(kInt4)) load_ = LoadNibble<Wide, true>;
  if (tensor->precision() == PRECISION(kUInt4)) load_ = LoadNibble<Wide, false>;
  if (load_ != nullptr) return;
  VisitType<kAllTypes | SetOf(PRECISION(kBF16))>(tensor->precision(), [&]<class T>() {
    load_ = [](const void* data, int64_t i) {
      return ConvertNumber<Wide>(static_cast<const T*>(data)[i]);
    };
  });
}

template <class Wide>
Writer<Wide>::Writer(Tensor* tensor) {
  if (tensor == nullptr) return;
  data_ = tensor->mutable_raw_data();
  if (tensor->precision() == PRECISION(kInt4)) store_ = StoreNibble<Wide, true>;
  if (tensor->precision() == PRECISION(kUInt4)) store_ = StoreNibble<Wide, false>;
  if (store_ != nullptr) return;
  VisitType<kAllTypes | SetOf(PRECISION(kBF16))>(tensor->precision(), [&]<class T>() {
    store_ = [](void* data, int64_t i, Wide value) {
      static_cast<T*>(data)[i] = ConvertNumber<T>(value);
    };
  });
}

template class Reader<double>;
template class Reader<int64_t>;
template class Reader<uint64_t>;
template class Writer<double>;
template class Writer<int64_t>;
template class Writer<uint64_t>;

void ZeroFill(Tensor& tensor) {
  if (tensor.numel() > 0) std::memset(tensor.mutable_raw_data(), 0, tensor.bytes());
}

}  // namespace lite::kernels::host
