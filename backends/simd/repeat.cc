#include "backends/simd/repeat.h"

#include <algorithm>
#include <cstring>

// Narrow blocks are stored as whole vectors, whose excess the next block overwrites. Only the last
// few, where there is no room for an excess, are copied exactly.

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr size_t kVectorBytes = 4 * kLanes;
using UnalignedBytes [[gnu::aligned(1), gnu::may_alias]] =
    uint8_t __attribute__((vector_size(kVectorBytes)));

inline void CopyVector(const std::byte* from, std::byte* to) {
  *reinterpret_cast<UnalignedBytes*>(to) = *reinterpret_cast<const UnalignedBytes*>(from);
}

// Writes `times` copies of a block; both ends bound what may be touched.
inline void RepeatBlock(const std::byte* from, const std::byte* from_end, size_t size, size_t times,
                        std::byte* to, const std::byte* to_end) {
  constexpr size_t kWorthACall = 2048;
  const std::byte* const end = to + size * times;
  if (size >= kVectorBytes && size < kWorthACall) {
    const size_t last = size - kVectorBytes;
    for (; to != end; to += size) {
      for (size_t i = 0; i < last; i += kVectorBytes) CopyVector(from + i, to + i);
      CopyVector(from + last, to + last);
    }
  } else if (size < kVectorBytes &&
             std::min(from_end - from, to_end - end) >= static_cast<ptrdiff_t>(kVectorBytes)) {
    const UnalignedBytes block = *reinterpret_cast<const UnalignedBytes*>(from);
    for (; to != end; to += size) *reinterpret_cast<UnalignedBytes*>(to) = block;
  } else {
    for (; to != end; to += size) std::memcpy(to, from, size);
  }
}

// Rows that are one Word each. Every row gets kStores vectors whatever its count, since a branch on
// ragged counts cannot be predicted. Returns how many rows it did.
template <class Word, size_t kStores>
[[gnu::noinline]] size_t SplatRows(const RepeatJob job) {
  // GCC takes a dependent element type's attribute only in a typedef.
  typedef Word WordVec __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using)
  constexpr size_t kWords = kVectorBytes / sizeof(Word);
  const uint64_t* const offsets = job.repeats.data();
  size_t rows = job.repeats.size() - 1;
  while (rows > 0 && job.repeats.back() - offsets[rows] < kStores * kWords) --rows;

  size_t end = 0;
  const uint64_t origin = offsets[0];
  for (size_t i = 0; i < rows; ++i) {
    Word word;
    std::memcpy(&word, job.from.data() + i * sizeof(Word), sizeof(Word));
    const auto splat = reinterpret_cast<UnalignedBytes>(WordVec{} + word);
    const auto store = [&](size_t at) __attribute__((always_inline)) {
      *reinterpret_cast<UnalignedBytes*>(job.to.data() + at * sizeof(Word)) = splat;
    };
    size_t at = end;
    end = offsets[i + 1] - origin;
#pragma GCC unroll 4
    for (size_t n = 0; n < kStores; ++n, at += kWords) store(at);
    for (; at < end; at += kWords) store(at);
  }
  return rows;
}

template <class Word>
size_t SplatRows(const RepeatJob& job) {
  // Counts that are spread evenly from 0 reach twice their mean.
  const size_t usual_bytes = 2 * (job.to.size() / (job.repeats.size() - 1));
  if (usual_bytes <= kVectorBytes) return SplatRows<Word, 1>(job);
  return usual_bytes <= 2 * kVectorBytes ? SplatRows<Word, 2>(job) : SplatRows<Word, 4>(job);
}

}  // namespace

void Repeat(const RepeatJob& job) {
  if (job.to.empty()) return;
  const bool by_rows = job.blocks.empty();
  size_t done = 0;
  if (by_rows && job.row_bytes == 4) done = SplatRows<uint32_t>(job);
  if (by_rows && job.row_bytes == 8) done = SplatRows<uint64_t>(job);

  const std::byte* from = job.from.data() + done * job.row_bytes;
  std::byte* to = job.to.data() + (job.repeats[done] - job.repeats[0]) * job.row_bytes;
  for (size_t i = done; i + 1 < job.repeats.size(); ++i) {
    const size_t size = (by_rows ? 1 : job.blocks[i + 1] - job.blocks[i]) * job.row_bytes;
    const size_t times = job.repeats[i + 1] - job.repeats[i];
    RepeatBlock(from, job.from.data() + job.from.size(), size, times, to,
                job.to.data() + job.to.size());
    from += size;
    to += size * times;
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
