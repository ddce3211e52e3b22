#include "lite/check/compare.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <vector>

namespace lite::check {
namespace {

bool IsReal(PrecisionType precision) {
  return (SetOf(precision) & (kFloatTypes | SetOf(PRECISION(kFP16), PRECISION(kBF16)))) != 0;
}

std::vector<double> AsDoubles(const Tensor& tensor) {
  if (tensor.precision() == PRECISION(kFloat)) {
    return {tensor.values<float>().begin(), tensor.values<float>().end()};
  }
  std::vector<double> values(static_cast<size_t>(tensor.numel()));
  for (int64_t i = 0; i < tensor.numel(); ++i) values[i] = tensor.RealAt(i);
  return values;
}

std::string ElementText(const Tensor& tensor, int64_t i) {
  if (tensor.precision() == PRECISION(kUInt64)) return StrCat(tensor.data<uint64_t>()[i]);
  return IsReal(tensor.precision()) ? StrCat(tensor.RealAt(i)) : StrCat(tensor.IntAt(i));
}

}  // namespace

std::string ValueDifference(const Tensor& actual, const Tensor& expected,
                            const Tolerance& tolerance) {
  if (actual.precision() != expected.precision() || actual.dims() != expected.dims()) {
    return StrCat("is ", actual, ", but should be ", expected);
  }
  const auto* actual_bytes = static_cast<const std::byte*>(actual.raw_data());
  const auto* expected_bytes = static_cast<const std::byte*>(expected.raw_data());
  if (std::memcmp(actual_bytes, expected_bytes, actual.bytes()) == 0) return {};

  const std::vector<double> got = AsDoubles(actual);
  const std::vector<double> want = AsDoubles(expected);
  double largest = 0;
  for (const double value : want) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double slack = tolerance.absolute + tolerance.of_largest * largest;
  const size_t size = SizeOf(actual.precision());
  const bool real = IsReal(actual.precision());
  const auto matches = [&](size_t i) {
    const double error = std::abs(got[i] - want[i]);
    if (!real) {  // Doubles cannot tell large integers apart.
      if (tolerance.steps > 0 || size == 0) return error <= static_cast<double>(tolerance.steps);
      return std::memcmp(actual_bytes + i * size, expected_bytes + i * size, size) == 0;
    }
    if (std::isnan(want[i])) return std::isnan(got[i]);
    if (std::isinf(want[i])) return got[i] == want[i];
    return error <= slack + tolerance.relative * std::abs(want[i]);
  };

  int64_t wrong = 0;
  int64_t first = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    if (!matches(i) && wrong++ == 0) first = static_cast<int64_t>(i);
  }
  if (wrong == 0) return {};
  return StrCat("differs in ", wrong, " of ", want.size(),
                " elements: ", PositionOf(first, actual.dims()), " is ", ElementText(actual, first),
                ", but should be ", ElementText(expected, first));
}

std::string Difference(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  std::string difference = ValueDifference(actual, expected, tolerance);
  if (!difference.empty() || actual.lod() == expected.lod()) return difference;
  return StrCat("has LoD ", actual.lod(), ", but should have ", expected.lod());
}

Tensor ToRowMajor(const Tensor& tensor) {
  Tensor copy(tensor.precision(), tensor.dims());
  copy.set_lod(tensor.lod());
  CopyElements(IsDevice(tensor.target()) ? tensor.Clone() : tensor, copy);
  return copy;
}

void CopyElements(const Tensor& from, Tensor& to) {
  const auto* source = static_cast<const std::byte*>(from.raw_data());
  auto* target = static_cast<std::byte*>(to.mutable_raw_data());
  if (from.numel() == 0) return;
  if (from.layout() != DATALAYOUT(kNHWC) && to.layout() != DATALAYOUT(kNHWC)) {
    std::memcpy(target, source, from.bytes());
    return;
  }
  // Under both layouts the spatial axes are evenly spaced, so they count as one.
  const auto size = static_cast<int64_t>(SizeOf(from.precision()));
  const DDim in = from.strides();
  const DDim out = to.strides();
  const int64_t pixels = from.dims().count(2);
  for (int64_t n = 0; n < from.dims()[0]; ++n) {
    for (int64_t c = 0; c < from.dims()[1]; ++c) {
      for (int64_t p = 0; p < pixels; ++p) {
        std::memcpy(target + (n * out[0] + c * out[1] + p * out.back()) * size,
                    source + (n * in[0] + c * in[1] + p * in.back()) * size, size);
      }
    }
  }
}

DDim PositionOf(int64_t offset, const DDim& dims) {
  DDim position = dims;
  for (size_t axis = dims.size(); axis-- > 0;) {
    position[axis] = offset % dims[axis];
    offset /= dims[axis];
  }
  return position;
}

}  // namespace lite::check
