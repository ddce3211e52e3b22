#pragma once

// Questions that several passes ask of nodes and values.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "lite/graph/pass.h"
#include "operators/activation_function.h"
#include "operators/matmul.h"
#include "operators/passes/last_bits.h"

namespace lite::passes {

using namespace operators;  // NOLINT(*-using-namespace): for the Params.

bool IsOneOf(std::string_view op, std::initializer_list<const char*> ops);

// Whether the node is a conv, conv_transpose or matmul.
bool IsProduct(const Node& node);
// A matmul's Param; for any other product, one that neither scales nor transposes.
MatMulParam AsMatMul(const Node& product);
// Those of a conv or conv_transpose; 1 for a matmul.
int64_t GroupsOf(const Node& product);
// The axis of a product's weights, of this rank, that counts its outputs; -1 for another node.
int WeightAxisOf(const Node& node, int rank = 2);

// Whether a value is float32, or of a type that only a run will tell.
bool MayBeFloat(const Editor& editor, ValueId id);

// Null unless the value is a constant of float32 with elements. The other axes of an empty one may
// be too long to walk.
const Tensor* FloatConstant(const Editor& editor, ValueId id);

// The value of a float32 constant of one element, if it does not raise the rank of `other`.
std::optional<float> ScalarBeside(const Editor& editor, ValueId id, ValueId other);

// The elements of an integer constant; `otherwise` if the value is absent.
std::optional<Ints> IntsOf(const Editor& editor, ValueId id,
                           const std::optional<Ints>& otherwise = {});
ValueId AddInts(Editor& editor, const Ints& values);

// A transpose's perm, counted from the front; empty if that takes a rank which is not known.
Ints PermOf(const Editor& editor, const Node& transpose);
// The perm that does `first` and then `second`, of which either may be empty for none.
Ints ChainPerms(const Ints& first, const Ints& second);

// Whether a binary node lines up its operands' last axes, as NumPy does.
bool AlignsLastAxes(const Editor& editor, const Node& binary);

// Whether the two are sure to have one shape in every run.
bool HaveSameShape(const ValueInfo& a, const ValueInfo& b);

// Whether an operator on these two is known to broadcast. A fused one would be right too, but only
// the slow kernels could run it.
bool IsSeenToBroadcast(const ValueInfo& a, const ValueInfo& b);

// Whether two numbers are the same constant, written with six or more digits.
bool IsAbout(double value, double wanted);

// What a node of the activation family computes.
std::optional<Activation> ActivationOf(const Node* node);
// Whether it is a sigmoid of either kind, whose results lie in [0, 1].
bool IsBetweenZeroAndOne(const std::optional<Activation>& act);
// The same for a `scale` node alone.
std::optional<Activation> LinearOf(const Node* node);
// The factor of a `scale` node that has no shift.
std::optional<float> FactorOf(const Node* node);
void RewriteAsActivation(Editor& editor, const Node& node, ValueId x, const Activation& act);

// The activation at the end of a product, its 8-bit form or a channel_affine; none for another
// node.
Activation FusedActivation(const Node& node);
Attributes WithActivation(Attributes attributes, const Activation& act);

// The one activation that does `first` and then `second`. With `same_bits`, it must round as they
// do.
std::optional<Activation> Chain(const Activation& first, const Activation& second, bool same_bits);

// (x + shift) * scale is exact to the last bit where x is near -shift, but x * scale + shift *
// scale is off by the rounding error of its second term. Up to this size, that term costs a result
// near 1 only two bits.
inline constexpr double kSmallShift = 4;

// Whether a matmul's alpha or an attention's scale may be this. Kernels multiply an operand by it,
// which must neither overflow nor vanish.
inline bool IsMildFactor(double factor) { return std::abs(factor) <= 1 && std::abs(factor) > 1e-3; }

// Whether it is plus or minus a power of two, so that multiplying by it rounds nothing.
bool IsPowerOfTwo(double factor);

// Whether x * scale + shift can be merged with its neighbours without overflow, or the loss of
// digits that a huge shift brings.
bool IsModerate(double scale, double shift);

}  // namespace lite::passes
