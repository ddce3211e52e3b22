#pragma once

#include "lite/check/case.h"

// The inputs of the 8-bit operators.
namespace lite::check {

// All those of an 8-bit product, and its activation. The weights may have `scales` scales.
// It may get a residual if that has a shape.
void AddQuantizedProduct(Case& c, const DDim& x, const DDim& w, int64_t filters, int64_t scales,
                         int64_t depth, const DDim& residual = {});

// X, XScale, XZero, OutScale and OutZero.
void AddQuantizedEnds(Case& c, const DDim& x);

}  // namespace lite::check
