#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lite/core/dims.h"
#include "lite/core/error.h"
#include "lite/core/lod.h"
#include "lite/core/place.h"

namespace lite {

class Tensor;
// float32[1,3,224,224]
std::string ToString(const Tensor& tensor);

// A shape, an element type, a layout, a LoD and memory. A copy shares the memory; Clone does not.
class Tensor {
 public:
  Tensor();                                           // Rank 0, with no element type and no memory.
  Tensor(PrecisionType precision, const DDim& dims);  // Zero-filled.
  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other);
  ~Tensor();

  template <class T>
  static Tensor From(const DDim& dims, const std::vector<T>& values) {
    return FromBytes(kPrecisionOf<T>, dims, std::as_bytes(std::span(values)));
  }
  template <class T>
  static Tensor Scalar(T value) {
    return FromBytes(kPrecisionOf<T>, {}, std::as_bytes(std::span(&value, 1)));
  }
  // Copies `bytes`, which need not be aligned. A wrong size is an error.
  static Tensor FromBytes(PrecisionType precision, const DDim& dims,
                          std::span<const std::byte> bytes);
  // A copy in the CPU's memory, wherever this one lies.
  Tensor Clone() const;
  Tensor CopyTo(TargetType target) const {
    Tensor copy;
    copy.set_target(target);
    copy.CopyFrom(*this);
    return copy;
  }

  const DDim& dims() const { return dims_; }
  int rank() const { return dims_.rank(); }
  int64_t numel() const { return numel_; }
  int64_t bytes() const { return BytesOf(precision_, numel_); }
  // Changes only the shape; the next mutable_data finds memory for it. A negative or overflowing
  // size is an error.
  void Resize(const DDim& dims);

  PrecisionType precision() const { return precision_; }
  void set_precision(PrecisionType precision) { precision_ = precision; }

  DataLayoutType layout() const { return rank() < 3 ? DATALAYOUT(kNCHW) : layout_; }
  void set_layout(DataLayoutType layout) { layout_ = layout; }
  // Elements from one pixel of a kNHWC tensor to the next. It is dims()[1], unless the tensor is a
  // view of some channels of a wider one; only slots registered as Strided get such views.
  int64_t pitch() const { return pitch_ != 0 ? pitch_ : dims_[1]; }
  // Elements between neighbours along each axis of dims(), under this layout and pitch.
  DDim strides() const;

  // Whose memory it lies in: kHost, or a device. There, data() is what Device::Allocate gave, which
  // may be a handle. A change lets go of the memory.
  TargetType target() const { return target_; }
  void set_target(TargetType target) {
    if (MemoryOf(target) == target_) return;
    target_ = MemoryOf(target);
    ReleaseMemory();
  }

  const LoD& lod() const { return lod_; }
  LoD* mutable_lod() { return &lod_; }
  // Checked against the shape on every run of a predictor.
  void set_lod(const LoD& lod) { lod_ = lod; }

  // True for weights: the values are there in predicates and PrepareForRun, and never change.
  bool is_constant() const { return constant_; }
  void set_constant(bool constant) { constant_ = constant; }

  // The elements. Another element type than T, or missing memory, is an error.
  template <class T>
  const T* data() const {
    static_assert(kPrecisionOf<T> != PRECISION(kAny), "not an element type");
    return static_cast<const T*>(Read(kPrecisionOf<T>));
  }
  template <class T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(numel_)};
  }
  const void* raw_data() const { return Read(precision_); }

  // Memory for the present shape, grown if need be (which loses the values). It sets the element
  // type to T, except on a kernel's output, where another type than the inferred one is an error.
  template <class T>
  T* mutable_data() {
    static_assert(kPrecisionOf<T> != PRECISION(kAny), "not an element type");
    return static_cast<T*>(Write(kPrecisionOf<T>));
  }
  template <class T>
  std::span<T> mutable_values() {
    return {mutable_data<T>(), static_cast<size_t>(numel_)};
  }
  void* mutable_raw_data() { return Write(precision_); }

  // Element i in memory order, converted from whatever type the tensor has. For shapes, axes and
  // scalars rather than for loops. An index out of range is an error; IntAt saturates.
  int64_t IntAt(int64_t i) const;
  double RealAt(int64_t i) const;
  DDim ToDims() const;

  // Takes the shape, type, layout, LoD and values of `other`, keeping the memory if it suffices.
  // Either may lie on a device.
  void CopyFrom(const Tensor& other);

  // Uses `bytes` of memory at `data`, which must be aligned for the element type, in place of its
  // own. The caller keeps that memory alive, or `owner` does. It is never grown.
  void ShareExternalMemory(const void* data, size_t bytes, std::shared_ptr<const void> owner = {});
  // Lets go of the memory, and keeps the rest.
  void ReleaseMemory();
  bool has_data() const { return bytes() <= capacity_; }

  // Paddle-Lite's members.
  void CopyDataFrom(const Tensor& other) { CopyFrom(other); }
  // A kernel's output has its memory planned for it, so it takes a copy instead.
  void ShareDataWith(const Tensor& other) {
    if (role_.is_output) return CopyFrom(other);
    *this = other;
    precision_locked_ = false;
  }
  // The rows from `begin` to before `end` of a row-major tensor, in the same memory.
  template <class T>
  Tensor Slice(int64_t begin, int64_t end) const {
    LITE_ENSURE(!IsDevice(target_) && layout() == DATALAYOUT(kNCHW) && rank() > 0 && begin >= 0 &&
                    begin <= end && end <= dims_[0],
                "cannot take rows ", begin, " to ", end, " of a tensor of ", *this, " in ",
                layout(), " on ", target_);
    DDim dims = dims_;
    dims[0] = end - begin;
    Tensor rows;
    rows.Resize(dims);
    rows.set_precision(precision_);
    rows.ShareExternalMemory(data<T>() + begin * dims_.count(1), rows.bytes(), owner_);
    return rows;
  }
  template <class T>
  T* mutable_data(TargetType target) {
    LITE_ENSURE(!role_.is_output || MemoryOf(target) == target_, "an output on ", target_,
                " was written on ", target, "; say so with BindOutput");
    set_target(target);
    return mutable_data<T>();
  }
  size_t memory_size() const { return static_cast<size_t>(bytes()); }
  size_t data_size() const { return static_cast<size_t>(numel_); }
  bool IsInitialized() const { return data_ != nullptr; }
  bool persistable() const { return constant_; }
  void set_persistable(bool persistable) { constant_ = persistable; }
  void clear() {
    if (!role_.is_output) ReleaseMemory();
  }

  // For the runtime: marks a kernel's output, and places one in planned memory.
  void MarkAsOutput() { role_.is_output = true; }
  void LockPrecision() { precision_locked_ = true; }
  void set_pitch(int64_t pitch) { pitch_ = pitch; }

 private:
  // Belongs to one Tensor object, and does not pass to its copies.
  struct Role {
    Role() = default;
    Role(const Role& /*other*/) {}
    Role& operator=(const Role& /*other*/) { return *this; }  // NOLINT(*-self-assignment,cert-*)
    bool is_output = false;
  };

  void* Address() const;
  const void* Read(PrecisionType precision) const;
  void* Write(PrecisionType precision);

  DDim dims_;
  int64_t numel_ = 1;
  int64_t pitch_ = 0;
  LoD lod_;
  void* data_ = nullptr;
  int64_t capacity_ = 0;
  std::shared_ptr<const void> owner_;
  TargetType target_ = TARGET(kHost);
  PrecisionType precision_ = PRECISION(kAny);
  DataLayoutType layout_ = DATALAYOUT(kNCHW);
  bool external_ = false;
  bool constant_ = false;
  bool precision_locked_ = false;
  Role role_;
};

using TensorLite = Tensor;

// A copy of a row-major tensor of any type.
Tensor AsFloat32(const Tensor& tensor);

// The strides that read `tensor` as if it had been broadcast to `dims`: 0 along repeated axes.
DDim BroadcastStrides(const Tensor& tensor, const DDim& dims);

}  // namespace lite
