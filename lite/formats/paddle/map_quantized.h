#pragma once

#include "lite/formats/paddle/mapping.h"

namespace lite::paddle {

// PaddleSlim's quant_post_dynamic stores a layer's weights as integers, and their scales in its
// attribute NAME_quant_scale. This makes such weights float32 again, ahead of the layer's mapping.
void RestoreQuantizedWeights(Op& op);

}  // namespace lite::paddle
