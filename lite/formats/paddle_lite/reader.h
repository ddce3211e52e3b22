#pragma once

#include "lite/core/limits.h"
#include "lite/formats/paddle/program.h"
#include "lite/formats/paddle/weights.h"
#include "lite/platform/file.h"

namespace lite::nb {

// Reads an .nb file of version 0, 1 or 2 as it stands, with Paddle-Lite's own operators.
void ReadNb(const SharedBytes& file, const Limits& limits, paddle::Program& program,
            paddle::Weights& weights);

}  // namespace lite::nb
