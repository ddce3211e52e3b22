// An importer mapping. An ONNX node that is named soft_cap and has its attributes needs none.

#include "lite/formats/onnx/mapping.h"

REGISTER_ONNX_OP_IN("com.example", CapLogits) {
  node.Emit("soft_cap", node.inputs(), {{"cap", node.Float("limit", 30)}});
}
