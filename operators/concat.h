#pragma once

#include <cstdint>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

struct ConcatParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  std::vector<const Tensor*> X;
  Tensor* Out = nullptr;
  int64_t axis = 0;

  int dim = 0;  // Set by shape inference: `axis`, counted from the front.
};

struct SplitParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* X = nullptr;
  // Optional; one -1 stands for the rest. By default the parts are equal, but for a smaller last.
  const Tensor* Sizes = nullptr;
  std::vector<Tensor*> Out;
  int64_t axis = 0;

  int dim = 0;  // Set by shape inference: `axis`, counted from the front.
};

}  // namespace lite::operators
