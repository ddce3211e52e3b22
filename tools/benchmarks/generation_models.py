"""Makes the files for generation.py from those of SmolLM2-135M-Instruct.

`quantize` makes a float16 GGUF file all Q4_0, so that llama.cpp reads no more bytes than we do.
`widen` makes a model of 1.14 billion random weights in both forms, with the same 30 layers.
"""

import argparse
import ctypes
import json
from pathlib import Path

import gguf
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

BLOCK = 32
HEADS, KV_HEADS, HEAD_SIZE = 32, 4, 64
HIDDEN, INNER = HEADS * HEAD_SIZE, 4096
# SmolLM2's widths, and what they become: of the state, the MLP, the keys, and Q, K and V together.
WIDER = {
    576: HIDDEN,
    1536: INNER,
    192: KV_HEADS * HEAD_SIZE,
    960: (HEADS + 2 * KV_HEADS) * HEAD_SIZE,
}
RNG = np.random.default_rng(0)


def wider(size: int) -> int:
    return WIDER.get(int(size), int(size))


def random_blocks(lines: int, depth: int) -> tuple[NDArray[np.uint8], NDArray[np.float16]]:
    """Digits and scales. Scales have 16 bits, as those of a model published in 16 bits do."""
    shape = (lines, depth // BLOCK)
    scales = RNG.uniform(0.1, 0.2, shape) * RNG.choice([-1, 1], shape) / depth**0.5
    return RNG.integers(256, size=(*shape, BLOCK // 2), dtype=np.uint8), scales.astype(np.float16)


def widen_onnx(source: Path, out: Path) -> None:
    model = onnx.load(source / "model.onnx")
    weights = {tensor.name: tensor for tensor in model.graph.initializer}

    def replace(name: str, array: NDArray[np.generic]) -> None:
        weights[name].CopyFrom(numpy_helper.from_array(array, name))

    for node in model.graph.node:
        attributes = {a.name: a for a in node.attribute}
        if node.op_type == "MatMulNBits":
            for name in "KN":
                attributes[name].i = wider(attributes[name].i)
            digits, scales = random_blocks(attributes["N"].i, attributes["K"].i)
            replace(node.input[1], digits)
            replace(node.input[2], scales.astype(np.float32))
        elif node.op_type == "GroupQueryAttention":
            attributes["num_heads"].i, attributes["kv_num_heads"].i = HEADS, KV_HEADS
        elif node.op_type.endswith("LayerNormalization"):
            replace(node.input[-1], np.ones(HIDDEN, np.float32))
        elif node.op_type == "Constant" and list(attributes["value"].t.dims) == [2]:
            table = attributes["value"].t  # The shape of the embeddings, in bytes.
            words = numpy_helper.to_array(table)[0]
            table.CopyFrom(numpy_helper.from_array(np.array([words, HIDDEN // 2]), table.name))
    for value in [*model.graph.input, *model.graph.output]:
        if value.name.startswith(("past", "present")):
            value.type.tensor_type.shape.dim[1].dim_value = KV_HEADS
    del model.graph.value_info[:]
    (out / "model.onnx.data").unlink(missing_ok=True)  # onnx would append to it.
    onnx.save(model, out / "model.onnx", save_as_external_data=True, location="model.onnx.data")

    config = json.loads((source / "genai_config.json").read_text())
    sizes = {"hidden_size": HIDDEN, "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS}
    config["model"]["decoder"] |= sizes
    (out / "genai_config.json").write_text(json.dumps(config, indent=2))


def widen_gguf(source: Path, out: Path) -> None:
    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(out, "llama")
    changes = {
        "llama.embedding_length": HIDDEN,
        "llama.feed_forward_length": INNER,
        "llama.attention.head_count": HEADS,
        "llama.attention.head_count_kv": KV_HEADS,
    }
    for key, field in reader.fields.items():
        if key.startswith(("llama.", "tokenizer.")):
            writer.add_key_value(key, changes.get(key, field.contents()), *field.types)
    for tensor in reader.tensors:
        if len(tensor.shape) == 1:
            writer.add_tensor(tensor.name, np.ones(HIDDEN, np.float32))
            continue
        depth, lines = map(wider, tensor.shape)
        digits, scales = random_blocks(lines, depth)
        blocks = np.concatenate([scales[..., None].view(np.uint8), digits], -1).reshape(lines, -1)
        writer.add_tensor(tensor.name, blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def widen(args: argparse.Namespace) -> None:
    args.out.mkdir(exist_ok=True)
    widen_onnx(args.folder, args.out)
    widen_gguf(args.gguf, args.out / "model.gguf")


def quantize(args: argparse.Namespace) -> None:
    import llama_cpp

    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype, params.pure = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0, True
    if llama_cpp.llama_model_quantize(bytes(args.gguf), bytes(args.out), ctypes.byref(params)):
        raise SystemExit(f"llama.cpp could not quantise {args.gguf}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run, paths in [(quantize, ["gguf", "out"]), (widen, ["folder", "gguf", "out"])]:
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        for name in paths:
            command.add_argument(name, type=Path)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
