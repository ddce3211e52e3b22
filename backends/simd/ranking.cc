#include "backends/simd/ranking.h"

#include <algorithm>
#include <cstddef>

#include "backends/simd/element_loop.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kKeysAtOnce = 512;

template <class T>
[[gnu::flatten]] void MakeKeysOf(const Ranking& ranking, const T* in, int64_t count,
                                 int64_t* keys) {
  const int32_t flip = ranking.largest ? 0 : -1;
  const int32_t nan_key = ranking.nan_is_best ? INT32_MAX : INT32_MIN;
  ForEachElement(count, [=](int64_t i) {
    if constexpr (std::is_same_v<T, float>) {
      const auto bits = __builtin_bit_cast(int32_t, in[i]);
      const int32_t magnitude = bits & INT32_MAX;
      const int32_t sign = bits >> 31;
      const int32_t key = ((magnitude ^ sign) - sign) ^ flip;
      keys[i] = magnitude > 0x7f800000 ? nan_key : key;
    } else {
      keys[i] = in[i] ^ flip;
    }
  });
}

// The keys of the elements from `first` on.
[[gnu::noinline]] void MakeKeys(const Ranking& ranking, const void* in, int64_t first,
                                int64_t count, int64_t* keys) {
  switch (ranking.type) {
    case PRECISION(kFloat):
      return MakeKeysOf(ranking, static_cast<const float*>(in) + first, count, keys);
    case PRECISION(kInt32):
      return MakeKeysOf(ranking, static_cast<const int32_t*>(in) + first, count, keys);
    case PRECISION(kInt64):
      return MakeKeysOf(ranking, static_cast<const int64_t*>(in) + first, count, keys);
    case PRECISION(kInt8):
      return MakeKeysOf(ranking, static_cast<const int8_t*>(in) + first, count, keys);
    default:
      return MakeKeysOf(ranking, static_cast<const uint8_t*>(in) + first, count, keys);
  }
}

// A bit for each of `count` <= 64 keys that is above `bar`.
inline uint64_t KeysAbove(const int64_t* keys, int64_t count, int64_t bar) {
  uint64_t above = 0;
  if (count < 64) {
    for (int64_t i = 0; i < count; ++i) above |= static_cast<uint64_t>(keys[i] > bar) << i;
    return above;
  }
  for (uint64_t i = 0; i < 64; ++i) above |= static_cast<uint64_t>(keys[i] > bar) << i;
  return above;
}

// Most stretches of a long row hold no new best, which vectors can tell at a glance.
constexpr int64_t kKeysInAGlance = 16;

inline bool AnyAbove(const int64_t* keys, int64_t bar) {
  int64_t any = 0;
  for (int64_t i = 0; i < kKeysInAGlance; ++i) any |= -static_cast<int64_t>(keys[i] > bar);
  return any != 0;
}

}  // namespace

void BestOfRows(const Ranking& ranking, const void* in, int64_t rows, int64_t width, int64_t* out) {
  int64_t keys[kKeysAtOnce];
  // Short rows get their keys together, and a long one in pieces.
  const int64_t together = std::max<int64_t>(kKeysAtOnce / width, 1);
  for (int64_t row = 0; row < rows; row += together) {
    const int64_t count = std::min(together, rows - row);
    int64_t carried = INT64_MIN;
    std::fill_n(out + row, count, 0);
    for (int64_t first = 0; first < width; first += kKeysAtOnce) {
      const int64_t piece = std::min(kKeysAtOnce, width - first);
      MakeKeys(ranking, in, row * width + first, count * piece, keys);
      for (int64_t r = 0; r < count; ++r) {
        int64_t best = first == 0 ? INT64_MIN : carried;
        int64_t found = out[row + r] - first;
        const int64_t* own = keys + r * piece;
        for (int64_t i = 0; i < piece;) {
          const int64_t end = std::min(i + kKeysInAGlance, piece);
          if (end - i == kKeysInAGlance && !AnyAbove(own + i, best)) i = end;
          for (; i < end; ++i) {
            found = own[i] > best ? i : found;
            best = own[i] > best ? own[i] : best;
          }
        }
        out[row + r] = found + first;
        carried = best;
      }
    }
  }
}

[[gnu::flatten]] void BestOfColumns(const Ranking& ranking, const void* in, int64_t rows,
                                    int64_t pitch, int64_t width, int64_t* out) {
  int64_t keys[kKeysAtOnce];
  int64_t best[kKeysAtOnce];
  for (int64_t first = 0; first < width; first += kKeysAtOnce) {
    const int64_t count = std::min(kKeysAtOnce, width - first);
    int64_t* found = out + first;
    std::fill_n(found, count, 0);
    MakeKeys(ranking, in, first, count, best);
    for (int64_t row = 1; row < rows; ++row) {
      MakeKeys(ranking, in, row * pitch + first, count, keys);
      ForEachElement(count, [&](int64_t i) {
        const int64_t wins = -static_cast<int64_t>(keys[i] > best[i]);
        found[i] ^= (found[i] ^ row) & wins;
        best[i] ^= (best[i] ^ keys[i]) & wins;
      });
    }
  }
}

// Only what beats the worst of the best k so far is looked at. A few are kept in order. Many are
// gathered as they come, and thinned out whenever they have doubled.
void BestOfLine(const Ranking& ranking, const void* in, int64_t count, int64_t k,
                RankedEntry* entries) {
  const bool keeps_order = k <= 32;
  int64_t keys[kKeysAtOnce];
  int64_t held = 0;
  int64_t bar = 0;
  bool has_bar = false;
  for (int64_t first = 0; first < count; first += 64) {
    if (first % kKeysAtOnce == 0)
      MakeKeys(ranking, in, first, std::min(kKeysAtOnce, count - first), keys);
    const int64_t* piece = keys + first % kKeysAtOnce;
    const int64_t size = std::min<int64_t>(64, count - first);
    uint64_t left = has_bar ? KeysAbove(piece, size, bar) : UINT64_MAX >> (64 - size);
    for (; left != 0; left &= left - 1) {
      const int i = __builtin_ctzll(left);
      if (has_bar && piece[i] <= bar) continue;
      int64_t at = keeps_order && held == k ? k - 1 : held++;
      for (; keeps_order && at > 0 && entries[at - 1].first > ~piece[i]; --at)
        entries[at] = entries[at - 1];
      entries[at] = {~piece[i], first + i};
      if (held < (keeps_order ? k : 2 * k)) continue;
      if (!keeps_order) std::nth_element(entries, entries + k - 1, entries + held);
      held = k;
      bar = ~entries[k - 1].first;
      has_bar = true;
    }
  }
  if (keeps_order) return;
  if (held > k) std::nth_element(entries, entries + k - 1, entries + held);
  std::sort(entries, entries + k);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
