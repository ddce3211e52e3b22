"""Programs with loops, branches and tensor arrays, drawn at random, and what Paddle makes of them.

Usage: control_flow.py OUTPUT_FOLDER SEED DRAWS

Each case has several runs, which take different paths. A file `operators` names what it holds.
"""

import json
import signal
import sys

import numpy as np
import paddle
from draws.common import between, chance, pick, real, reseed
from paddle import tensor
from paddle.base import core, framework
from paddle.base.proto import framework_pb2
from paddle.static import nn
from recorder import IS_PIR, folder_of, operator, record, record_model

WIDTH = 3
# Paddle 3's passes overlook what a block reads or changes outside itself, and so change results.
WRONG_PASSES = (
    "common_subexpression_elimination",
    "constant_folding",
    "dead_code_elimination",
    "inplace",
)


def number(value, dtype="int64"):
    return paddle.full([1], value, dtype)


def constant(*shape):
    return paddle.assign(real(*shape))


def coin(x):
    return paddle.sum(x * constant(WIDTH)) > 0


def nested(values, count, depth):
    """A new value, from a tree of loops and branches that read the values of all those outside."""
    x, y = pick(*values), pick(*values)
    kind = pick("cond", "switch", "while") if depth else pick("layer", "add", "same")

    def inner(*more):
        return nested([*values, *more], count, between(max(depth - 2, 0), depth - 1))

    if kind == "cond":
        first, second = nn.cond(coin(x), lambda: (inner(), y), lambda: (x + 1, inner()))
        return first - 0.5 * second
    if kind == "switch":
        return nn.switch_case(count, {0: inner, 2: inner}, default=lambda: y * 2)
    if kind == "while":
        swaps = chance()

        def turn(i, a, b):
            made = paddle.tanh(inner(a, b) + a)
            return [i + 1, b + 0, made] if swaps else [i + 1, made, b]

        _, x, y = nn.while_loop(lambda i, *_: i < count, turn, [number(0), x * 1, y * 1])
        return x + y
    if kind == "layer":
        return paddle.tanh(paddle.matmul(x, constant(WIDTH, WIDTH)) + constant(WIDTH))
    return x + y if kind == "add" else x


def blocks(x, count):
    return [nested([x, paddle.sin(x)], count, 3), count]


def assignments(x, count):
    """Blocks that give no result, but overwrite a variable from two levels further out."""
    target = x * 2

    def overwrite():
        paddle.assign(paddle.sin(target) + x, target)

    def turn(i):
        nn.cond(coin(target), overwrite, None)
        return [paddle.increment(i)]

    nn.while_loop(lambda i: i < count, turn, [number(0)])
    return [target]


def shapes_that_change(x, count):
    def turn(i, rows):
        return i + 1, paddle.concat([rows, rows[-1:] * 2])

    _, rows = nn.while_loop(lambda i, _: i < count, turn, [number(0), x * 1])
    return [rows, nn.cond(coin(x), lambda: rows[:1] + 1, lambda: paddle.concat([rows, x]))]


def filled_array(x, count):
    """Three items, and then up to `count` more."""
    array = tensor.create_array("float32")
    for i in range(3):
        tensor.array_write(x + i, number(i), array)

    def turn(i):
        item = paddle.cos(tensor.array_read(array, i + between(0, 2)))
        tensor.array_write(item, tensor.array_length(array), array)
        return [i + 1]

    nn.while_loop(lambda i: i < count, turn, [number(0)])
    return array


def joined(array, axis=0, stack=True):
    return tensor.manipulation.tensor_array_to_tensor(array, axis, stack)


def arrays(x, count):
    array = filled_array(x, count)

    def overwrite():
        tensor.array_write(-x, number(between(0, 3)), array)

    nn.cond(coin(x), overwrite, None)
    whole, sizes = joined(array, between(0, 1), chance())
    outputs = [whole, tensor.array_length(array), tensor.array_read(array, count)]
    return [*outputs, sizes] if IS_PIR else outputs  # Paddle 2.6 never writes the sizes.


def array_slices(x, count):
    array, index = filled_array(x, count), count.reshape([])
    start, end = pick((0, 2), (1, 9), (-2, 99), (0, -1), (index, index + 2))
    copy = paddle.assign(array)
    outputs = [joined(array[start:end])[0], array[pick(0, 2, -1, -2)], array[index]]
    if IS_PIR:
        outputs.append(paddle._pir_ops.array_pop(copy, pick(0, 1, -1)))
        return [*outputs, joined(copy)[0], joined(array)[0]]
    strided = array[pick(slice(0, 9, 2), slice(2, 0, -1), slice(None, None, -1))]
    backwards = tensor.create_array("float32")
    slots = {"inputs": {"X": copy}, "outputs": {"Out": backwards}}
    backwards.block.append_op(type="reverse", attrs={"axis": [0]}, **slots)
    return [*outputs, joined(strided)[0], joined(backwards)[0]]


def selections(x, count):
    """In the older format, from which Paddle 3 makes PIR's own select_input."""
    mask = paddle.cast(count % 2, "int32")
    block = x.block
    parts = [block.create_var(name=f"part{i}", shape=x.shape, dtype=x.dtype) for i in range(2)]
    block.append_op(type="select_output", inputs={"X": x * 2, "Mask": mask}, outputs={"Out": parts})
    picked = operator("select_input", {"X": parts, "Mask": mask})
    other = operator("select_input", {"X": [x, x[:1] * 3], "Mask": mask})
    return [picked, other, paddle.is_empty(x[count + 0 :])]


def unconditional_block(x, count):
    """Runs if its input has elements. The inference form of the operator has another name."""
    result, rest = x * 1, x[count + 0 :]
    conditional = nn.control_flow.ConditionalBlock([rest])
    with conditional.block():
        paddle.assign(rest * 2, result)
    x.block.ops[-1].desc.set_type("conditional_block_infer")
    return [result]


def ragged(x, count):
    """A LoD passes through an array, a loop and a branch."""
    array = tensor.array_write(x, number(0))

    def turn(i):
        tensor.array_write(nn.sequence_reverse(tensor.array_read(array, i)) * 2, i + 1, array)
        return [i + 1]

    nn.while_loop(lambda i: i < count, turn, [number(0)])
    last = tensor.array_read(array, count)
    return [last, nn.cond(count > 1, lambda: nn.sequence_pool(last, "first"), lambda: last * 3)]


class Decoder(paddle.nn.Layer):
    """Python's own control flow, as paddle.jit.save converts it."""

    def __init__(self):
        super().__init__()
        self.cell = paddle.nn.Linear(WIDTH, WIDTH)
        self.norm = paddle.nn.BatchNorm1D(WIDTH)

    def forward(self, x, count):
        steps = [x]
        for i in range(count[0] + 1):
            x = paddle.tanh(self.norm(self.cell(x)))
            if x.sum() > 0.9:
                break
            if i == 1:
                x = -x
            elif x.mean() > 0:
                x = x * 2
            steps.append(x)
        if count[0] > 1:
            steps.append(x + 1)
        last = steps.pop()
        steps.append(last * 3)
        return paddle.concat(steps), x


def save_decoder(prefix):
    decoder = Decoder()
    decoder.cell.weight.set_value(real(WIDTH, WIDTH))
    decoder.eval()
    inputs = [paddle.static.InputSpec([None, WIDTH]), paddle.static.InputSpec([1], "int64")]
    paddle.jit.save(decoder, prefix, inputs)


def save_program(prefix, build):
    paddle.enable_static()
    main = paddle.static.Program()
    with paddle.static.program_guard(main):
        inputs = [paddle.static.data("x", [-1, WIDTH]), paddle.static.data("count", [1], "int64")]
        outputs = [paddle.assign(output) for output in build(*inputs)]
        for column, output in enumerate(outputs if IS_PIR else []):
            paddle._pir_ops.fetch(output, f"y{column}", column)
    if IS_PIR:  # Its save_inference_model would drop the blocks that have no result.
        core.serialize_pir_program(main, prefix + ".json")
    else:
        executor = paddle.static.Executor()
        paddle.static.save_inference_model(prefix, inputs, outputs, executor, program=main)
    paddle.disable_static()


def save_translated(prefix, build):
    with paddle.pir_utils.OldIrGuard():
        paddle.enable_static()
        main = framework.Program()
        with framework.program_guard(main):
            x, count = paddle.static.data("x", [-1, WIDTH]), paddle.static.data("n", [1], "int64")
            outputs = build(x, count)
        paddle.static.io.append_fetch_ops(main, [output.name for output in outputs])
    core.serialize_pir_program(paddle.pir.translate_to_pir(main.desc), prefix + ".json")
    paddle.disable_static()


def operators_of_pir(block):
    for op in block["ops"]:
        name = op["#"].split(".")[-1].rstrip("_")
        yield from (name, f"pd_op.{name}")
        for region in op.get("regions", []):
            for inner in region["blocks"]:
                yield from operators_of_pir(inner)


def operators_of(path):
    if IS_PIR:
        yield from operators_of_pir(
            json.loads(path.read_text())["program"]["regions"][0]["blocks"][0]
        )
        return
    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    kind = framework_pb2.VarType.LOD_TENSOR_ARRAY
    names = {var.name for block in program.blocks for var in block.vars if var.type.type == kind}
    for op in (op for block in program.blocks for op in block.ops):
        yield op.type
        if any(names.intersection(slot.arguments) for slot in op.inputs):
            yield f"array.{op.type}"


def record_case(name, save, *arguments):
    signal.alarm(60)  # Ends the script if Paddle loops for ever.
    reseed(name)
    folder = folder_of(name)
    save(str(folder / "m"), *arguments)
    program = folder / ("m.json" if IS_PIR else "m.pdmodel")
    feeds = [[real(between(1, 3), WIDTH), np.array([count])] for count in (2, 0, 3, 1, 2)]
    record_model(name, program, *feeds, barred_passes=WRONG_PASSES)
    (folder / "operators").write_text(" ".join(operators_of(program)))


def main(seed, draws):
    for draw in range(int(draws)):
        for build in (blocks, arrays, array_slices):
            record_case(f"{build.__name__}-{seed}-{draw}", save_program, build)
    record_case(f"decoder-{seed}", save_decoder)
    for build in (assignments, shapes_that_change):
        record_case(f"{build.__name__}-{seed}", save_program, build)
    record_case(f"selections-{seed}", save_translated if IS_PIR else save_program, selections)
    if not IS_PIR:
        record_case(f"unconditional_block-{seed}", save_program, unconditional_block)
        feeds = [[(real(5, WIDTH), [[0, n + 1, 5]]), np.array([n])] for n in (3, 0, 1)]
        record(f"ragged-{seed}", ragged, *feeds)


if __name__ == "__main__":
    main(*sys.argv[2:])
