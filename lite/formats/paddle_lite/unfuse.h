#pragma once

#include "lite/formats/paddle/program.h"
#include "lite/formats/paddle/weights.h"

namespace lite::nb {

// Rewrites Paddle-Lite's operators as the Paddle operators that they stand for, and drops its
// choice of kernels. What only a device can run is an error that says so.
void Unfuse(paddle::Program& program, paddle::Weights& weights);

}  // namespace lite::nb
