#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"
#include "operators/axis_split.h"

namespace lite::operators {

// reduce_sum, reduce_mean, reduce_max, reduce_min, reduce_prod, reduce_l1, reduce_l2,
// reduce_sum_square, reduce_log_sum and reduce_log_sum_exp.
struct ReduceParam {
  enum class Kind : uint8_t {
    kSum,
    kMean,
    kMax,
    kMin,
    kProd,
    kL1,
    kL2,
    kSumSquare,
    kLogSum,
    kLogSumExp,
  };

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;

  bool Reduces(int axis) const { return (reduced_axes >> axis & 1) != 0; }

  Kind kind = Kind::kSum;
  const Tensor* X = nullptr;
  const Tensor* Axes = nullptr;  // Optional: replaces `axes`. Importers give it only if computed.
  Tensor* Out = nullptr;
  Ints axes{};  // None means all, unless noop_with_empty_axes.
  bool keep_dims = true;
  bool noop_with_empty_axes = false;

  // Set by shape inference.
  uint32_t reduced_axes = 0;  // One bit for each axis.
  bool adjacent = false;      // The reduced axes form one run, and `split` describes it.
  AxisSplit split{};
};

// arg_max and arg_min. Out is int64.
struct ArgReduceParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  bool largest = true;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int axis = 0;
  bool keep_dims = true;
  bool select_last_index = false;

  AxisSplit split{};  // Set by shape inference.
};

// cum_sum, cum_prod and cum_log_sum_exp.
struct CumulateParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  bool product = false;
  bool logarithms = false;  // X and Out hold the logarithms of the terms and sums.
  const Tensor* X = nullptr;
  const Tensor* Axis = nullptr;  // One integer.
  Tensor* Out = nullptr;
  bool exclusive = false;
  bool reverse = false;

  AxisSplit split{};  // Set by shape inference.
};

// top_k. Equal values keep their order, and NaN counts as the largest.
struct TopKParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* X = nullptr;
  const Tensor* K = nullptr;  // One integer.
  Tensor* Out = nullptr;
  Tensor* Indices = nullptr;  // Optional, int64.
  int axis = -1;
  bool largest = true;

  // Set by shape inference.
  AxisSplit split;
  int64_t k = 0;
};

}  // namespace lite::operators
