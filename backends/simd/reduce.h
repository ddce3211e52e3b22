#pragma once

// Reductions, and the normalisations that are built on them. Every count is at least 1.

#include <cstdint>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// NaN gives NaN. kSum sums the differences from a centre, and kSquares their squares.
enum class Reduction : uint8_t { kSum, kMax, kMin, kMagnitudes, kSquares };

// out[r] = the reduction of row r.
void ReduceRows(Reduction kind, ConstRows in, int64_t rows, int64_t width, float* out);

// out[c] = the reduction of column c. `centers` has one for each column, or is null for zeros.
void ReduceColumns(Reduction kind, ConstRows in, int64_t rows, int64_t width, float* out,
                   const float* centers = nullptr);

// (x - mean) * inverse_deviation has mean 0 and variance 1.
struct RowMoments {
  float mean;
  float inverse_deviation;
};
// Whether the rounding error of a mean could show beside the deviation. The mean of the differences
// from it is then that error.
constexpr bool MeanNeedsRefining(float mean, float variance) { return mean * mean > 64 * variance; }
// Takes the mean to be 0 unless `centered`.
RowMoments MomentsOfRow(const float* in, int64_t width, float epsilon, bool centered);

// out = (in - mean) * inverse_deviation * scale + shift. Scale and shift are rows, or null.
void StandardizeRow(const float* in, int64_t width, RowMoments moments, const float* scale,
                    const float* shift, float* out);
// The same with one scale and one shift.
void StandardizeRow(const float* in, int64_t width, RowMoments moments, float scale, float shift,
                    float* out);
// out[r][c] = (in[r][c] - mean[c]) * scale[c] + shift[c]
void StandardizeColumns(ConstRows in, int64_t rows, int64_t width, const float* mean,
                        const float* scale, const float* shift, Rows out);

// Each row of out = exp(in - the row's peak), and its sum. `out` may be `in`.
void ExpRows(ConstRows in, int64_t rows, int64_t width, Rows out, float* peaks, float* sums);
// out[r] = in[r] / divisors[r]. `out` may be `in`.
void DivideRows(ConstRows in, int64_t rows, int64_t width, const float* divisors, Rows out);

// Softmax or its logarithm, of each row or of each column. `out` is not `in`. A value less the
// peak counts as at least `lowest`, which must be too low to change a sum.
void SoftmaxRows(ConstRows in, int64_t rows, int64_t width, bool log, float lowest, Rows out);
void SoftmaxColumns(ConstRows in, int64_t rows, int64_t width, bool log, float lowest, Rows out);

// Where a row, or each column, first holds the wanted value or NaN. There must be such a place.
int64_t FindInRow(const float* in, int64_t width, float wanted);
void FindInColumns(ConstRows in, int64_t rows, int64_t width, const float* wanted, float* found);

// The operator lrn, along a row. `squares` has room for width + size - 1 floats.
struct ResponseNorm {
  int64_t size;
  float alpha;
  float beta;
  float bias;
};
void NormalizeResponses(const float* in, int64_t width, const ResponseNorm& norm, float* squares,
                        float* out);

}  // namespace lite::simd::inline LITE_ISA
