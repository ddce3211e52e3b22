"""What an ONNX file says of itself, and the edits to it that a session's options and feeds ask for.

Oarlock folds and packs initialisers as it loads. So a caller's other value for one is written into
a copy of the model, and one that is fed becomes a plain input of such a copy.
"""

import operator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import errors
from .element_types import code_of, type_text
from .proto import Message, encode

Shape: TypeAlias = list[int | str | None]

# The numbers of fields in onnx.proto.
_IR_VERSION, _PRODUCER, _DOMAIN, _MODEL_VERSION, _MODEL_DOC, _GRAPH = 1, 2, 4, 5, 6, 7
_OPSETS, _METADATA, _FUNCTIONS = 8, 14, 25
_NODES, _GRAPH_NAME, _INITIALIZERS, _GRAPH_DOC, _INPUTS, _OUTPUTS, _SPARSE = 1, 2, 5, 10, 11, 12, 15
_DIMS, _DATA_TYPE, _TENSOR_NAME, _RAW_DATA, _EXTERNAL_DATA = 1, 2, 8, 9, 13
_VALUE_NAME, _VALUE_TYPE, _TENSOR_TYPE, _ELEMENT_TYPE, _SHAPE, _AXES = 1, 2, 1, 1, 2, 1
_SIZE, _SIZE_NAME, _DENOTATION = 1, 2, 3

# Before it, every initialiser had to be listed as an input, so that meant nothing.
_FIRST_IR_WITH_OVERRIDES = 4


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    # Empty for a scalar, and where the rank is not known.
    shape: Shape = field(hash=False)


@dataclass
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 2**63 - 1  # ONNX Runtime's number for none.
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


@dataclass
class Edits:
    """What a session's options change in its model."""

    sizes_by_name: dict[str, int] = field(default_factory=dict)
    sizes_by_denotation: dict[str, int] = field(default_factory=dict)
    # Options may serve several models, so these need not be in this one.
    shared_initializers: dict[str, NDArray[Any]] = field(default_factory=dict)
    external_initializers: dict[str, NDArray[Any]] = field(default_factory=dict)
    files: dict[str, NDArray[np.uint8]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True)
class Declaration:
    """An input or output. What the file leaves open is 0 or None."""

    name: str
    element_type: int
    shape: Shape | None

    def node_arg(self) -> NodeArg:
        return NodeArg(self.name, type_text(self.element_type), list(self.shape or ()))


@dataclass
class Description:
    metadata: ModelMetadata
    inputs: list[Declaration]
    overridable: list[Declaration]
    outputs: list[Declaration]


def describe(model: Message) -> Description | None:
    """None if the message has no graph."""
    if not model.parts(_GRAPH):
        return None
    graph = model.part(_GRAPH)
    metadata = ModelMetadata(
        producer_name=model.text(_PRODUCER),
        graph_name=graph.text(_GRAPH_NAME),
        domain=model.text(_DOMAIN),
        description=model.text(_MODEL_DOC),
        graph_description=graph.text(_GRAPH_DOC),
        version=model.number(_MODEL_VERSION, ModelMetadata.version),
        custom_metadata_map=model.pairs(_METADATA),
    )
    initialized = {tensor.text(_TENSOR_NAME) for tensor in graph.parts(_INITIALIZERS)}
    inputs = list(map(_declaration, graph.parts(_INPUTS)))
    may_override = model.number(_IR_VERSION) >= _FIRST_IR_WITH_OVERRIDES
    return Description(
        metadata,
        inputs=[value for value in inputs if value.name not in initialized],
        overridable=[value for value in inputs if value.name in initialized and may_override],
        outputs=list(map(_declaration, graph.parts(_OUTPUTS))),
    )


def apply_edits(model: Message, edits: Edits) -> bytes:
    graph = model.part(_GRAPH)
    tensors = graph.parts(_INITIALIZERS)
    if absent := edits.external_initializers.keys() - {t.text(_TENSOR_NAME) for t in tensors}:
        raise errors.Fail(f"the model has no initializers named {sorted(absent)}")
    return _rebuilt(
        model,
        [_replaced(tensor, edits) for tensor in tensors],
        [_with_fixed_sizes(value, edits) for value in graph.parts(_INPUTS)],
    )


def open_inputs(model: Message, names: frozenset[str]) -> bytes:
    """The model without initialisers for these inputs. Those that are scalars take any shape."""
    graph = model.part(_GRAPH)
    inputs = []
    for value in graph.parts(_INPUTS):
        declared = _declaration(value)
        is_opened = declared.name in names and declared.shape == []
        inputs.append(_with_shape(value, None) if is_opened else value.bytes)
    kept = [t.bytes for t in graph.parts(_INITIALIZERS) if t.text(_TENSOR_NAME) not in names]
    return _rebuilt(model, kept, inputs)


def _tensor_type(value: Message) -> Message:
    return value.part(_VALUE_TYPE).part(_TENSOR_TYPE)


def _size(axis: Message) -> int | str | None:
    size = axis.number(_SIZE, -1)
    return size if size >= 0 else axis.text(_SIZE_NAME) or None


def _declaration(value: Message) -> Declaration:
    tensor = _tensor_type(value)
    shape = list(map(_size, tensor.part(_SHAPE).parts(_AXES))) if tensor.parts(_SHAPE) else None
    return Declaration(value.text(_VALUE_NAME), tensor.number(_ELEMENT_TYPE), shape)


def _with_shape(value: Message, axes: list[Any] | None) -> bytes:
    tensor: list[tuple[int, Any]] = [(_ELEMENT_TYPE, _tensor_type(value).number(_ELEMENT_TYPE))]
    if axes is not None:
        tensor.append((_SHAPE, encode((_AXES, axis) for axis in axes)))
    value_type = encode([(_TENSOR_TYPE, encode(tensor))])
    return encode([*value.fields(_VALUE_NAME), (_VALUE_TYPE, value_type)])


def _with_fixed_sizes(value: Message, edits: Edits) -> Any:
    axes = []
    for axis in _tensor_type(value).part(_SHAPE).parts(_AXES):
        asked = [
            edits.sizes_by_name.get(axis.text(_SIZE_NAME)),
            edits.sizes_by_denotation.get(axis.text(_DENOTATION).lower()),
        ]
        sizes = {operator.index(size) for size in asked if size is not None}
        if sizes and isinstance(declared := _size(axis), int):
            sizes.add(declared)
        if len(sizes) > 1:
            raise errors.InvalidArgument(
                f'an axis of the input "{value.text(_VALUE_NAME)}" is given the sizes {sizes}'
            )
        axes.append(encode([(_SIZE, sizes.pop())]) if sizes else axis.bytes)
    return _with_shape(value, axes) if axes else value.bytes


def _replaced(tensor: Message, edits: Edits) -> Any:
    """The initialiser with the data that the caller gave for it, if any."""
    name, dims, code = tensor.text(_TENSOR_NAME), tensor.numbers(_DIMS), tensor.number(_DATA_TYPE)
    external = tensor.pairs(_EXTERNAL_DATA)
    array = edits.shared_initializers.get(name, edits.external_initializers.get(name))
    if array is not None:
        if (list(array.shape), code_of(array.dtype)) != (dims, code):
            raise errors.Fail(
                f'the initializer "{name}" is {type_text(code)} of shape {dims}, '
                f"but was given {array.dtype} of shape {list(array.shape)}"
            )
        data = array.tobytes()
    elif external.get("location") in edits.files:
        file = edits.files[external["location"]]
        offset, length = external.get("offset", "0"), external.get("length", str(len(file)))
        if not (offset.isdecimal() and length.isdecimal()):
            raise errors.Fail(f'the initializer "{name}" has a bad offset or length: {external}')
        data = file[int(offset) :][: int(length)].tobytes()
    else:
        return tensor.bytes
    header = [*((_DIMS, size) for size in dims), (_DATA_TYPE, code), *tensor.fields(_TENSOR_NAME)]
    return encode([*header, (_RAW_DATA, data)])


def has_external_data(model: Message) -> bool:
    return any(tensor.parts(_EXTERNAL_DATA) for tensor in model.part(_GRAPH).parts(_INITIALIZERS))


def _rebuilt(model: Message, initializers: list[Any], inputs: list[Any]) -> bytes:
    graph = [
        *model.part(_GRAPH).fields(_NODES, _GRAPH_NAME, _GRAPH_DOC, _OUTPUTS, _SPARSE),
        *((_INITIALIZERS, tensor) for tensor in initializers),
        *((_INPUTS, value) for value in inputs),
    ]
    return encode(
        [
            (_IR_VERSION, model.number(_IR_VERSION)),
            *((_MODEL_VERSION, version) for version in model.numbers(_MODEL_VERSION)),
            *model.fields(_PRODUCER, _DOMAIN, _MODEL_DOC, _OPSETS, _METADATA, _FUNCTIONS),
            (_GRAPH, encode(graph)),
        ]
    )
