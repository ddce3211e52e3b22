#include "backends/simd/binary.h"

#include <algorithm>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

template <class Function>
[[gnu::noinline, gnu::flatten]] void MapSheet(BinaryLoop::Sheet s, const Function f) {
  const int64_t width = s.columns.size;
  for (int64_t r = 0; r < s.rows.size; ++r, s.x += s.rows.x, s.y += s.rows.y, s.out += s.rows.out) {
    if (s.columns.x == 1 && s.columns.y == 1) {
      Map(width, s.out, f, s.x, s.y);
    } else if (s.columns.x == 1 && s.columns.y == 0) {
      Map(width, s.out, [&, y = Splat(*s.y)](Vec x) { return f(x, y); }, s.x);
    } else if (s.columns.x == 0 && s.columns.y == 1) {
      Map(width, s.out, [&, x = Splat(*s.x)](Vec y) { return f(x, y); }, s.y);
    } else {
      for (int64_t i = 0; i < width; ++i) {
        s.out[i] = f(Splat(s.x[i * s.columns.x]), Splat(s.y[i * s.columns.y])).v[0];
      }
    }
  }
}

void AddSheet(const BinaryLoop::Sheet& sheet) {
  MapSheet(sheet, [](Vec x, Vec y) { return x + y; });
}

void RunSheet(BinaryOp op, const BinaryLoop::Sheet& sheet) {
  // Max and Min pass on a NaN from one side only; the bits of both orders together keep either.
  switch (op) {
    case BinaryOp::kAdd:
      return AddSheet(sheet);
    case BinaryOp::kSub:
      return MapSheet(sheet, [](Vec x, Vec y) { return x - y; });
    case BinaryOp::kMul:
      return MapSheet(sheet, [](Vec x, Vec y) { return x * y; });
    case BinaryOp::kDiv:
      return MapSheet(sheet, [](Vec x, Vec y) { return x / y; });
    case BinaryOp::kMax:
      return MapSheet(sheet,
                      [](Vec x, Vec y) { return FromBits(Bits(Max(x, y)) | Bits(Max(y, x))); });
    case BinaryOp::kMin:
      return MapSheet(sheet,
                      [](Vec x, Vec y) { return FromBits(Bits(Min(x, y)) | Bits(Min(y, x))); });
    case BinaryOp::kPrelu:
      return MapSheet(sheet, [](Vec x, Vec y) { return IfLess(x, Splat(0), x * y, x); });
  }
}

constexpr int64_t kJoinedFloats = 512;

// Writes out rows of an operand one after another.
void JoinRows(const float* from, int64_t rows, int64_t row_step, int64_t width, int64_t step,
              float* to) {
  for (int64_t c = 0; c < width; ++c) {
    for (int64_t r = 0; r < rows; ++r) to[r * width + c] = from[r * row_step + c * step];
  }
}

// Rows that fill less than a vector, such as a pixel's colours or a point's coordinates, are joined
// into long ones. An operand that is the same for every row is written out only once.
void RunNarrowSheet(BinaryOp op, const BinaryLoop::Sheet& s) {
  const int64_t width = s.columns.size;
  const int64_t most_rows = kJoinedFloats / width;
  float joined[2][kJoinedFloats];
  for (int64_t first = 0; first < s.rows.size; first += most_rows) {
    const int64_t rows = std::min(most_rows, s.rows.size - first);
    const auto as_one_row = [&](const float* data, int64_t row_step, int64_t step, float* room) {
      data += first * row_step;
      if (row_step == width && step == 1) return data;
      if (first == 0 || row_step != 0) JoinRows(data, rows, row_step, width, step, room);
      return static_cast<const float*>(room);
    };
    RunSheet(op, {as_one_row(s.x, s.rows.x, s.columns.x, joined[0]),
                  as_one_row(s.y, s.rows.y, s.columns.y, joined[1]),
                  s.out + first * width,
                  {rows * width, 1, 1, 1},
                  {}});
  }
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

BinaryLoop::BinaryLoop(const DDim& dims, const DDim& x_strides, const DDim& y_strides,
                       const DDim& out_strides) {
  std::array<Axis, kMaxRank> sorted;
  size_t count = 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    size_t at = count++;
    for (; at > 0 && sorted[at - 1].out > out_strides[i]; --at) sorted[at] = sorted[at - 1];
    sorted[at] = {dims[i], x_strides[i], y_strides[i], out_strides[i]};
  }
  if (count == 0 || sorted[0].out != 1) axes_[rank_++] = {1, 1, 1, 1};
  for (const Axis& axis : std::span(sorted).first(count)) {
    Axis& inner = axes_[rank_ == 0 ? 0 : rank_ - 1];
    if (rank_ > 0 && axis.x == inner.x * inner.size && axis.y == inner.y * inner.size &&
        axis.out == inner.out * inner.size) {
      inner.size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }
}

void BinaryLoop::Run(BinaryOp op, const float* x, const float* y, float* out,
                     Workers& workers) const {
  const int64_t width = axes_[0].size;
  const bool is_narrow = width < kLanes && axes_[1].out == width;
  const auto run = is_narrow ? RunNarrowSheet : RunSheet;
  Walk([op, run](const Sheet& sheet) { run(op, sheet); }, x, y, out, workers);
}

void BinaryLoop::Add(const float* x, const float* y, float* out, Workers& workers) const {
  Walk([](const Sheet& sheet) { AddSheet(sheet); }, x, y, out, workers);
}

void BinaryLoop::Walk(FunctionRef<void(const Sheet&)> run, const float* x, const float* y,
                      float* out, Workers& workers) const {
  // Threads share out rows, or the columns if there is only one row.
  const size_t shared = rank_ == 1 ? 0 : 1;
  int64_t count = 1;
  for (size_t i = shared; i < rank_; ++i) count *= axes_[i].size;
  workers.ForRanges(count, shared == 0 ? 1 : axes_[0].size, [&](int64_t begin, int64_t end, int) {
    while (begin < end) {
      Sheet sheet{x, y, out, axes_[0], axes_[1]};
      int64_t rest = begin;
      for (size_t i = shared; i < rank_; rest /= axes_[i++].size) {
        const int64_t index = rest % axes_[i].size;
        sheet.x += index * axes_[i].x;
        sheet.y += index * axes_[i].y;
        sheet.out += index * axes_[i].out;
      }
      Axis& cut = shared == 0 ? sheet.columns : sheet.rows;
      cut.size = std::min(cut.size - begin % cut.size, end - begin);
      run(sheet);
      begin += cut.size;
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
