"""Small ONNX models, encoded here because an image with ONNX Runtime need have neither onnx nor protobuf.

The numbers of the fields are those of onnx.proto.
"""

import struct

import numpy

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

ELEMENT_TYPES = {"float32": 1, "int32": 6, "int64": 7, "bool": 9, "float16": 10, "float64": 11, "bfloat16": 16}
# The version of the format that came with each set of operators.
IR_VERSIONS = {11: 6, 12: 7, 13: 7, 14: 7, 17: 8, 20: 9}
_VARINT, _BYTES, _FIXED32 = 0, 2, 5  # protobuf's wire types
_FLOAT, _INT, _STRING, _INTS = 1, 2, 3, 7  # the types of attributes


class Value:
    """A tensor of a graph. Only an input's shape is known."""

    def __init__(self, graph, name, dtype, shape=None):
        # type: (Graph, str, str, Sequence[int] | None) -> None
        self.graph = graph
        self.name = name
        self.dtype = dtype
        self.shape = shape


class Graph:
    """A model as it is put together, and the arrays to feed it."""

    def __init__(self, opset):
        # type: (int) -> None
        self.opset = opset
        self.feed = {}  # type: dict[str, Any]
        self._inputs = []  # type: list[Value]
        self._nodes = []  # type: list[bytes]

    def input(self, values, dtype):
        # type: (Any, str) -> Value
        """numpy has no bfloat16, so that is fed as float32 and cast, which is exact."""
        if dtype == "bfloat16":
            if self.opset < 13:
                raise NotImplementedError("opset {} has no bfloat16".format(self.opset))
            return self.cast(self.input(values, "float32"), dtype)
        array = numpy.asarray(values, dtype)
        value = Value(self, "input{}".format(len(self._inputs)), dtype, array.shape)
        self._inputs.append(value)
        self.feed[value.name] = array
        return value

    def cast(self, value, dtype):
        # type: (Value, str) -> Value
        result = self.node("Cast", [value], [dtype], {"to": ELEMENT_TYPES[dtype]})[0]
        result.shape = value.shape
        return result

    def node(self, kind, inputs, dtypes, attributes):
        # type: (str, Sequence[Value], Sequence[str], dict[str, Any]) -> list[Value]
        """Add an operator, which has an output for each of `dtypes`."""
        name = "{}{}".format(kind, len(self._nodes))
        outputs = [Value(self, "{}.{}".format(name, number), dtype) for number, dtype in enumerate(dtypes)]
        fields = [_text(1, value.name) for value in inputs] + [_text(2, value.name) for value in outputs]
        fields += [_text(3, name), _text(4, kind)]
        fields += [_bytes(5, _attribute(key, attributes[key])) for key in sorted(attributes)]
        self._nodes.append(b"".join(fields))
        return outputs

    def model(self, outputs):
        # type: (Sequence[Value]) -> bytes
        """The ModelProto."""
        graph = [_bytes(1, node) for node in self._nodes] + [_text(2, "envgen")]
        graph += [_bytes(11, _value_info(value)) for value in self._inputs]
        graph += [_bytes(12, _value_info(value)) for value in outputs]
        opset = _text(1, "") + _number(2, self.opset)
        return _number(1, IR_VERSIONS[self.opset]) + _bytes(7, b"".join(graph)) + _bytes(8, opset)


def _value_info(value):
    # type: (Value) -> bytes
    tensor = _number(1, ELEMENT_TYPES[value.dtype])
    if value.shape is not None:
        tensor += _bytes(2, b"".join(_bytes(1, _number(1, size)) for size in value.shape))
    return _text(1, value.name) + _bytes(2, _bytes(1, tensor))


def _attribute(name, value):
    # type: (str, Any) -> bytes
    if isinstance(value, float):
        kind, content = _FLOAT, _key(2, _FIXED32) + struct.pack("<f", value)
    elif isinstance(value, int):
        kind, content = _INT, _number(3, value)
    elif isinstance(value, str):
        kind, content = _STRING, _text(4, value)
    else:
        kind, content = _INTS, b"".join(_number(8, item) for item in value)
    return _text(1, name) + content + _number(20, kind)


def _number(field, value):
    # type: (int, int) -> bytes
    return _key(field, _VARINT) + _varint(value % 2**64)


def _text(field, value):
    # type: (int, str) -> bytes
    return _bytes(field, value.encode())


def _bytes(field, value):
    # type: (int, bytes) -> bytes
    return _key(field, _BYTES) + _varint(len(value)) + value


def _key(field, wire_type):
    # type: (int, int) -> bytes
    return _varint(field << 3 | wire_type)


def _varint(value):
    # type: (int) -> bytes
    """Seven bits to a byte, the lowest first. The top bit says that more follow."""
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
