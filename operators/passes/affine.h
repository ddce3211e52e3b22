#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "operators/passes/match.h"

namespace lite::passes {

// act((x - mean) * scale + shift), with a mean, a scale and a shift for each index of one axis of
// x. The mean stands apart because x - mean is exact where the two are close, while x * scale -
// mean * scale would leave little but rounding error.
struct Affine {
  bool Centers() const;
  bool Scales() const;
  bool Shifts() const;
  // Whether it has one scale for all.
  bool IsUniform() const;
  // Whether its scales are so alike that weights lose at most one bit if they take them in and are
  // then rounded to int8 with one step for all.
  bool IsEven() const;
  // Its result for one index, before the activation.
  double At(size_t index, double value) const {
    return (value - mean[index]) * scale[index] + shift[index];
  }

  ValueId x = kNoValue;
  std::vector<double> mean;
  std::vector<double> scale;
  std::vector<double> shift;
  Activation act;
};

// The input that a node may be an affine function of: the first that is not a constant.
ValueId VariableOf(const Editor& editor, const Node& node);

// What a scale, channel_affine, batch_norm, or add, sub, mul or div with a constant does, if it is
// affine along `axis`, which is 1 or -1 and has `size` indices, and keeps the shape.
std::optional<Affine> AffineOf(const Editor& editor, const Node* node, int axis, int64_t size);

// The `size` values of a float32 constant that has so many, or one for all; if the value is absent,
// `otherwise` for all.
std::optional<std::vector<double>> FloatsOf(const Editor& editor, ValueId id, int64_t size,
                                            double otherwise);
// Whether the limit on memory leaves room for AddFloats to make so many.
inline bool AffordFloats(Editor& editor, int64_t count) {
  return editor.Afford(count * int64_t{sizeof(float)});
}
ValueId AddFloats(Editor& editor, const std::vector<double>& values);

// As in log(x + 1e-40). Such a term must not become a bias or a residual, which products flush.
bool AddsOnlyDenormals(const Editor& editor, const Node& node);

}  // namespace lite::passes
