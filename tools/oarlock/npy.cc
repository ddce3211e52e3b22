#include "tools/oarlock/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "tools/oarlock/text.h"

namespace lite::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// f4, i8, b1...: the first letter of NumPy's name, and the bytes.
std::string TypeCode(PrecisionType precision) {
  LITE_SUPPORTS((SetOf(precision) & kAllTypes) != 0, "a .npy file cannot hold ", precision);
  return StrCat(ToString(precision).substr(0, 1), SizeOf(precision));
}

PrecisionType TypeOfCode(std::string_view code) {
  for (int i = 1; i <= static_cast<int>(PRECISION(kBool)); ++i) {
    if (TypeCode(static_cast<PrecisionType>(i)) == code) return static_cast<PrecisionType>(i);
  }
  LITE_THROW(kUnsupported, "its element type is '", code,
             "'; save it as floats of up to 64 bits, integers or bool");
}

// The header is a Python dictionary, here without its spaces and quotes. Returns what lies between
// `start` and the next of the characters in `stop`.
std::string_view Between(std::string_view header, std::string_view start, std::string_view stop) {
  const size_t at = header.find(start);
  const size_t end = at == std::string_view::npos ? at : header.find_first_of(stop, at);
  LITE_ENSURE(end != std::string_view::npos, "its header lacks ", start.substr(0, start.find(':')));
  return header.substr(at + start.size(), end - at - start.size());
}

Tensor FromFortranOrder(const Tensor& stored) {
  const DDim& dims = stored.dims();
  Tensor tensor(stored.precision(), dims);
  if (tensor.numel() == 0) return tensor;
  DDim strides = dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) strides[axis] = dims.count(0, axis);
  const size_t size = SizeOf(stored.precision());
  const auto* from = static_cast<const std::byte*>(stored.raw_data());
  auto* to = static_cast<std::byte*>(tensor.mutable_raw_data());
  DDim index = DDim::Filled(dims.size(), 0);
  do {
    to = std::copy_n(from + Dot(index, strides) * size, size, to);
  } while (NextIndex(index, dims));
  return tensor;
}

}  // namespace

bool IsNpy(std::string_view file) { return file.starts_with(kNpyMagic); }

Tensor ParseNpy(std::string_view file) {
  LITE_ENSURE(IsNpy(file) && file.size() >= 12, "it is cut short");
  const int version = static_cast<uint8_t>(file[6]);
  LITE_SUPPORTS(version >= 1 && version <= 3, "it is a .npy file of unknown version ", version);
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, file.data() + 8, length_bytes);
  file.remove_prefix(8 + length_bytes);
  LITE_ENSURE(length <= file.size(), "it is cut short");
  std::string header(file.substr(0, length));
  file.remove_prefix(length);
  // Python 2 wrote sizes such as 3L.
  std::erase_if(header, [](char c) { return c == ' ' || c == '\'' || c == '"' || c == 'L'; });

  std::string_view code = Between(header, "descr:", ",}");
  const bool big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const PrecisionType precision = TypeOfCode(code);
  std::string_view shape = Between(header, "shape:(", ")");
  if (shape.ends_with(',')) shape.remove_suffix(1);
  const std::string_view fortran = Between(header, "fortran_order:", ",}");
  LITE_ENSURE(fortran == "True" || fortran == "False", "its fortran_order is ", fortran);

  Tensor tensor =
      Tensor::FromBytes(precision, ParseSizes(shape, "its shape"), std::as_bytes(std::span(file)));
  auto* bytes = static_cast<uint8_t*>(tensor.mutable_raw_data());
  const size_t size = SizeOf(precision);
  if (big_endian) {
    for (size_t at = 0; at < file.size(); at += size) std::reverse(bytes + at, bytes + at + size);
  }
  if (precision == PRECISION(kBool)) {
    for (uint8_t& flag : std::span(bytes, file.size())) flag = std::min<uint8_t>(flag, 1);
  }
  return fortran == "True" ? FromFortranOrder(tensor) : tensor;
}

std::string SerializeNpy(const Tensor& tensor) {
  if (tensor.precision() == PRECISION(kBF16)) return SerializeNpy(AsFloat32(tensor));
  std::string header =
      StrCat("{'descr': '", SizeOf(tensor.precision()) == 1 ? "|" : "<",
             TypeCode(tensor.precision()), "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : tensor.dims()) header += StrCat(size, ",");
  header += ")}";
  constexpr int64_t kPreamble = 10;
  header.resize(RoundUp(kPreamble + std::ssize(header) + 1, 64) - kPreamble, ' ');
  header.back() = '\n';

  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(static_cast<const char*>(tensor.raw_data()), tensor.bytes());
  return file;
}

}  // namespace lite::cli
