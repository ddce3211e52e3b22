#pragma once

// Operators on 8-bit tensors, signed or not. Each computes what its float namesake would between
// dequantize and quantize, but sums its integers exactly.

#include <cstdint>
#include <optional>

#include "lite/core/fields.h"
#include "lite/core/precision_form.h"
#include "lite/core/shapes.h"
#include "operators/activation_function.h"
#include "operators/pool.h"
#include "operators/window.h"

namespace lite::operators {

// An integer q stands for (q - Zero) * Scale. Both are optional inputs, by default 1 and 0, with
// one value; for weights, perhaps one for each output channel.
struct Quantization {
  void Describe(Fields& f, const char* scale_slot, const char* zero_slot);
  // Of an input.
  void Check(const Tensor& values, int64_t channels = 1) const;
  // Of an output, which has the type of Zero, or without that is float32 and not quantised.
  void InferType(const Shapes& shapes, Tensor& out) const;

  float scale(int64_t channel = 0) const;
  int zero(int64_t channel = 0) const;

  const Tensor* Scale = nullptr;
  const Tensor* Zero = nullptr;
};

// Out = act(product(X, W) + Bias). Inputs, by position: X, XScale, XZero, W, WScale, WZero, Bias
// (float32), OutScale, OutZero. The operators named integer_* have only X, XZero, W and WZero, and
// their Out is the sums, as int32 that wraps round.
struct QuantizedProduct {
  void DescribeProduct(Fields& f);
  void InferType(const Shapes& shapes) const;
  void InferProduct(Shapes& shapes, const SymbolicShape& dims, int64_t channels,
                    int64_t weight_scales);
  double Flops() const;

  // What turns an output channel's integer sum into its real value.
  double ScaleOf(int64_t channel) const { return double{x.scale()} * w.scale(channel); }
  double BiasOf(int64_t channel) const;

  bool whole_sums = false;  // It is one of integer_*.
  const Tensor* X = nullptr;
  const Tensor* W = nullptr;
  const Tensor* Bias = nullptr;
  Tensor* Out = nullptr;
  Quantization x;
  Quantization w;
  Quantization out;
  Activation act;

  // Set by shape inference: the output channels, and the most products that an output sums.
  int64_t filters = 0;
  int64_t depth = 0;
};

// X [N, C, spatial...] and W [M, C / group, kernel...]. Three more inputs may follow: Residual,
// which has the shape of Out and is added before the activation, ResidualScale and ResidualZero.
struct QuantizedConvParam : QuantizedProduct {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  static int WeightAxis(int /*rank*/) { return 0; }
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;

  const Tensor* Residual = nullptr;
  Quantization residual;
  WindowAttrs attrs;
  int64_t group = 1;

  Window window;  // Set by shape inference.
};

// X [N, C, spatial...] and W [C, M / group, kernel...]. The groups share WScale and WZero, which go
// along axis 1 of W.
struct QuantizedConvTransposeParam : QuantizedProduct {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  static int WeightAxis(int /*rank*/) { return 1; }
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;

  WindowAttrs attrs;
  int64_t group = 1;
  Ints output_padding;
  Ints output_shape;

  Window window;  // Set by shape inference, as for conv_transpose.
};

// X [..., depth] times the matrix W [depth, filters].
struct QuantizedMatMulParam : QuantizedProduct {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  int WeightAxis(int /*rank*/) const { return transpose_y ? 0 : 1; }
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;

  bool transpose_y = false;  // W is [filters, depth].
};

// X [..., rows, depth] times W [..., depth, filters], whose other axes broadcast.
struct QuantizedBatchMatMulParam : QuantizedProduct {
  void Describe(Fields& f) { DescribeProduct(f); }
  void InferShape(Shapes& shapes);
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;

  // Set by shape inference. Strides are in elements, and 0 where the operand is broadcast.
  DDim batch;
  DDim x_batch_strides;
  DDim w_batch_strides;
  int64_t rows = 0;
};

// quantized_add: Out = act(X + Y), with NumPy's broadcasting. requantize: Out = act(X). Inputs, by
// position: X, XScale, XZero, OutScale, OutZero, and for the first Y, YScale, YZero.
struct QuantizedAddParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;

  bool adds = true;
  const Tensor* X = nullptr;
  const Tensor* Y = nullptr;
  Tensor* Out = nullptr;
  Quantization x{};
  Quantization y{};
  Quantization out{};
  Activation act{};
};

// Max or average pooling, without indices. Inputs, by position: X, XScale, XZero, OutScale,
// OutZero.
struct QuantizedPoolParam : PoolParam {
  // NOLINTBEGIN(*-shadowing-base-method): the registry calls them on the exact type.
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  std::optional<PrecisionForm> FloatForm(const Attributes& given) const;
  // NOLINTEND(*-shadowing-base-method)

  Quantization x;
  Quantization out;
};

}  // namespace lite::operators
