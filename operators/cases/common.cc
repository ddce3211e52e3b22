#include "operators/cases/common.h"

#include "operators/activation_function.h"

namespace lite::check {

int64_t DrawChannels(Case& c) {
  switch (c.Index(10)) {
    case 7:
    case 8:
      return 8 * c.Int(1, 16);
    case 9:
      return c.Int(100, 700);
    default:
      return c.Int(1, 100);
  }
}

DDim DrawImage(Case& c, int64_t channels, int64_t spatial_rank) {
  DDim dims = {c.Chance(0.3) ? c.Size(0, 3) : 1, channels};
  const int64_t most = spatial_rank == 1 ? 200 : spatial_rank == 2 ? 20 : 7;
  for (int64_t axis = 0; axis < spatial_rank; ++axis) dims.push_back(c.Size(1, most));
  return dims;
}

DDim DrawBroadcast(Case& c, const DDim& dims) {
  DDim result = dims;
  const bool per_channel = dims.rank() >= 2 && c.Chance(0.4);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const bool repeated = c.Chance(0.5);
    if (per_channel ? axis >= 2 || (axis == 0 && repeated) : repeated) result[axis] = 1;
  }
  return result.Slice(c.Chance(0.4) ? c.Int(0, dims.rank()) : 0);
}

void DrawActivation(Case& c) {
  if (!c.Chance(0.7)) return;
  const std::string_view kind = Activation::kNames[c.Index(Activation::kNames.size())];
  c.Attr("act", kind);
  c.Attr("act_alpha", kind == "clip" ? c.Real(-1, 0) : c.Real(0.1F, 1.5F));
  c.Attr("act_beta", c.Real(0.25F, 1));
  if (c.Chance(0.3)) c.Attr("act_scale", c.Real(-2, 2));
  if (c.Chance(0.3)) c.Attr("act_shift", c.Real(-2, 2));
}

bool HasReals(const Case& c) {
  return (SetOf(c.precision()) & (kFloatTypes | SetOf(PRECISION(kFP16)))) != 0;
}

}  // namespace lite::check
