#include "lite/core/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "lite/core/buffer.h"
#include "lite/core/deferred.h"
#include "lite/core/device.h"

namespace lite {
namespace {

// Leaves room to multiply by an element size and to add a few such sizes without a check.
constexpr int64_t kMaxElements = int64_t{1} << 48;

// What an empty tensor points at, so that memcpy and its like never see a null pointer.
alignas(kAlignment) std::byte nothing;

}  // namespace

Tensor::Tensor() = default;
Tensor::Tensor(const Tensor& other) = default;
Tensor& Tensor::operator=(const Tensor& other) = default;
Tensor::~Tensor() = default;

Tensor::Tensor(PrecisionType precision, const DDim& dims) : precision_(precision) {
  Resize(dims);
  std::memset(mutable_raw_data(), 0, bytes());
}

Tensor Tensor::FromBytes(PrecisionType precision, const DDim& dims,
                         std::span<const std::byte> bytes) {
  Tensor tensor;
  tensor.set_precision(precision);
  tensor.Resize(dims);
  LITE_ENSURE(std::cmp_equal(bytes.size(), tensor.bytes()), "a tensor of ", tensor, " needs ",
              tensor.bytes(), " bytes, but has ", bytes.size());
  std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(tensor.mutable_raw_data()));
  return tensor;
}

Tensor Tensor::Clone() const {
  Tensor clone;
  clone.CopyFrom(*this);
  return clone;
}

void Tensor::Resize(const DDim& dims) {
  int64_t bound = 1;  // Skips zeros, so that the strides of an empty tensor are in range too.
  bool empty = false;
  for (const int64_t size : dims) {
    LITE_ENSURE(size >= 0, "shape ", dims, " has a negative size");
    empty |= size == 0;
    if (size != 0 && (__builtin_mul_overflow(bound, size, &bound) || bound > kMaxElements)) {
      LITE_THROW(kLimit, "shape ", dims, " has more than 2^48 elements");
    }
  }
  dims_ = dims;
  numel_ = empty ? 0 : bound;
}

DDim Tensor::strides() const {
  if (layout() != DATALAYOUT(kNHWC)) return RowMajorStrides(dims_);
  DDim strides = dims_;
  int64_t stride = pitch();
  for (size_t axis = dims_.size(); axis-- > 2;) {
    strides[axis] = stride;
    stride *= dims_[axis];
  }
  strides[0] = stride;
  strides[1] = 1;
  return strides;
}

void* Tensor::Address() const {
  if (OARLOCK_KEEPS_DEFERRED && external_ && owner_ != nullptr) FillDeferred(owner_, bytes());
  return data_ != nullptr || (OARLOCK_KEEPS_DEVICES && IsDevice(target_)) ? data_ : &nothing;
}

const void* Tensor::Read(PrecisionType precision) const {
  LITE_ENSURE(precision == precision_, "a tensor of ", *this, " was read as ", precision);
  LITE_ENSURE(has_data(), "a tensor of ", *this, " has no data");
  return Address();
}

void* Tensor::Write(PrecisionType precision) {
  // The tasks of a kernel may all ask for its output at once, so that case must only read.
  if (precision != precision_) {
    LITE_ENSURE(!precision_locked_, "an output of ", *this, " was written as ", precision);
    precision_ = precision;
  }
  if (!has_data()) {
    LITE_ENSURE(!external_, "a tensor of ", *this, " needs ", bytes(),
                " bytes, but the memory that it shares has ", capacity_);
    ReleaseMemory();
    std::shared_ptr<void> block = OARLOCK_KEEPS_DEVICES && IsDevice(target_)
                                      ? AllocateOn(target_, bytes())
                                      : AllocateAligned(bytes());
    data_ = block.get();
    capacity_ = bytes();
    owner_ = std::move(block);
  }
  return Address();
}

int64_t Tensor::IntAt(int64_t i) const {
  if (precision_ == PRECISION(kInt64) && i >= 0 && i < numel_ && !IsDevice(target_))
    return data<int64_t>()[i];
  const double value = RealAt(i);
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

double Tensor::RealAt(int64_t i) const {
  LITE_ENSURE(i >= 0 && i < numel_, "a tensor of ", *this, " has no element ", i);
  LITE_ENSURE(!OARLOCK_KEEPS_DEVICES || !IsDevice(target_),
              "a tensor on a device was read by the CPU; Clone it first");
  double value = 0;
  ReadElements(precision_, raw_data(), i, 1, &value);
  return value;
}

DDim Tensor::ToDims() const {
  DDim dims;
  for (int64_t i = 0; i < numel_; ++i) dims.push_back(IntAt(i));
  return dims;
}

void Tensor::CopyFrom(const Tensor& other) {
  if (this == &other) return;
  const auto* from = static_cast<const std::byte*>(other.raw_data());
  Resize(other.dims_);
  precision_ = other.precision_;
  layout_ = other.layout_;
  lod_ = other.lod_;
  auto* to = static_cast<std::byte*>(mutable_raw_data());
  if (OARLOCK_KEEPS_DEVICES && (IsDevice(target_) || IsDevice(other.target_))) {
    LITE_SUPPORTS(other.pitch_ == 0, "a view of some channels cannot be copied to a device");
    return CopyBetween(target_, to, other.target_, from, bytes());
  }
  if (other.pitch_ == 0 || numel_ == 0) {
    std::memmove(to, from, bytes());
    return;
  }
  const auto size = static_cast<int64_t>(SizeOf(precision_));
  for (int64_t pixel = 0; pixel < numel_ / dims_[1]; ++pixel) {
    std::memcpy(to + pixel * dims_[1] * size, from + pixel * other.pitch_ * size, dims_[1] * size);
  }
}

void Tensor::ShareExternalMemory(const void* data, size_t bytes,
                                 std::shared_ptr<const void> owner) {
  data_ = const_cast<void*>(data);
  capacity_ = static_cast<int64_t>(bytes);
  owner_ = std::move(owner);
  external_ = true;
}

void Tensor::ReleaseMemory() {
  data_ = nullptr;
  capacity_ = 0;
  owner_.reset();
  external_ = false;
}

std::string ToString(const Tensor& tensor) { return StrCat(tensor.precision(), tensor.dims()); }

Tensor AsFloat32(const Tensor& tensor) {
  Tensor wide;
  wide.Resize(tensor.dims());
  wide.set_lod(tensor.lod());
  ReadElements(tensor.precision(), tensor.raw_data(), 0, tensor.numel(),
               wide.mutable_data<float>());
  return wide;
}

DDim BroadcastStrides(const Tensor& tensor, const DDim& dims) {
  const DDim own = tensor.strides();
  DDim strides = DDim::Filled(dims.size(), 0);
  for (size_t i = 0; i < own.size(); ++i) {
    if (tensor.dims()[i] != 1) strides[dims.size() - own.size() + i] = own[i];
  }
  return strides;
}

}  // namespace lite
