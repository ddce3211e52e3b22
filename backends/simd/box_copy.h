#pragma once

// Copies of elements of 1, 2, 4 or 8 bytes, between strided boxes or from listed places.

#include <array>
#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/dims.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// A nest of loops that is run in the order which suits the caches, two axes at a time.
class BoxCopy {
 public:
  // The strides are in elements. Those of the source may be 0 or less.
  BoxCopy(const DDim& dims, const DDim& to_strides, const DDim& from_strides);

  // No element may be both read and written.
  void Run(void* to, const void* from, int64_t element_bytes, Workers& workers) const;

  struct Axis {
    int64_t size = 1;
    int64_t to = 0;
    int64_t from = 0;
  };

 private:
  std::array<Axis, kMaxRank + 2> axes_;  // Innermost first.
  int rank_ = 0;
};

// to[i] = from[places[i]]
void CopyFromPlaces(void* to, const void* from, const int64_t* places, int64_t count,
                    int64_t element_bytes);

}  // namespace lite::simd::inline LITE_ISA
