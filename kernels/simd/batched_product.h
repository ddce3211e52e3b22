#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/dims.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// The offset of matrix number `index` of a batch.
inline int64_t MatrixOffset(const DDim& batch, const DDim& strides, int64_t index) {
  int64_t offset = 0;
  for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
    offset += index % batch[axis] * strides[axis];
  }
  return offset;
}

// A part of the result of one matrix product in a batch.
struct ProductPiece {
  int64_t matrix;
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

// The left operand of a piece stays in the second-level cache. A multiple of every tile's height.
inline constexpr int64_t kMostPieceRows = 144;

// Shares out `matrices` products, none of them empty, for a routine that packs as it goes.
inline void ForProductPieces(int64_t matrices, int64_t rows, int64_t depth, int64_t columns,
                             Workers& workers,
                             FunctionRef<void(const ProductPiece&, int worker)> task) {
  const int64_t height = RoundUp(CeilDiv(rows, CeilDiv(rows, kMostPieceRows)), 24);
  const int64_t bands = CeilDiv(rows, height);
  const int64_t shares = matrices * bands < 4 * workers.size() ? workers.size() : 1;
  // A run can be stopped only between pieces, so none is very wide.
  const int64_t width = RoundUp(CeilDiv(columns, std::max(shares, CeilDiv(columns, 1024))), 32);
  const int64_t parts = CeilDiv(columns, width);
  const int64_t cost = (std::min(rows, height) / 8 + 1) * (depth + 8) * std::min(columns, width);
  workers.ForRanges(matrices * bands * parts, cost, [&](int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / parts % bands * height;
      const int64_t column = i % parts * width;
      task({i / parts / bands, row, std::min(height, rows - row), column,
            std::min(width, columns - column)},
           worker);
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
