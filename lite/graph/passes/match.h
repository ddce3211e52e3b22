#pragma once

// Questions that several passes ask of nodes and values.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "lite/core/activation.h"
#include "lite/graph/pass.h"

namespace lite::passes {

bool IsOneOf(std::string_view op, std::initializer_list<const char*> ops);

// Whether the node only gives its input another shape.
bool IsView(const Node& node);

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
bool HaveSameShape(const Facts& a, const Facts& b);

// Whether an operator on these two is known to broadcast. A fused one would be right too, but only
// the slow kernels could run it.
bool IsSeenToBroadcast(const Facts& a, const Facts& b);

// Whether a value soon reaches an operator, such as floor, that makes much of its last bit.
bool FeedsRounding(const Editor& editor, ValueId id);

// Whether two numbers are the same constant, written with five or more digits.
bool IsAbout(double value, double wanted);

// What a node of the activation family computes.
std::optional<Activation> ActivationOf(const Node* node);
// The factor of a `scale` node that has no shift.
std::optional<float> FactorOf(const Node* node);
// The operator and the attributes of the node that computes `act`.
std::string_view OpOf(const Activation& act);
Attributes AttributesOf(const Activation& act);
void RewriteAsActivation(Editor& editor, const Node& node, ValueId x, const Activation& act);

// The activation at the end of a conv, conv_transpose, matmul or channel_affine.
Activation FusedActivation(const Node& node);
Attributes WithActivation(Attributes attributes, const Activation& act);

// The one activation that does `first` and then `second`.
std::optional<Activation> Chain(const Activation& first, const Activation& second);

// Whether x * scale + shift can be merged with its neighbours without overflow, or the loss of
// digits that a huge shift brings.
bool IsModerate(double scale, double shift);

}  // namespace lite::passes
