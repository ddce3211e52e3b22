#pragma once

// The operators that take the padding out of a batch [batch, length, ...] and put it back.
//
// They share Places, an int64 vector with an element for each token that is computed: its position
// in its row of the batch. Its LoD has a sequence for each row. Masks stay padded, and are read
// through Places, so a bias that depends on positions needs no rewriting.

#include <cmath>
#include <cstdint>
#include <vector>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// An attention's Mask, float32 or bool, as [batch, heads, queries, keys]. Axes of size 1 broadcast.
class MaskGrid {
 public:
  explicit MaskGrid(const Tensor& mask);

  int64_t size(int axis) const { return dims_[axis]; }
  // 0 along an axis that broadcasts.
  int64_t stride(int axis) const { return strides_[axis]; }
  bool Fits(int axis, int64_t wanted) const { return size(axis) == 1 || size(axis) == wanted; }
  int64_t RowStart(int64_t row, int64_t head, int64_t query) const {
    return row * stride(0) + head * stride(1) + query * stride(2);
  }

 private:
  DDim dims_;
  DDim strides_;
};

// find_tokens: which tokens of a batch have to be computed.
//
// A token is padding if Marks says so and every one of Masks hides it from every query, with a bias
// below -(margin + kInView). Padding is left out, except at the positions `read`. That changes
// nothing as long as each query that remains has a key in view, with a bias of -kInView or more.
// A row of the batch in which one has none is computed whole.
//
// If X has one row, it is broadcast over the rows of Masks. So is Like in the operators below.
struct FindTokensParam {
  static constexpr float kInView = 100;

  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;      // Gives the batch and the length.
  const Tensor* Marks = nullptr;  // Optional, [batch or 1, 1..., length]: 0 for padding.
  // Optional, int64: sizes that the padded graph reshapes to, and what the packed one takes them to
  // be. It is an error if one is above 0 and differs.
  const Tensor* Sizes = nullptr;
  const Tensor* ExpectedSizes = nullptr;
  std::vector<const Tensor*> Masks;
  Tensor* Places = nullptr;
  Tensor* Padding = nullptr;  // Optional, bool [batch, length].
  // A key gets no weight at all if its bias is this far below that of another.
  float margin = 1e29F;
  float masked_score = -INFINITY;  // The bias that false stands for in a bool mask.
  bool inverted = false;           // Marks is 0 for the real tokens.
  bool whole_empty_rows = false;   // A row that is all padding is computed whole.
  Ints read;                       // Negative positions count from the end.

  int64_t rows = 0;  // Set by shape inference.
};

// pack_tokens: the tokens of X at Places, as [tokens, ...] with the LoD of Places. X is
// [batch, length, ...], where either may be 1 and broadcast.
struct PackTokensParam {
  void Describe(Fields& f);
  void InferShape() const;

  const Tensor* X = nullptr;
  const Tensor* Places = nullptr;
  const Tensor* Like = nullptr;
  Tensor* Out = nullptr;
};

// unpack_tokens: the reverse, with the length of Like. The other positions hold zeros, as
// do those where Padding is true.
struct UnpackTokensParam {
  void Describe(Fields& f);
  void InferShape() const;

  const Tensor* X = nullptr;
  const Tensor* Places = nullptr;
  const Tensor* Like = nullptr;
  const Tensor* Padding = nullptr;  // Optional.
  Tensor* Out = nullptr;
};

// sequence_attention: attention within each sequence of Places. A row of Q holds `heads` heads, one
// of K or V holds `kv_heads`, and Out is [tokens, heads * value_size]. Mask is that of the padded
// batch. The attributes mean what they do for attention.
struct SequenceAttentionParam {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  // Whether a query whose softmax came out as NaN takes zeros for its weights instead.
  bool ZeroesNanSoftmax(int64_t sequence, int64_t head, int64_t position) const;

  const Tensor* Q = nullptr;
  const Tensor* K = nullptr;
  const Tensor* V = nullptr;
  const Tensor* Mask = nullptr;
  const Tensor* Places = nullptr;
  const Tensor* Like = nullptr;  // Gives the padded length.
  Tensor* Out = nullptr;
  int64_t heads = 1;
  int64_t kv_heads = 1;
  float scale = 1;
  float masked_score = -INFINITY;
  bool nan_to_zero = false;
  bool hidden_to_zero = false;

  // Set by shape inference.
  int64_t size = 0;
  int64_t value_size = 0;
};

// The elements of Places. An error unless they lie within the length of Like.
const int64_t* CheckedPlaces(const Tensor& places, const Tensor& like);

}  // namespace lite::operators
