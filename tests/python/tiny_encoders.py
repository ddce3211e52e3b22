"""Small text encoders with random weights, spelt in the ways that exporters spell them."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper
from tiny_models import make_model

LOWEST = float(np.finfo(np.float32).min)
WORDS, LONGEST, HEADS, SIZE = 50, 64, 2, 16
WIDTH = HEADS * SIZE
HEADS_FIRST = [0, 2, 1, 3]


@dataclass(frozen=True)
class Encoder:
    # add: (1 - mask) * fill. where: fills the scores. select: adds where(mask, 0, fill).
    # inverted: the same, with 1 for padding. fused: ONNX Runtime's Attention.
    # standard: ONNX's Attention. short: the same, with a mask that ends after 5 keys.
    mask: str = "add"
    fill: float = LOWEST
    bias: bool = False  # Of each head, for each distance between query and key.
    causal: bool = False
    joint: bool = False  # One projection makes Q, K and V.
    flat: bool = False  # The feed-forward layer works on [batch * length, width].
    gain: float = 1  # Of Q and K.
    between: str = ""  # An operator between the layers.
    head: str = "tokens"
    shape: tuple = ("batch", "length")
    mask_type: type = np.int64
    one_mask: bool = False  # The layers share the nodes that make the mask.
    own_biases: bool = False  # Each layer has another position bias.
    # The shape of a further input, "other", for the heads that read one.
    other: tuple = ()
    mask_shape: tuple = ()  # If it is not `shape`.
    bits: int = 32  # Of the feed-forward weights.

    def model(self):
        return _Writer(self).model()


class _Writer:
    def __init__(self, encoder):
        self.e = encoder
        self.nodes = []
        self.constants = {}
        self.mask_nodes = {}
        self.random = np.random.default_rng(1)

    def op(self, kind, *inputs, outputs=1, **attributes):
        names = [f"{kind}{len(self.nodes)}.{i}" for i in range(outputs)]
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, inputs, names, names[0], **attributes))
        return names[0] if outputs == 1 else names

    def constant(self, value):
        array = np.asarray(value)
        name = f"constant{len(self.constants)}"
        self.constants[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        return name

    def weights(self, *shape):
        return self.random.normal(size=shape)

    def linear(self, x, rows, columns, gain=1):
        product = self.op("MatMul", x, self.weights(rows, columns) * gain / np.sqrt(rows))
        return self.op("Add", product, self.weights(columns) * 0.1)

    def norm(self, x):
        scale = 1 + 0.1 * self.weights(WIDTH)
        return self.op("LayerNormalization", x, scale, 0.1 * self.weights(WIDTH))

    def reshape(self, x, *sizes):
        leading = self.op("Shape", x, end=2) if self.e.mask_shape else self.op("Shape", "ids")
        return self.op("Reshape", x, self.op("Concat", leading, list(sizes), axis=0))

    def model(self):
        length = self.op("Gather", self.op("Shape", "ids"), 1)
        positions = self.op("Range", 0, length, 1)
        self.distances = self.op("Sub", positions, self.op("Unsqueeze", positions, [1]))
        self.bias = self.op("Gather", self.weights(HEADS, 2 * LONGEST), self.distances, axis=1)
        words = self.op("Gather", self.weights(WORDS, WIDTH), "ids")
        types = self.op("Gather", self.weights(2, WIDTH), "types")
        x = self.op("Add", words, self.op("Gather", self.weights(LONGEST, WIDTH), positions))
        x = self.layer(self.norm(self.op("Add", x, types)))
        x = self.layer(self.between(x))
        inputs = dict.fromkeys(["ids", "types"], (np.int64, self.e.shape))
        inputs["mask"] = (self.e.mask_type, self.e.mask_shape or self.e.shape)
        if self.e.other:
            inputs["other"] = (np.float32, self.e.other)
        heads = self.e.head.split()
        for head in heads:
            self.nodes.append(helper.make_node("Identity", [self.head(x, head)], [head]))
        opset = 24 if self.e.mask in ("standard", "short") else 19
        return make_model(self.nodes, inputs, heads, self.constants, opset)

    def layer(self, x):
        x = self.norm(self.op("Add", self.linear(self.attention(x), WIDTH, WIDTH), x))
        rows = self.op("Reshape", x, [-1, WIDTH]) if self.e.flat else x
        y = self.linear(self.op("Relu", self.widen(rows)), 2 * WIDTH, WIDTH)
        return self.norm(self.op("Add", self.reshape(y, WIDTH) if self.e.flat else y, x))

    def widen(self, x):
        if self.e.bits == 32:
            return self.linear(x, WIDTH, 2 * WIDTH)
        if self.e.bits == 8:
            codes, scale, zero = self.op("DynamicQuantizeLinear", x, outputs=3)
            weights = self.random.integers(-60, 60, (WIDTH, 2 * WIDTH), np.int8)
            sums = self.op("Cast", self.op("MatMulInteger", codes, weights, zero), to=1)
            return self.op("Mul", sums, self.op("Mul", scale, 0.005))
        digits = self.random.integers(0, 256, (2 * WIDTH, 1, WIDTH // 2), np.uint8)
        sizes = {"K": WIDTH, "N": 2 * WIDTH, "bits": 4, "block_size": WIDTH}
        scales = np.full(2 * WIDTH, 0.04)
        return self.op("MatMulNBits", x, digits, scales, domain="com.microsoft", **sizes)

    def attention(self, x):
        e = self.e
        if e.mask == "fused":
            weights = self.weights(WIDTH, 3 * WIDTH) * e.gain / np.sqrt(WIDTH)
            mask = self.op("Cast", "mask", to=TensorProto.INT32)
            options = {"num_heads": HEADS, "mask_filter_value": e.fill, "domain": "com.microsoft"}
            return self.op("Attention", x, weights, self.weights(3 * WIDTH), mask, **options)
        if e.mask in ("standard", "short"):
            seen = self.op("Cast", self.op("Unsqueeze", "mask", [1, 2]), to=TensorProto.BOOL)
            seen = self.op("Expand", seen, self.op("Shape", self.distances))
            if e.mask == "short":
                seen = self.op("Slice", seen, [0], [5], [3])
            parts = [self.linear(x, WIDTH, width) for width in (WIDTH, SIZE, SIZE)]
            return self.op("Attention", *parts, seen, q_num_heads=HEADS, kv_num_heads=1)
        if e.joint:
            joint = self.reshape(self.linear(x, WIDTH, 3 * WIDTH, e.gain), 3, HEADS, SIZE)
            joint = self.op("Transpose", joint, perm=[2, 0, 3, 1, 4])
            q, k, v = (self.op("Gather", joint, i) for i in range(3))
        else:
            parts = [self.linear(x, WIDTH, WIDTH, gain) for gain in (e.gain, e.gain, 1)]
            parts = [self.reshape(part, HEADS, SIZE) for part in parts]
            q, k, v = (self.op("Transpose", part, perm=HEADS_FIRST) for part in parts)
        scores = self.op("MatMul", q, self.op("Transpose", k, perm=[0, 1, 3, 2]))
        scores = self.op("Div", scores, np.sqrt(SIZE))
        if e.own_biases:
            self.bias = self.op("Gather", self.weights(HEADS, 2 * LONGEST), self.distances, axis=1)
        if e.bias:
            scores = self.op("Add", scores, self.bias)
        mixed = self.op("MatMul", self.op("Softmax", self.masked(scores)), v)
        return self.reshape(self.op("Transpose", mixed, perm=HEADS_FIRST), WIDTH)

    def mask_op(self, kind, *inputs, **attributes):
        key = repr((kind, inputs, attributes))
        if not self.e.one_mask or key not in self.mask_nodes:
            self.mask_nodes[key] = self.op(kind, *inputs, **attributes)
        return self.mask_nodes[key]

    def masked(self, scores):
        e = self.e
        mask = self.mask_op("Unsqueeze", "mask", [1, 2])
        if e.mask == "add":
            hidden = self.mask_op("Sub", 1.0, self.mask_op("Cast", mask, to=TensorProto.FLOAT))
            return self.mask_op("Add", scores, self.mask_op("Mul", hidden, e.fill))
        seen = self.mask_op("Cast", mask, to=TensorProto.BOOL)
        if e.mask == "inverted":
            seen = self.mask_op("Not", seen)
        if e.causal:
            seen = self.mask_op("And", seen, self.mask_op("LessOrEqual", self.distances, 0))
        if e.mask == "where":
            hidden = self.mask_op(
                "Expand", self.mask_op("Not", seen), self.mask_op("Shape", scores)
            )
            return self.mask_op("Where", hidden, e.fill, scores)
        return self.mask_op("Add", scores, self.mask_op("Where", seen, 0.0, e.fill))

    def between(self, x):
        match self.e.between:
            case "":
                return x
            case "features":
                return self.op("Softmax", x, axis=2)
            case "gate":
                gate = self.op("Gather", self.weights(WORDS, 1), "ids")
                return self.op("Mul", x, gate)
            case "tokens":
                return self.op("Softmax", x, axis=1)
            case "running_sum":
                return self.op("CumSum", x, 1)
            case "reversed":
                return self.op("Slice", x, [-1], [-LONGEST - 1], [1], [-1])
            case "pairs":
                pairs = self.op("Softmax", self.op("Reshape", x, [0, -1, 2 * WIDTH]))
                return self.reshape(pairs, WIDTH)
        raise ValueError(self.e.between)

    def head(self, x, kind):
        marks = self.op("Unsqueeze", "mask", [-1])
        match kind:
            case "tokens":
                return x
            case "first":
                return self.op("Tanh", self.linear(self.op("Gather", x, 0, axis=1), WIDTH, 3))
            case "last":
                return self.op("Slice", x, [-1], [LONGEST], [1])
            case "mean":
                shares = self.op("Cast", self.op("Expand", marks, self.op("Shape", x)), to=1)
                total = self.op("ReduceSum", self.op("Mul", x, shares), [1], keepdims=0)
                count = self.op("ReduceSum", shares, [1], keepdims=0)
                return self.op("Div", total, self.op("Max", count, 1e-9))
            case "max":
                kept = self.op("Where", self.op("Equal", marks, 0), -1e9, x)
                return self.op("ReduceMax", kept, [1], keepdims=0)
            case "product":
                return self.op(
                    "MatMul", self.op("Cast", self.op("Unsqueeze", "mask", [1]), to=1), x
                )
            case "shares":
                weights = self.op("Cast", marks, to=1)
                shares = self.op("Div", weights, self.op("ReduceSum", weights, [1]))
                return self.op("ReduceSum", self.op("Mul", x, shares), [1])
            case "beside":
                return self.op("Relu", "other")
            case "times_other":
                return self.op("Gather", self.op("Mul", x, "other"), -1, axis=1)
            case "length_first" | "like_other":
                swapped = self.op("Gather", self.op("Shape", "ids"), [1, 0])
                leading = self.op("Shape", "other", end=2) if self.e.other else swapped
                rows = self.op("Reshape", x, self.op("Concat", leading, [WIDTH], axis=0))
                return self.op("Gather", rows, 0, axis=1)
            case "plain_mean":
                return self.op("ReduceMean", x, [1], keepdims=0)
            case "padding_sum":
                shares = self.op("Sub", 1.0, self.op("Cast", marks, to=1))
                return self.op("ReduceSum", self.op("Mul", x, shares), [1], keepdims=0)
        raise ValueError(kind)
