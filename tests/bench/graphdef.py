"""Writes binary GraphDefs of float32 ops, with no packages. The field numbers are those of proto/graph.proto."""

import random
import struct
from dataclasses import dataclass, field
from math import prod

PRODUCER = 1882


class Type(int):
    """An attribute that is a type, not a number."""


FLOAT, INT32, BOOL, VARIANT = Type(1), Type(3), Type(10), Type(21)


class Encoded(bytes):
    """An attribute that is an AttrValue already."""


Attribute = Encoded | Type | bool | int | str | list[int] | list[Type]


def varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(digits) + bytes([number])


def integer(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value)


def nested(number: int, contents: bytes | str) -> bytes:
    data = contents.encode() if isinstance(contents, str) else contents
    return varint(number << 3 | 2) + varint(len(data)) + data


def sizes(shape: list[int]) -> bytes:
    return b"".join(nested(2, integer(1, size)) for size in shape)


def shape_attribute(shape: list[int]) -> Encoded:
    return Encoded(nested(7, sizes(shape)))


def encode(value: Attribute) -> bytes:
    if isinstance(value, Encoded):
        return value
    if isinstance(value, str):
        return nested(2, value)
    if isinstance(value, list):
        return nested(1, b"".join(encode(item) for item in value))
    return integer(6 if isinstance(value, Type) else 5 if isinstance(value, bool) else 3, value)


def node(name: str, op: str, inputs: list[str], attributes: dict[str, Attribute]) -> bytes:
    edges = b"".join(nested(3, source) for source in inputs)
    pairs = b"".join(nested(5, nested(1, key) + nested(2, encode(value))) for key, value in attributes.items())
    return nested(1, name) + nested(2, op) + edges + pairs


def uniform_floats(count: int, low: float, high: float, source: random.Random) -> bytes:
    """The upper half of each float is one of 256 levels, and the lower is random: no loop runs over the elements."""
    levels = [struct.pack("<f", low + (high - low) * (level + 0.5) / 256) for level in range(256)]
    data = bytearray(source.randbytes(4 * count))
    chosen = data[3::4]
    for byte in (2, 3):
        data[byte::4] = chosen.translate(bytes(level[byte] for level in levels))
    return bytes(data)


def npy(shape: list[int], data: bytes) -> bytes:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {tuple(shape)}}}".ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


# In a function, an input names the output that it reads. Most are called "output".
OUTPUT_NAMES = {"AddV2": "z", "Mul": "z", "Less": "z", "Tanh": "y", "Sigmoid": "y", "MatMul": "product",
                "TensorListGetItem": "item"}


@dataclass
class Graph:
    """A graph, or the body of a function. A tensor is its name."""

    is_function: bool = False
    nodes: list[bytes] = field(default_factory=list)
    functions: list[bytes] = field(default_factory=list)
    weights: dict[str, tuple[list[int], bytes]] = field(default_factory=dict)
    # For peers that read no GraphDef: each node's name, op, inputs and attributes, and the small constants.
    recipe: list[tuple[str, str, list[str], dict[str, Attribute]]] = field(default_factory=list)
    literals: dict[str, float | tuple[int, ...]] = field(default_factory=dict)
    source: random.Random = field(default_factory=lambda: random.Random(0))

    def raw(self, op: str, inputs: list[str], name: str = "", **attributes: Attribute) -> str:
        name = name or f"{op}_{len(self.nodes)}"
        self.nodes.append(node(name, op, inputs, attributes))
        self.recipe.append((name, op, inputs, attributes))
        return f"{name}:{OUTPUT_NAMES.get(op, 'output')}:0" if self.is_function else name

    def __call__(self, op: str, *inputs: str, name: str = "", **attributes: Attribute) -> str:
        return self.raw(op, list(inputs), name, **{"T": FLOAT, **attributes})

    def placeholder(self, name: str, shape: list[int]) -> str:
        return self.raw("Placeholder", [], name, dtype=FLOAT, shape=shape_attribute(shape))

    def constant(self, dtype: Type, shape: list[int], data: bytes) -> str:
        tensor = integer(1, dtype) + nested(2, sizes(shape)) + nested(4, data)
        return self.raw("Const", [], dtype=dtype, value=Encoded(nested(8, tensor)))

    def literal(self, value: float | tuple[int, ...], dtype: Type, shape: list[int], data: bytes) -> str:
        name = self.constant(dtype, shape, data)
        self.literals[name] = value
        return name

    def scalar(self, number: float) -> str:
        return self.literal(float(number), FLOAT, [], struct.pack("<f", number))

    def index(self, number: int) -> str:
        return self.literal(number, INT32, [], struct.pack("<i", number))

    def ints(self, *numbers: int) -> str:
        return self.literal(numbers, INT32, [len(numbers)], struct.pack(f"<{len(numbers)}i", *numbers))

    def weight(self, shape: list[int], low: float, high: float) -> str:
        data = uniform_floats(prod(shape), low, high, self.source)
        name = self.constant(FLOAT, shape, data)
        self.weights[name] = (shape, data)
        return name

    def define(self, name: str, body: "Graph", arguments: dict[str, Type], results: list[tuple[str, Type]]) -> Encoded:
        """Adds a function, and returns the attribute that names it."""
        signature = nested(1, name)
        signature += b"".join(nested(2, nested(1, key) + integer(3, dtype)) for key, dtype in arguments.items())
        signature += b"".join(nested(3, nested(1, f"r{i}") + integer(3, dtype)) for i, (_, dtype) in enumerate(results))
        returns = b"".join(nested(4, nested(1, f"r{i}") + nested(2, tensor)) for i, (tensor, _) in enumerate(results))
        self.functions.append(nested(1, signature) + b"".join(nested(3, n) for n in body.nodes) + returns)
        return Encoded(nested(10, nested(1, name)))

    def serialized(self) -> bytes:
        library = nested(2, b"".join(nested(1, function) for function in self.functions))
        return b"".join(nested(1, n) for n in self.nodes) + library + nested(4, integer(1, PRODUCER))
