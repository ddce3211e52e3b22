// Random numbers and Dropout.

#include <bit>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

// Dropout's seed is an integer, and the others' are floats.
Attributes SeedOf(NodeImporter& node) {
  const Attribute* seed = node.Find("seed");
  if (seed == nullptr) return {};
  if (seed->kind() == Attribute::Kind::kInt) return {{"seed", seed->AsInt() & INT64_MAX}};
  return {{"seed", std::bit_cast<uint32_t>(seed->AsFloat())}};
}

void MapRandom(NodeImporter& node, const char* op, float shift, float scale) {
  Attributes attributes = SeedOf(node);
  attributes.Set("shift", shift);
  attributes.Set("scale", scale);
  if (!node.has_input(0)) attributes.Set("shape", node.Get("shape"));
  if (const Attribute* type = node.Find("dtype"))
    attributes.Set("type", ToString(ToPrecision(type->AsInt())));
  node.Emit(op, node.inputs(), attributes);
}

void MapRandomUniform(NodeImporter& node) {
  const float low = node.Float("low", 0);
  MapRandom(node, "random_uniform", low, node.Float("high", 1) - low);
}

void MapRandomNormal(NodeImporter& node) {
  MapRandom(node, "random_normal", node.Float("mean", 0), node.Float("scale", 1));
}

}  // namespace

REGISTER_ONNX_OP(RandomUniform) { MapRandomUniform(node); }
REGISTER_ONNX_OP(RandomUniformLike) { MapRandomUniform(node); }
REGISTER_ONNX_OP(RandomNormal) { MapRandomNormal(node); }
REGISTER_ONNX_OP(RandomNormalLike) { MapRandomNormal(node); }

REGISTER_ONNX_OP(Bernoulli) {
  const ValueId chance = node.input(0);
  const ValueId hit =
      node.Add("less", {node.Add("random_uniform", {chance}, SeedOf(node)), chance});
  if (const Attribute* type = node.Find("dtype")) {
    node.Emit("cast", {hit}, {{"to", ToString(ToPrecision(type->AsInt()))}});
  } else {
    node.Emit("cast", {hit, chance});
  }
}

REGISTER_ONNX_OP(Multinomial) {
  Attributes attributes = SeedOf(node);
  attributes.Set("samples", node.Int("sample_size", 1));
  constexpr int64_t kInt32DataType = 6;
  node.Emit("cast", {node.Add("multinomial", node.inputs(), attributes)},
            {{"to", ToString(ToPrecision(node.Int("dtype", kInt32DataType)))}});
}

REGISTER_ONNX_OP(Dropout) {
  node.Ignore({"ratio", "is_test", "consumed_inputs"});
  const Attributes seed = SeedOf(node);
  const Tensor* training = node.constant(2);
  if (node.has_input(2) && (training == nullptr || training->IntAt(0) != 0)) {
    return node.Emit("dropout", node.inputs(), seed);
  }
  const ValueId x = node.input(0);
  node.SetOutput(0, node.Add("identity", {x}));
  if (!node.has_output(1)) return;
  const ValueId kept =
      node.opset() < 10 ? node.ScalarLike(1, x) : node.Constant(Tensor::Scalar(true));
  node.SetOutput(1, node.Add("expand", {kept, node.Add("shape", {x})}));
}

}  // namespace lite::onnx
