"""The LoD operators on random ragged batches. Needs Paddle 2.

Usage: sequences.py OUTPUT_FOLDER
"""

from itertools import accumulate, product

import numpy as np
import paddle
from paddle.static import nn
from recorder import operator, real, record, rng, weight

RUNS = 12


def offsets(count=None, least=0, most=7):
    """Some sequences are empty, but Paddle wants at least as many rows as sequences."""
    count = count or rng.integers(1, 20)
    while (lengths := rng.integers(least, most + 1, count)).sum() < count:
        pass
    return [0, *accumulate(lengths.tolist())]


def ragged(*row, levels=1, dtype=np.float32, **options):
    lod = [offsets(**options)]
    while len(lod) < levels:
        lod.append(offsets(lod[-1][-1], options.get("least", 0)))
    return (real(lod[-1][-1], *row) * (1 if dtype == np.float32 else 50)).astype(dtype), lod


def ids(limit, **options):
    lod = [offsets(**options)]
    return rng.integers(0, limit, (lod[0][-1], 1)), lod


def case(name, build, feed):
    record(name, build, *(feed() for _ in range(RUNS)))


def expand_feed(width, level, x_has_lod, dtype):
    y = ragged(1, levels=2)
    count = len(y[1][level]) - 1
    if x_has_lod:
        return ragged(width, count=count, least=1, dtype=dtype), y
    return (real(count, width) * 50).astype(dtype), y


def expansions():
    types = [np.float32, np.int64, np.int32, np.float64]
    for i, (width, level, lod) in enumerate(product([1, 3, 64], [0, 1, -1], [False, True])):
        case(
            f"expand_{width}_{level}_{lod}",
            lambda x, y, level=level: nn.sequence_expand(x, y, level),
            lambda settings=(width, level, lod, types[i % 4]): expand_feed(*settings),
        )

    def rows_and_sequences():
        y = ragged(1)
        return real(len(y[1][0]) - 1, 2, 3), y

    case("expand_as", nn.sequence_expand_as, rows_and_sequences)


def regroupings():
    for kind, levels in product(["sum", "average", "sqrt", "max", "first", "last"], [1, 2]):
        case(
            f"pool_{kind}_{levels}",
            lambda x, kind=kind: nn.sequence_pool(x, kind, is_test=True, pad_value=0.5),
            lambda levels=levels: [ragged(19, levels=levels)],
        )
    case("softmax", nn.sequence_softmax, lambda: [ragged(1, least=1)])
    case("reverse", nn.sequence_reverse, lambda: [ragged(2, 3, dtype=np.int64)])
    case("reshape_wider", lambda x: nn.sequence_reshape(x, 4), lambda: [doubled(ragged(2))])
    case("reshape_narrower", lambda x: nn.sequence_reshape(x, 2), lambda: [ragged(6)])
    case(
        "concat",
        lambda *parts: nn.sequence_concat(list(parts)),
        lambda: [ragged(3, count=5) for _ in range(3)],
    )
    for size, start in [(3, None), (4, -3), (2, 0), (2, 1), (5, -1)]:
        case(
            f"conv_{size}_{start}",
            lambda x, size=size, start=start: nn.sequence_conv(
                x, 21, size, padding_start=start, act="tanh"
            ),
            lambda: [ragged(6)],
        )


def doubled(tensor):
    array, lod = tensor
    return real(2 * len(array), *array.shape[1:]), [[2 * offset for offset in lod[0]]]


def padding():
    case("pad_value", nn.sequence_pad, lambda: (ragged(2, 3), real(1)))
    case("pad_row", lambda x, row: nn.sequence_pad(x, row, 9), lambda: (ragged(4), real(4)))
    case("unpad", nn.sequence_unpad, lambda: (real(5, 7, 3), np.diff(offsets(5))))
    case("unpad_matrix", nn.sequence_unpad, lambda: (real(5, 7), np.diff(offsets(5))))

    def round_trip(x, value):
        padded, lengths = nn.sequence_pad(x, value)
        return nn.sequence_unpad(paddle.tanh(padded), lengths)

    case("pad_and_unpad", round_trip, lambda: (ragged(3), real(1)))
    for maxlen, dtype in [(None, "int64"), (4, "float32"), (9, "bool")]:
        case(
            f"mask_{dtype}",
            lambda x, options=(maxlen, dtype): paddle.nn.functional.sequence_mask(x, *options),
            lambda: [np.diff(offsets(6)).reshape(2, 3)],
        )


def resets():
    def like_y():
        y = ragged(2, levels=2)
        return real(len(y[0]), 3), y

    def offsets_in_y():
        level = offsets()
        return real(level[-1], 3), np.array(level, np.int32)

    def reset(x, y):
        return operator("lod_reset", {"X": x, "Y": y})

    case("reset_like", reset, like_y)
    case("reset_from_data", reset, offsets_in_y)
    for append in (False, True):
        case(
            f"reset_target_{append}",
            lambda x, append=append: operator(
                "lod_reset", {"X": x}, target_lod=[0, 1, 1, 3], append=append
            ),
            lambda: [(real(3, 2), [[0, 2, 3]])],
        )


def lookup(words, padding_idx=-1, width=8):
    inputs = {"W": weight(30, width), "Ids": words}
    return operator("lookup_table", inputs, padding_idx=padding_idx)


def gru(x, h0=None, **attributes):
    width = x.shape[1] // 3
    inputs = {"Input": x, "Weight": weight(width, 3 * width), "Bias": weight(1, 3 * width)}
    outputs = ("Hidden", "BatchGate", "BatchResetHiddenPrev", "BatchHidden")
    return operator("gru", inputs | ({} if h0 is None else {"H0": h0}), outputs, **attributes)[0]


def lstm(x, *states, use_peepholes, **attributes):
    width = x.shape[1] // 4
    bias = weight(1, (7 if use_peepholes else 4) * width)
    inputs = {"Input": x, "Weight": weight(width, 4 * width), "Bias": bias}
    inputs |= dict(zip(["H0", "C0"], states, strict=False))
    outputs = ("Hidden", "Cell", "BatchGate", "BatchCellPreAct")
    return operator("lstm", inputs, outputs, use_peepholes=use_peepholes, **attributes)[:2]


def crf(emission, **more):
    tags = emission.shape[-1]
    inputs = {"Emission": emission, "Transition": weight(tags + 2, tags, scale=1)} | more
    return operator("crf_decoding", inputs, ("ViterbiPath",), "int64")


def recurrences():
    for width, reverse, flag in product([5, 32], [False, True], [False, True]):
        name = f"{width}_{reverse}_{flag}"
        case(
            f"gru_{name}",
            lambda x, reverse=reverse, flag=flag: gru(x, is_reverse=reverse, origin_mode=flag),
            lambda width=width: [ragged(3 * width)],
        )
        case(
            f"lstm_{name}",
            lambda x, reverse=reverse, flag=flag: lstm(x, is_reverse=reverse, use_peepholes=flag),
            lambda width=width: [ragged(4 * width)],
        )
    case(
        "gru_state",
        lambda x, h0: gru(x, h0, activation="relu", gate_activation="sigmoid"),
        lambda: (ragged(21, count=6), real(6, 7)),
    )
    case(
        "lstm_state",
        lambda *inputs: lstm(
            *inputs, use_peepholes=True, cell_activation="identity", candidate_activation="tanh"
        ),
        lambda: (ragged(28, count=6), real(6, 7), real(6, 7)),
    )
    case("crf", crf, lambda: [ragged(9)])
    case(
        "crf_padded",
        lambda x, lengths: crf(x, Length=lengths),
        lambda: (real(5, 7, 4), np.diff(offsets(5)).reshape(5, 1)),
    )


def models():
    """Each keeps a LoD through row-wise operators on the way to one that needs it."""

    def sentiment(words):
        embedded = lookup(words, padding_idx=3)
        convolved = nn.sequence_pool(nn.sequence_conv(embedded, 10, 3, act="relu"), "max")
        hidden, _ = lstm(nn.fc(embedded, 24), use_peepholes=True)
        features = paddle.concat([convolved, nn.sequence_last_step(hidden)], 1)
        return nn.fc(features, 2, activation="softmax")

    def attention(words):
        embedded = nn.embedding(words, (30, 8)).reshape([-1, 8])
        start = operator(
            "fill_constant_batch_size_like", {"Input": words}, shape=[-1, 4], value=0.25, dtype=5
        )
        hidden = nn.layer_norm(gru(nn.fc(embedded, 12), start))
        query = nn.sequence_expand(nn.sequence_pool(hidden, "average"), hidden)
        scores = nn.sequence_softmax(nn.fc([hidden, query], 1, activation="tanh") * 2 + 1)
        return nn.sequence_pool(hidden * scores, "sum"), paddle.nn.functional.softmax(hidden)

    def crnn(image):
        patches = operator("im2sequence", {"X": image}, kernels=[4, 2], paddings=[0, 1, 0, 2])
        hidden, _ = lstm(nn.fc(patches, 32), use_peepholes=False, is_reverse=True)
        scores = nn.fc(hidden, 4, activation="softmax")
        _, best = operator("top_k", {"X": scores}, ("Out", "Indices"), k=1)
        return scores, operator("ctc_align", {"Input": best}, ("Output",), "int64", blank=3)

    case("sentiment", sentiment, lambda: [ids(30, least=1)])
    case("attention", attention, lambda: [ids(30, least=1)])
    case("crnn", crnn, lambda: [real(rng.integers(1, 4), 3, 4, 11)])


if __name__ == "__main__":
    for family in (expansions, regroupings, padding, resets, recurrences, models):
        family()
