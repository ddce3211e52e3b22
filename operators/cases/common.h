#pragma once

#include "lite/check/case.h"

// Draws that the generators of several families share.
namespace lite::check {

// Mostly up to about 100, with every remainder; now and then a round number or several hundred.
int64_t DrawChannels(Case& c);

// [N, channels, spatial...] with a few hundred pixels at most.
DDim DrawImage(Case& c, int64_t channels, int64_t spatial_rank);

// A shape that broadcasts to `dims`.
DDim DrawBroadcast(Case& c, const DDim& dims);

// The attributes act, act_alpha, act_beta, act_scale and act_shift, or none.
void DrawActivation(Case& c);

// Whether the kernel's element type is a real one.
bool HasReals(const Case& c);

}  // namespace lite::check
