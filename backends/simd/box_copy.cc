#include "backends/simd/box_copy.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "backends/simd/transpose.h"

namespace lite::simd::inline LITE_ISA {
namespace {

// Under this length, a row is not worth a loop of its own.
constexpr int64_t kShortBoxRow = 16;

template <int kBytes>
void CopySheetByElements(std::byte* to, const std::byte* from, BoxCopy::Axis inner,
                         BoxCopy::Axis outer) {
  for (int64_t o = 0; o < outer.size; ++o) {
    std::byte* target = to + o * outer.to * kBytes;
    const std::byte* source = from + o * outer.from * kBytes;
#pragma GCC unroll 4
    for (int64_t i = 0; i < inner.size; ++i)
      std::memcpy(target + i * inner.to * kBytes, source + i * inner.from * kBytes, kBytes);
  }
}

void CopySheet(std::byte* to, const std::byte* from, BoxCopy::Axis columns, BoxCopy::Axis rows,
               int64_t bytes) {
  if (columns.to == 1 && columns.from == 1 && columns.size >= kShortBoxRow / 2) {
    for (int64_t r = 0; r < rows.size; ++r)
      std::memcpy(to + r * rows.to * bytes, from + r * rows.from * bytes, columns.size * bytes);
    return;
  }
  const auto by_elements = bytes == 4   ? CopySheetByElements<4>
                           : bytes == 1 ? CopySheetByElements<1>
                           : bytes == 8 ? CopySheetByElements<8>
                                        : CopySheetByElements<2>;
  // Tiles keep both sides in the cache. Where one side is short, the other is the inner loop.
  const bool transposes = std::abs(columns.from) > std::abs(rows.from);
  const bool tall = columns.size < kShortBoxRow;
  const int64_t height = tall ? 256 : kShortBoxRow;
  const int64_t width = !transposes                ? columns.size
                        : rows.size < kShortBoxRow ? 256
                                                   : 4 * kShortBoxRow;
  for (int64_t r = 0; r < rows.size; r += height) {
    for (int64_t c = 0; c < columns.size; c += width) {
      std::byte* target = to + (r * rows.to + c * columns.to) * bytes;
      const std::byte* source = from + (r * rows.from + c * columns.from) * bytes;
      const BoxCopy::Axis across{std::min(width, columns.size - c), columns.to, columns.from};
      const BoxCopy::Axis down{std::min(height, rows.size - r), rows.to, rows.from};
      if (bytes == 4 && across.to == 1 && down.from == 1 && across.size >= 4 && down.size >= 4) {
        Transpose({reinterpret_cast<const float*>(source), across.from},
                  {reinterpret_cast<float*>(target), down.to}, across.size, down.size);
      } else if (tall && down.size > across.size) {
        by_elements(target, source, down, across);
      } else {
        by_elements(target, source, across, down);
      }
    }
  }
}

template <int kBytes>
void CopyEachFromPlaces(void* to, const void* from, const int64_t* places, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(static_cast<std::byte*>(to) + i * kBytes,
                static_cast<const std::byte*>(from) + places[i] * kBytes, kBytes);
  }
}

}  // namespace

BoxCopy::BoxCopy(const DDim& dims, const DDim& to_strides, const DDim& from_strides) {
  for (int i = dims.rank(); i-- > 0;) {
    if (dims[i] == 1) continue;
    Axis& inner = axes_[std::max(rank_ - 1, 0)];
    if (rank_ > 0 && to_strides[i] == inner.to * inner.size &&
        from_strides[i] == inner.from * inner.size) {
      inner.size *= dims[i];
    } else {
      axes_[rank_++] = {dims[i], to_strides[i], from_strides[i]};
    }
  }
  // If the innermost axis jumps about in the source, it is paired with a long one that does not.
  if (std::abs(axes_[0].from) > 1) {
    for (int i = 2; i < rank_; ++i) {
      if (axes_[i].from == 1 && axes_[i].size >= 4)
        std::rotate(axes_.begin() + 1, axes_.begin() + i, axes_.begin() + i + 1);
    }
  }
  rank_ = std::max(rank_, 2);
}

void BoxCopy::Run(void* to, const void* from, int64_t element_bytes, Workers& workers) const {
  // Threads share out the rows, or the columns of a lone sheet that has few rows.
  const int shared = rank_ == 2 && axes_[1].size < kShortBoxRow ? 0 : 1;
  const int end_axis = shared == 0 ? 1 : rank_;
  int64_t count = 1;
  for (int i = shared; i < end_axis; ++i) count *= axes_[i].size;
  if (count == 0 || axes_[1 - shared].size == 0) return;
  workers.ForRanges(count, axes_[1 - shared].size, [&](int64_t begin, int64_t end, int) {
    std::array<int64_t, kMaxRank + 2> index{};
    int64_t rest = begin;
    for (int i = shared; i < end_axis; rest /= axes_[i++].size) index[i] = rest % axes_[i].size;
    while (begin < end) {
      int64_t target = 0;
      int64_t source = 0;
      for (int i = shared; i < end_axis; ++i) {
        target += index[i] * axes_[i].to;
        source += index[i] * axes_[i].from;
      }
      std::array<Axis, 2> sheet = {axes_[0], axes_[1]};
      sheet[shared].size = std::min(sheet[shared].size - index[shared], end - begin);
      CopySheet(static_cast<std::byte*>(to) + target * element_bytes,
                static_cast<const std::byte*>(from) + source * element_bytes, sheet[0], sheet[1],
                element_bytes);
      begin += sheet[shared].size;
      index[shared] = 0;
      for (int i = shared + 1; i < end_axis && ++index[i] == axes_[i].size; ++i) index[i] = 0;
    }
  });
}

void CopyFromPlaces(void* to, const void* from, const int64_t* places, int64_t count,
                    int64_t element_bytes) {
  if (element_bytes == 4) return CopyEachFromPlaces<4>(to, from, places, count);
  if (element_bytes == 1) return CopyEachFromPlaces<1>(to, from, places, count);
  if (element_bytes == 8) return CopyEachFromPlaces<8>(to, from, places, count);
  CopyEachFromPlaces<2>(to, from, places, count);
}

}  // namespace lite::simd::inline LITE_ISA
