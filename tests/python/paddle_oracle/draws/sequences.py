"""Operators on ragged batches, and recurrent layers on padded ones."""

from itertools import accumulate

import numpy as np

from .common import (
    DTYPE_CODES,
    Call,
    Ragged,
    Weight,
    between,
    chance,
    dims,
    draws,
    indices,
    maybe,
    pick,
    real,
    several,
    weight,
)

ACTIVATIONS = ("sigmoid", "tanh", "relu", "identity")


def ragged(*row, count=None, least=1):
    lengths = [*several((count or between(1, 4)) - 1, least, 4), between(4, 5)]
    return Ragged(real(sum(lengths), *row), [[0, *accumulate(lengths)]])


def lengths_up_to(steps, count):
    return np.array([steps, *several(count - 1, 1, steps)], np.int64)


def small(*shape):
    """Weights that keep a recurrence from blowing up."""
    return Weight(real(*shape) * np.float32(0.3))


@draws("sequence_expand sequence_expand_as")
def expand(kind):
    count = between(1, 4)
    x = ragged(3, count=count) if kind == "sequence_expand" and chance() else real(count, 3)
    return Call({"X": x, "Y": ragged(1, count=count, least=0)}, {"ref_level": pick(0, -1)})


@draws("sequence_pool")
def pool(_):
    attributes = {"pooltype": pick("SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST")}
    attributes |= {"pad_value": pick(0.0, -1.5), "is_test": True}
    return Call({"X": ragged(*dims(1, 2), least=0)}, attributes)


@draws("sequence_softmax")
def softmax(_):
    x = ragged(1)
    x.array *= pick(1, 10)  # More would overflow in Paddle, which subtracts no maximum here.
    return Call({"X": x}, then=maybe("log"))


@draws("sequence_reverse sequence_reshape")
def regroup(_):
    return Call({"X": ragged(6, least=0)}, {"new_dim": pick(1, 2, 3, 6)})


@draws("sequence_concat")
def concat(_):
    return Call({"X": [ragged(2, count=3, least=0) for _ in range(between(2, 3))]})


@draws("sequence_conv")
def convolution(_):
    width, length = between(1, 5), between(1, 4)
    inputs = {"X": ragged(width), "Filter": weight(length * width, between(1, 9))}
    return Call(inputs, {"contextLength": length, "contextStart": between(-3, 1)})


@draws("sequence_pad")
def pad(_):
    inputs = {"X": ragged(3, least=0), "PadValue": real(pick(1, 3))}
    return Call(inputs, {"padded_length": pick(-1, 5, 7)}, {"Out": 1, "Length": 1})


@draws("sequence_unpad")
def unpad(_):
    return Call({"X": real(3, 5, *dims(0, 2)), "Length": lengths_up_to(between(1, 5), 3)})


@draws("sequence_mask")
def mask(_):
    result = pick(*DTYPE_CODES)
    attributes = {"maxlen": pick(-1, 3, 8), "out_dtype": DTYPE_CODES[result]}
    return Call({"X": indices(6, *dims(1, 2)) + 1}, attributes, result=result)


@draws("lod_reset")
def lod_reset(_):
    y = ragged(2)
    inputs = {"X": real(len(y.array), 3), "Y": pick(None, y, np.array(y.lod[0], np.int32))}
    return Call(inputs, {"target_lod": y.lod[0], "append": False})


@draws("lookup_table lookup_table_v2")
def lookup_table(kind):
    shape = dims(1, 3) + [1] * (kind == "lookup_table")
    inputs = {"W": weight(5, between(1, 9)), "Ids": indices(5, *shape, dtype="int64")}
    return Call(inputs, {"padding_idx": between(-1, 4)})


@draws("gru lstm fusion_gru fusion_lstm")
def ragged_recurrence(kind):
    is_lstm, peepholes = kind.endswith("lstm"), chance()
    count, size, gates = between(1, 4), pick(3, 8, 17), 3 + is_lstm
    inputs = {"Input": ragged(gates * size, count=count), "Weight": small(size, gates * size)}
    if kind.startswith("fusion"):
        inputs = {"X": ragged(4, count=count), "WeightH": inputs["Weight"]}
        inputs["WeightX"] = small(4, gates * size)
    inputs["Bias"] = small(1, (7 if is_lstm and peepholes else gates) * size)
    if chance():
        inputs |= {slot: real(count, size) for slot in ("H0", "C0")[: 1 + is_lstm]}
    attributes = {"is_reverse": chance(), "use_peepholes": peepholes}
    attributes["origin_mode"] = kind == "gru" and chance()  # fusion_gru has it only under oneDNN.
    for name in ("activation", "cell_activation", "candidate_activation"):
        attributes[name] = pick("tanh", *ACTIVATIONS)
    attributes |= {"gate_activation": pick("sigmoid", "sigmoid", "tanh"), "use_seq": chance()}
    return Call(inputs, attributes, {"Hidden": 1, "Cell": 1} if is_lstm else {"Hidden": 1})


@draws("crf_decoding")
def crf_decoding(_):
    tags = between(2, 9)
    inputs = {"Emission": ragged(tags), "Transition": weight(tags + 2, tags)}
    if chance(0.3):
        inputs |= {"Emission": real(3, 5, tags), "Length": lengths_up_to(5, 3).reshape(3, 1)}
    elif chance():
        rows = inputs["Emission"]
        inputs["Label"] = Ragged(indices(tags, len(rows.array), 1, dtype="int64"), rows.lod)
    return Call(inputs, result="int64")


@draws("viterbi_decode")
def viterbi_decode(_):
    count, steps, tags = between(1, 3), between(2, 6), between(3, 6)
    inputs = {"Input": real(count, steps, tags), "Transition": weight(tags, tags)}
    inputs["Length"] = lengths_up_to(between(1, steps), count)
    return Call(inputs, {"include_bos_eos_tag": chance()}, {"Path": 1}, "int64")


@draws("im2sequence")
def im2sequence(_):
    attributes = {"kernels": several(2, 1, 3), "strides": several(2, 1, 2)}
    x = real(*several(2, 1, 3), *several(2, 3, 6))
    return Call({"X": x}, attributes | {"paddings": several(4, 0, 1)})


@draws("ctc_align")
def ctc_align(_):
    rows = ragged(1)
    rows.array = indices(3, len(rows.array), 1)
    rows.array[-1] = 3  # If all are blank, Paddle gives a row that its own LoD does not cover.
    return Call({"Input": rows}, {"blank": between(0, 2), "merge_repeated": chance()})


@draws("rnn")
def rnn(_):
    mode, gates = pick(("LSTM", 4), ("GRU", 3), ("RNN_TANH", 1), ("RNN_RELU", 1))
    layers, directions = several(2, 1, 2)
    steps, count, width, size = several(4, 1, 5)
    matrices, biases = [], []
    for cell in range(layers * directions):
        given = width if cell < directions else directions * size
        matrices += [small(gates * size, given), small(gates * size, size)]
        biases += [small(gates * size), small(gates * size)]
    states = [real(layers * directions, count, size) for _ in range(1 + (mode == "LSTM"))]
    inputs = {"Input": real(steps, count, width), "PreState": states}
    inputs["WeightList"] = matrices + biases
    inputs["SequenceLength"] = maybe(lengths_up_to(steps, count).astype(np.int32))
    attributes = {"mode": mode, "num_layers": layers, "is_bidirec": directions == 2}
    attributes |= {"input_size": width, "hidden_size": size, "is_test": True}
    return Call(inputs, attributes, {"Out": 1, "State": len(states), "DropoutState": -1})
