#pragma once

#include <array>
#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// rnn_simple, rnn_gru and rnn_lstm: ONNX's recurrent layers, over a padded batch. The gates are in
// the order (update, reset, hidden) and (input, output, forget, cell).
struct RnnParam {
  enum class Cell : uint8_t { kSimple, kGru, kLstm };
  enum class Direction : uint8_t { kForward, kReverse, kBidirectional };
  struct Function {
    enum class Kind : uint8_t {
      kSigmoid,
      kTanh,
      kRelu,
      kSoftsign,
      kSoftplus,
      kLeakyRelu,  // From here on, they take an alpha.
      kThresholdedRelu,
      kElu,
      kAffine,  // From here on, a beta too.
      kScaledTanh,
      kHardSigmoid,
    };

    Kind kind = Kind::kSigmoid;
    float alpha = 0;
    float beta = 0;
  };

  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  // How many steps sequence `b` has. A length out of range is an error.
  int64_t Length(int64_t b) const;
  bool Reversed(int64_t d) const { return d == 1 || direction == Direction::kReverse; }
  // Which row of X, of Y and of the states belongs to a step, a direction and a sequence.
  int64_t InputRow(int64_t t, int64_t b) const { return layout ? b * steps + t : t * batch + b; }
  int64_t OutputRow(int64_t t, int64_t d, int64_t b) const {
    return layout ? (b * steps + t) * directions + d : (t * directions + d) * batch + b;
  }
  int64_t StateRow(int64_t d, int64_t b) const {
    return layout ? b * directions + d : d * batch + b;
  }

  Cell cell = Cell::kSimple;
  const Tensor* X = nullptr;  // [steps, batch, input_size]
  const Tensor* W = nullptr;  // [directions, gates * hidden, input_size]
  const Tensor* R = nullptr;  // [directions, gates * hidden, hidden]
  const Tensor* B = nullptr;  // [directions, 2 * gates * hidden]. It and the rest are optional.
  const Tensor* Lengths = nullptr;   // [batch]
  const Tensor* InitialH = nullptr;  // [directions, batch, hidden]
  const Tensor* InitialC = nullptr;
  const Tensor* P = nullptr;  // [directions, 3 * hidden]: the peepholes.
  Tensor* Y = nullptr;        // [steps, directions, batch, hidden]; zero past a sequence's end.
  Tensor* LastH = nullptr;
  Tensor* LastC = nullptr;
  int64_t hidden_size = 0;  // Only checked against R.
  Direction direction = Direction::kForward;
  bool layout = false;  // The batch axis comes first in X, Y and the states.
  float clip = 0;       // If positive, bounds what goes into a gate.
  Strings activations{};
  Floats activation_alpha{};
  Floats activation_beta{};
  bool input_forget = false;
  bool linear_before_reset = false;
  bool round_state =
      false;  // An LSTM rounds each sequence's state to 8 bits before R multiplies it.

  // Set by shape inference.
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t input_size = 0;
  int64_t hidden = 0;
  int64_t gates = 0;
  int64_t directions = 0;
  std::array<std::array<Function, 3>, 2> functions{};  // ONNX's f, g and h of each direction.
};

}  // namespace lite::operators
