#pragma once

#include "lite/formats/paddle_lite/rewriter.h"

namespace lite::nb {

// Paddle-Lite keeps quantisation in an operation's attributes, as the size of one step of each
// input. This turns those into PaddleSlim's operators ahead of it.
void SpellOutScales(Rewriter& op);

}  // namespace lite::nb
