#pragma once

namespace lite::cli {

// Rewrites the flags of `opt` that come from paddle_lite_opt as its own, and says on standard error
// which of them have no effect.
void TranslatePaddleLiteFlags();

}  // namespace lite::cli
