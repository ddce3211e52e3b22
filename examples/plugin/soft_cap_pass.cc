// A pass that finds soft_cap where a model spells it out. By the last stage, the built-in passes
// have turned `tanh(x / cap) * cap` into a scale, and a tanh that scales its result.

#include <cmath>

#include "lite/graph/pass.h"

namespace {

float Attr(const lite::Node& node, const char* name) {
  return lite::Editor::Attr(node, name).AsFloat();
}

bool RecognizeSoftCap(lite::Editor& editor, const lite::Node& tanh) {
  const lite::Node* scale = editor.SoleProducer(tanh.input(0), "scale");
  if (scale == nullptr || editor.facts(tanh.input(0)).precision != PRECISION(kFloat)) return false;
  const float cap = Attr(tanh, "scale");
  if (cap <= 0 || std::abs(Attr(*scale, "scale") * cap - 1) > 1e-6F) return false;
  if (Attr(*scale, "shift") != 0 || Attr(tanh, "shift") != 0) return false;
  editor.Rewrite(tanh, "soft_cap", {scale->input(0)}, {{"cap", cap}});
  return true;
}

REGISTER_LITE_PASS(recognize_soft_cap, kFinish, RecognizeSoftCap).On({"tanh"}).Finalize();

}  // namespace
