#include "backends/host/strided.h"

#include <algorithm>
#include <cstring>

namespace lite::backends::host {
namespace {

template <int kBytes>
void CopyEach(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
              int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step * kBytes, from + i * from_step * kBytes, kBytes);
  }
}

// Fills a long row by doubling what is already there, which runs at the speed of memcpy.
void Repeat(std::byte* to, const std::byte* element, int64_t count, int64_t element_bytes) {
  constexpr int64_t kCachedBytes = 16384;
  std::memcpy(to, element, element_bytes);
  for (int64_t done = element_bytes, total = count * element_bytes; done < total;) {
    const int64_t bytes = std::min({done, total - done, kCachedBytes});
    std::memcpy(to + done, to, bytes);
    done += bytes;
  }
}

}  // namespace

StridedLoop::StridedLoop(std::span<const int64_t> sizes,
                         std::initializer_list<std::span<const int64_t>> strides) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Offsets along{};
    std::ranges::transform(strides, along.begin(), [&](auto operand) { return operand[axis]; });
    AddAxis(sizes[axis], along);
  }
}

void StridedLoop::AddAxis(int64_t size, const Offsets& strides) {
  count_ *= size;
  if (size == 1 || count_ == 0) return;
  Axis& outer = axes_[last_];
  const auto continues = [&](int64_t above, int64_t below) { return above == below * size; };
  if (outer.size == 1 || std::ranges::equal(outer.strides, strides, continues)) {
    outer = {outer.size * size, strides};
  } else {
    axes_[++last_] = {size, strides};
  }
}

StridedLoop::Rows::Rows(const StridedLoop& loop, int64_t begin, int64_t end)
    : loop_(loop), left_(end - begin) {
  for (int axis = loop.last_; axis >= 0 && begin != 0; --axis) {
    const auto& [size, strides] = loop.axes_[axis];
    index_[axis] = begin % size;
    begin /= size;
    for (int k = 0; k < kMaxOperands; ++k) offsets_[k] += index_[axis] * strides[k];
  }
}

bool StridedLoop::Rows::Next() {
  if (left_ == 0) return false;
  const auto move_to = [&](int axis, int64_t index) {
    const Offsets& strides = loop_.axes_[axis].strides;
    for (int k = 0; k < kMaxOperands; ++k) offsets_[k] += (index - index_[axis]) * strides[k];
    index_[axis] = index;
  };
  const int last = loop_.last_;
  if (size_ != 0) {
    if (index_[last] != 0) move_to(last, 0);
    int axis = last - 1;
    for (; index_[axis] + 1 == loop_.axes_[axis].size; --axis) move_to(axis, 0);
    move_to(axis, index_[axis] + 1);
  }
  size_ = std::min(left_, loop_.axes_[last].size - index_[last]);
  left_ -= size_;
  return true;
}

void CopyRow(void* to, int64_t to_step, const void* from, int64_t from_step, int64_t count,
             int64_t element_bytes) {
  constexpr int64_t kWorthACall = 4;
  constexpr int64_t kWorthDoubling = 128;
  auto* out = static_cast<std::byte*>(to);
  const auto* in = static_cast<const std::byte*>(from);
  if (to_step == 1 && from_step == 1 && count >= kWorthACall) {
    std::memcpy(out, in, count * element_bytes);
  } else if (to_step == 1 && from_step == 0 && count >= kWorthDoubling) {
    Repeat(out, in, count, element_bytes);
  } else if (element_bytes == 4) {
    CopyEach<4>(out, to_step, in, from_step, count);
  } else if (element_bytes == 8) {
    CopyEach<8>(out, to_step, in, from_step, count);
  } else if (element_bytes == 2) {
    CopyEach<2>(out, to_step, in, from_step, count);
  } else {
    CopyEach<1>(out, to_step, in, from_step, count);
  }
}

void CopyStrided(const StridedLoop& loop, int64_t begin, int64_t end, void* to, const void* from,
                 int64_t element_bytes) {
  for (StridedLoop::Rows row(loop, begin, end); row.Next();) {
    CopyRow(static_cast<std::byte*>(to) + row.offset(0) * element_bytes, loop.step(0),
            static_cast<const std::byte*>(from) + row.offset(1) * element_bytes, loop.step(1),
            row.size(), element_bytes);
  }
}

}  // namespace lite::backends::host
