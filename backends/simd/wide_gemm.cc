#include "backends/simd/wide_gemm.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backends/simd/vec.h"

#if defined(__x86_64__)
#include "backends/x86/doubles.h"
#else
#include "backends/arm/doubles.h"
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

template <class T>
class WideMultiplier {
 public:
  explicit WideMultiplier(const WideProduct<T>& product) : p_(product) {}

  // Packing pays only if a panel meets several rows, and a tile only with several columns.
  void Run() const {
    for (int64_t row = 0; row < p_.rows; ++row) std::fill_n(Out(row), p_.columns, T{0});
    if (p_.depth == 0) return;
    if (std::min(p_.rows, p_.columns) <= 2 && p_.a.column_stride == 1 && p_.b.row_stride == 1) {
      return RunDots();
    }
    if (p_.rows <= 2 && p_.b.column_stride == 1) return RunStreaming();
    RunTiles();
  }

 private:
  using Lanes [[gnu::vector_size(4 * kLanes)]] = T;
  static constexpr int64_t kWidth = 4 * kLanes / sizeof(T);
  static constexpr int kHeight = 6;
  static constexpr int64_t kPanelDepth = 256;

  static Lanes Read(const T* from) {
    Lanes lanes;
    std::memcpy(&lanes, from, sizeof(lanes));
    return lanes;
  }
  static void Write(T* to, Lanes lanes) { std::memcpy(to, &lanes, sizeof(lanes)); }
  // Subtracting zero changes no bit, so this is only a broadcast.
  static Lanes Spread(T x) { return x - Lanes{}; }
  static Lanes MultiplyAdd(Lanes a, Lanes b, Lanes c) {
    if constexpr (std::is_same_v<T, double>) {
      return FmaOfDoubles(a, b, c);
    } else {
      return a * b + c;
    }
  }

  T* Out(int64_t row) const { return p_.out + row * p_.pitch; }

  [[gnu::flatten]] void RunDots() const {
    for (int64_t row = 0; row < p_.rows; ++row) {
      for (int64_t column = 0; column < p_.columns; ++column) {
        const T* a = p_.a.At(row, 0);
        const T* b = p_.b.At(0, column);
        Lanes sums[4] = {};
        int64_t k = 0;
        for (; k + 4 * kWidth <= p_.depth; k += 4 * kWidth) {
          Unroll<4>([&](auto v) {
            sums[v] = MultiplyAdd(Read(a + k + v * kWidth), Read(b + k + v * kWidth), sums[v]);
          });
        }
        const Lanes lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        T sum = 0;
        for (int lane = 0; lane < kWidth; ++lane) sum += lanes[lane];
        for (; k < p_.depth; ++k) sum += a[k] * b[k];
        Out(row)[column] = sum;
      }
    }
  }

  // Adds the products with kCount rows of b, from `k` on.
  template <int kCount>
  void AddRows(int64_t k) const {
    const T* b = p_.b.At(k, 0);
    const int64_t step = p_.b.row_stride;
    const int64_t columns = p_.columns;
    for (int64_t row = 0; row < p_.rows; ++row) {
      T* out = Out(row);
      T a[kCount];
      Unroll<kCount>([&](auto i) { a[i] = *p_.a.At(row, k + i); });
      int64_t j = 0;
      for (; j + kWidth <= columns; j += kWidth) {
        Lanes sum = Read(out + j);
        Unroll<kCount>(
            [&](auto i) { sum = MultiplyAdd(Spread(a[i]), Read(b + i * step + j), sum); });
        Write(out + j, sum);
      }
      for (; j < columns; ++j) Unroll<kCount>([&](auto i) { out[j] += a[i] * b[i * step + j]; });
    }
  }

  [[gnu::flatten]] void RunStreaming() const {
    int64_t k = 0;
    for (; k + 4 <= p_.depth; k += 4) AddRows<4>(k);
    for (; k < p_.depth; ++k) AddRows<1>(k);
  }

  // Two vectors of columns, over a part of the depth.
  struct WidePanel {
    int64_t first_depth;
    int64_t depth;
    int64_t column;
    int64_t width;
    alignas(64) T values[kPanelDepth * 2 * kWidth];
  };

  void Fill(WidePanel& panel) const {
    for (int64_t k = 0; k < panel.depth; ++k) {
      const T* from = p_.b.At(panel.first_depth + k, panel.column);
      T* to = panel.values + k * 2 * kWidth;
      if (panel.width == 2 * kWidth && p_.b.column_stride == 1) {
        Unroll<2>([&](auto v) { Write(to + v * kWidth, Read(from + v * kWidth)); });
        continue;
      }
      for (int64_t j = 0; j < 2 * kWidth; ++j) {
        to[j] = j < panel.width ? from[j * p_.b.column_stride] : 0;
      }
    }
  }

  // Rows past the last repeat it, and are not written.
  [[gnu::noinline, gnu::flatten]] void AddTile(const WidePanel& panel, int64_t row) const {
    const T* a[kHeight];
    Unroll<kHeight>([&](auto r) {
      a[r] = p_.a.At(std::min<int64_t>(row + r, p_.rows - 1), panel.first_depth);
    });
    Lanes sums[kHeight][2] = {};
    const T* end = panel.values + panel.depth * 2 * kWidth;
    int64_t at = 0;
    for (const T* b = panel.values; b != end; b += 2 * kWidth, at += p_.a.column_stride) {
      const Lanes left = Read(b);
      const Lanes right = Read(b + kWidth);
      Unroll<kHeight>([&](auto r) {
        const Lanes x = Spread(a[r][at]);
        sums[r][0] = MultiplyAdd(x, left, sums[r][0]);
        sums[r][1] = MultiplyAdd(x, right, sums[r][1]);
      });
    }
    T tile[kHeight][2 * kWidth];
    Unroll<kHeight>(
        [&](auto r) { Unroll<2>([&](auto v) { Write(tile[r] + v * kWidth, sums[r][v]); }); });
    for (int64_t r = 0; r < std::min<int64_t>(kHeight, p_.rows - row); ++r) {
      T* out = Out(row + r) + panel.column;
      int64_t j = 0;
      for (; j + kWidth <= panel.width; j += kWidth)
        Write(out + j, Read(out + j) + Read(tile[r] + j));
      for (; j < panel.width; ++j) out[j] += tile[r][j];
    }
  }

  void RunTiles() const {
    WidePanel panel;
    for (panel.first_depth = 0; panel.first_depth < p_.depth; panel.first_depth += kPanelDepth) {
      panel.depth = std::min(kPanelDepth, p_.depth - panel.first_depth);
      for (panel.column = 0; panel.column < p_.columns; panel.column += 2 * kWidth) {
        panel.width = std::min(2 * kWidth, p_.columns - panel.column);
        Fill(panel);
        for (int64_t row = 0; row < p_.rows; row += kHeight) AddTile(panel, row);
      }
    }
  }

  const WideProduct<T> p_;
};

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

template <class T>
void WideGemm(const WideProduct<T>& product) {
  WideMultiplier<T>(product).Run();
}

template void WideGemm(const WideProduct<double>&);
template void WideGemm(const WideProduct<uint32_t>&);
template void WideGemm(const WideProduct<uint64_t>&);

}  // namespace lite::simd::inline LITE_ISA
