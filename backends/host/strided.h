#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace lite::backends::host {

// A nest of loops that steps through a few operands at once, each by its own strides. Axes that are
// contiguous in every operand are merged, so the innermost loop, a row, is as long as it can be.
//
//   for (StridedLoop::Rows row(loop); row.Next();) {
//     for (int64_t i = 0; i < row.size(); ++i) {
//       out[row.offset(0) + i * loop.step(0)] = x[row.offset(1) + i * loop.step(1)];
//     }
//   }
class StridedLoop {
 public:
  static constexpr int kMaxAxes = 16;
  static constexpr int kMaxOperands = 4;
  using Offsets = std::array<int64_t, kMaxOperands>;

  class Rows {
   public:
    // Covers the elements [begin, end), counted in row-major order; a row may be cut at each end.
    Rows(const StridedLoop& loop, int64_t begin, int64_t end);
    explicit Rows(const StridedLoop& loop) : Rows(loop, 0, loop.count()) {}

    bool Next();
    int64_t size() const { return size_; }
    int64_t offset(int operand) const { return offsets_[operand]; }

   private:
    const StridedLoop& loop_;
    int64_t left_;
    int64_t size_ = 0;
    Offsets offsets_{};
    std::array<int64_t, kMaxAxes> index_{};
  };

  StridedLoop() = default;
  // Each operand has a stride for each of `sizes`.
  StridedLoop(std::span<const int64_t> sizes,
              std::initializer_list<std::span<const int64_t>> strides);

  // Nests one more loop inside the others, of which there must be fewer than kMaxAxes.
  void AddAxis(int64_t size, const Offsets& strides);

  int64_t count() const { return count_; }
  // An operand's stride within a row.
  int64_t step(int operand) const { return axes_[last_].strides[operand]; }

 private:
  struct Axis {
    int64_t size = 1;
    Offsets strides{};
  };

  std::array<Axis, kMaxAxes> axes_{};
  int last_ = 0;
  int64_t count_ = 1;
};

// Copies `count` elements of 1, 2, 4 or 8 bytes. The steps are in elements, and may be 0 or less.
void CopyRow(void* to, int64_t to_step, const void* from, int64_t from_step, int64_t count,
             int64_t element_bytes);

// Copies the elements [begin, end) of a loop whose operands are `to` and `from`, in that order.
void CopyStrided(const StridedLoop& loop, int64_t begin, int64_t end, void* to, const void* from,
                 int64_t element_bytes);

}  // namespace lite::backends::host
