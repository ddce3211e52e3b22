"""Saves models of one operator each, drawn at random, with what Paddle Inference makes of them.

Usage: sweep.py OUTPUT_FOLDER SEED DRAWS [OPERATOR...]

Paddle 2 writes the protobuf format, and Paddle 3 PIR. A case is named OPERATOR-SEED-NUMBER, and
depends on that name alone. Paddle's reasons for refusing a draw go to standard output.
"""

import os
import shutil
import signal
import struct
import sys

import numpy as np
import paddle
from draws import DRAWS, Ragged, Weight, reseed
from draws.common import between, chance, real, several
from paddle.base import core, framework
from paddle.base.proto import framework_pb2
from recorder import IS_PIR, folder_of, record, record_model, weight

ATTEMPTS_PER_DRAW = 3
SECONDS_PER_DRAW = 60  # Paddle can hang while it reports a crash.


class Model:
    """A program in the protobuf format, with its weights and its feed."""

    def __init__(self, kind, call):
        self.program = framework.Program()
        self.block = self.program.global_block()
        self.feed, self.weights = {}, {}
        self.open_batch = chance(0.3)
        inputs = {
            slot: [self.declare(item) for item in (value if isinstance(value, list) else [value])]
            for slot, value in call.inputs.items()
            if value is not None
        }
        dtype = call.result or next(iter(inputs.values()))[0].dtype
        results = self.append(kind, inputs, call.attributes, call.outputs, dtype)
        if call.then:
            results = self.append(call.then, {"X": results}, {}, None, dtype)
        paddle.static.io.prepend_feed_ops(self.program, list(self.feed)[::-1])
        paddle.static.io.append_fetch_ops(self.program, [result.name for result in results])
        for index, op in enumerate(self.block.ops):
            if op.type == "feed":  # Paddle 2 orders inputs by this, and Paddle 3 by position.
                op.desc._set_attr("col", index)
            op.desc.remove_attr("op_callstack")  # It holds this script's path.

    def declare(self, value):
        array = np.asarray(getattr(value, "array", value))
        lod = value.lod if isinstance(value, Ragged) else []
        stored, shape = isinstance(value, Weight), list(array.shape)
        name = f"w{len(self.weights):02}" if stored else f"x{len(self.feed)}"
        if stored:
            self.weights[name] = array
        else:
            self.feed[name] = (array, lod)
            if lod or (self.open_batch and len(shape) > 1):
                shape[0] = -1
        return self.block.create_var(
            name=name, shape=shape, dtype=array.dtype, persistable=stored, lod_level=len(lod)
        )

    def append(self, kind, inputs, attributes, counts, dtype):
        """Leaves out the attributes that this Paddle's operator does not have."""
        proto = framework.OpProtoHolder.instance().get_op_proto(kind)
        counts = counts or {proto.outputs[0].name: 1}
        outputs = {
            slot.name: [
                self.block.create_var(name=f"{kind}.{slot.name}{index}", dtype=dtype)
                for index in range(abs(counts.get(slot.name, 1)))
            ]
            for slot in proto.outputs
            if slot.name in counts or not slot.dispensable
        }
        if kind.endswith("batch_norm"):
            outputs |= {"MeanOut": inputs["Mean"], "VarianceOut": inputs["Variance"]}
        known = {attribute.name for attribute in proto.attrs} | set(core.get_op_extra_attrs(kind))
        attributes = {name: value for name, value in attributes.items() if name in known}
        self.block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
        return [result for slot, count in counts.items() if count > 0 for result in outputs[slot]]

    def save(self, folder):
        """Returns the program's path."""
        records = b""
        for name, array in self.weights.items():
            described = framework_pb2.VarType.TensorDesc(
                data_type=int(self.block.var(name).dtype), dims=array.shape
            ).SerializeToString()
            records += bytes(16) + struct.pack("<i", len(described)) + described + array.tobytes()
        if records:
            (folder / "m.pdiparams").write_bytes(records)
        path = folder / ("m.json" if IS_PIR else "m.pdmodel")
        if IS_PIR:
            core.serialize_pir_program(paddle.pir.translate_to_pir(self.program.desc), str(path))
        else:
            self.program.desc._set_version()
            path.write_bytes(self.program.desc.serialize_to_string())
        return path


def record_draw(kind, name):
    with paddle.pir_utils.OldIrGuard() if IS_PIR else framework.program_guard(framework.Program()):
        model = Model(kind, DRAWS[kind](kind))
    record_model(name, model.save(folder_of(name)), list(model.feed.values()))


def linear_v2(x):
    columns, flip = between(1, 9), chance()
    shape = [x.shape[-1], columns][:: -1 if flip else 1]
    return paddle._C_ops.linear_v2(x, weight(*shape), weight(columns), flip)


def matmul_with_flatten(x):
    kept = between(1, 2)
    return paddle._C_ops.matmul_with_flatten(x, weight(np.prod(x.shape[kept:]), 3), kept, 1)


# PIR's operators that have no protobuf operator of their own, as functions of one tensor.
PIR_ONLY = {
    "linear_v2": linear_v2,
    "masked_fill": lambda x: paddle._C_ops.masked_fill(x, x[0] > 0, paddle.full([], 2.5)),
    "matmul_with_flatten": matmul_with_flatten,
    "shape64": paddle.shape,
    "tril": lambda x: paddle.tril(x, between(-3, 3)),
    "triu": lambda x: paddle.triu(x, between(-3, 3)),
}
# Paddle 3.3 quantises where this asks it to dequantise.
BROKEN_IN_PIR = {"dequantize_linear"}


def record_pir_only(kind, name):
    x = real(*several(3, 1, 6))
    record(name, PIR_ONLY[kind], [x])
    record_model(name, folder_of(name) / "inference.json", [x])


def sweep(kind, seed, count, first):
    """Goes on from attempt `first` until there are `count` cases."""
    root = folder_of("")
    for attempt in range(first, count * ATTEMPTS_PER_DRAW + 5):
        if len(list(root.glob(f"{kind}-*"))) >= count:
            return
        name = f"{kind}-{seed}-{attempt}"
        (root / "current").write_text(name)
        reseed(name)
        signal.alarm(SECONDS_PER_DRAW)
        try:
            (record_pir_only if kind in PIR_ONLY else record_draw)(kind, name)
        except Exception as error:  # Paddle raises errors of many classes.
            print(name, " ".join(str(error).split())[-300:], flush=True)
            shutil.rmtree(folder_of(name))


def main(seed, count, *wanted):
    """Some draws crash Paddle. So a child does the work, and the next one goes on after a crash."""
    paddle.enable_static()
    known = set(core.get_all_op_names()) & set(DRAWS)
    if IS_PIR:
        known = (known | set(PIR_ONLY)) - BROKEN_IN_PIR
    kinds, first = sorted(known & set(wanted or known)), 0
    current = folder_of("") / "current"
    while kinds:
        if (child := os.fork()) == 0:
            for kind in kinds:
                sweep(kind, seed, int(count), first)
                first = 0
            os._exit(0)
        if os.waitpid(child, 0)[1] == 0:
            break
        name = current.read_text()
        print(name, "crashed Paddle", flush=True)
        shutil.rmtree(folder_of(name))
        kind, _, attempt = name.split("-")
        kinds, first = kinds[kinds.index(kind) :], int(attempt) + 1
    current.unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[2:])
