#pragma once

#include "lite/check/case.h"

// The inputs of the 8-bit operators.
namespace lite::check {

// All those of quantized_conv or quantized_matmul, and its activation.
void AddQuantizedProduct(Case& c, const DDim& x, const DDim& w, int64_t filters, int64_t depth);

// X, XScale, XZero, OutScale and OutZero.
void AddQuantizedEnds(Case& c, const DDim& x);

}  // namespace lite::check
