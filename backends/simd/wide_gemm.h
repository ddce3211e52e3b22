#pragma once

// Matrix products of double, uint32_t and uint64_t. Integers wrap round, so signed ones give the
// same bits.

#include <cstdint>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

// Its rows or its columns are adjacent.
template <class T>
struct WideMatrix {
  const T* At(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }

  const T* data;
  int64_t row_stride;
  int64_t column_stride;
};

// [rows, depth] times [depth, columns], into rows that are `pitch` apart.
template <class T>
struct WideProduct {
  WideMatrix<T> a;
  WideMatrix<T> b;
  T* out;
  int64_t pitch;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

template <class T>
void WideGemm(const WideProduct<T>& product);

}  // namespace lite::simd::inline LITE_ISA
