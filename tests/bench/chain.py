#!/usr/bin/env python3
"""Writes a chain of float32 ops, from the placeholder `x` to the node `y`, as a binary GraphDef."""

import argparse
import struct
from collections.abc import Iterator

DT_FLOAT = 1
PRODUCER = 27
# Each op of two inputs takes a scalar that keeps the values and their slopes near 1.
OPERANDS = {"Mul": 1.000001, "RealDiv": 0.999999, "AddV2": 1e-9, "Sub": 1e-9, "Maximum": -1.0, "Minimum": 1.0}


def varint(number: int) -> bytes:
    number &= (1 << 64) - 1
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(digits) + bytes([number])


def integer(field: int, number: int) -> bytes:
    return varint(field << 3) + varint(number)


def nested(field: int, contents: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(contents)) + contents


def attribute(key: str, value: bytes) -> bytes:
    return nested(5, nested(1, key.encode()) + nested(2, value))


def node(name: str, op: str, inputs: list[str], attributes: bytes) -> bytes:
    edges = b"".join(nested(3, source.encode()) for source in inputs)
    return nested(1, nested(1, name.encode()) + nested(2, op.encode()) + edges + attributes)


FLOAT_T = attribute("T", integer(6, DT_FLOAT))
FLOAT_DTYPE = attribute("dtype", integer(6, DT_FLOAT))


def placeholder(name: str, shape: list[int]) -> bytes:
    sizes = b"".join(nested(2, integer(1, size)) for size in shape)
    return node(name, "Placeholder", [], FLOAT_DTYPE + attribute("shape", nested(7, sizes)))


def constant(name: str, number: float) -> bytes:
    tensor = integer(1, DT_FLOAT) + nested(2, b"") + nested(5, struct.pack("<f", number))
    return node(name, "Const", [], FLOAT_DTYPE + attribute("value", nested(8, tensor)))


def chain(length: int, ops: list[str], shape: list[int]) -> Iterator[bytes]:
    yield placeholder("x", shape)
    previous = "x"
    for position in range(length):
        op = ops[position % len(ops)]
        name = "y" if position == length - 1 else f"{op}_{position}"
        inputs = [previous]
        if op in OPERANDS:
            inputs.append(f"{name}/y")
            yield constant(inputs[-1], OPERANDS[op])
        yield node(name, op, inputs, FLOAT_T)
        previous = name
    yield nested(4, integer(1, PRODUCER))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("length", type=int, help="ops in the chain; their constants are further nodes")
    parser.add_argument("output", help="the file to write")
    parser.add_argument("--ops", default="Tanh,Mul,Sin,AddV2", help=f"in turn; unary, or {', '.join(OPERANDS)}")
    parser.add_argument("--shape", default="4", help="of x, such as 1024,1024; -1 is any size")
    options = parser.parse_args()
    shape = [int(size) for size in options.shape.split(",") if size]
    with open(options.output, "wb") as file:
        file.writelines(chain(options.length, options.ops.split(","), shape))


if __name__ == "__main__":
    main()
