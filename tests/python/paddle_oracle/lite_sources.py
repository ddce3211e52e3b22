"""Copies each case's model to CASE/source, in a form that Paddle-Lite 2.12 can read.

Usage: lite_sources.py FOLDER_OF_CASES

That release is as old as Paddle 2.4. It needs attributes and outputs that Paddle 2.6 no longer
writes, and does not know attributes of float64.
"""

import pickle
import shutil
import sys
from pathlib import Path

from paddle.base.proto import framework_pb2 as proto

RETIRED = {
    "relu6": {"threshold": 6},
    "swish": {"beta": 1},
    "hard_swish": {"threshold": 6, "scale": 6, "offset": 3},
}


def make_older(op, block):
    for attribute in list(op.attrs):
        if attribute.name in ("op_callstack", "op_namescope", "op_role_var", "op_device"):
            op.attrs.remove(attribute)  # The first holds paths, and all take room.
        elif attribute.type == proto.FLOAT64:
            attribute.type, attribute.f = proto.FLOAT, attribute.float64
    for name, value in RETIRED.get(op.type, {}).items():
        if all(attribute.name != name for attribute in op.attrs):
            op.attrs.add(name=name, type=proto.FLOAT, f=value)
    if op.type == "instance_norm":
        for slot in ("SavedMean", "SavedVariance"):
            if all(output.parameter != slot for output in op.outputs):
                variable = block.vars.add(name=f"{slot}_{len(block.vars)}")
                variable.type.type = proto.VarType.LOD_TENSOR
                variable.type.lod_tensor.tensor.data_type = proto.VarType.FP32
                op.outputs.add(parameter=slot, arguments=[variable.name])


def copy(model, folder):
    folder.mkdir(exist_ok=True)
    program = proto.ProgramDesc.FromString(model.read_bytes())
    for block in program.blocks:
        for op in block.ops:
            make_older(op, block)
    if model.name == "__model__":
        shutil.copytree(model.parent, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    elif model.with_suffix(".pdiparams").exists():
        shutil.copyfile(model.with_suffix(".pdiparams"), folder / "__params__")
    (folder / "__model__").write_bytes(program.SerializeToString())


for case in Path(sys.argv[1]).iterdir():
    if (case / "source").exists():
        continue
    path = Path(pickle.loads((case / "runs.pickle").read_bytes())[0])
    copy(path / "inference.pdmodel" if path.is_dir() else path, case / "source")
