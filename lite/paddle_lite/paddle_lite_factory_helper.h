#pragma once

// Paddle-Lite's programs name the operators, kernels and passes to link. Oarlock links all that it
// has, so these do nothing.
#define USE_LITE_OP(op)
#define USE_LITE_KERNEL(op, target, precision, layout, alias)
#define USE_MIR_PASS(pass)
