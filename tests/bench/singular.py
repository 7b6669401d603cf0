"""Models that meet a mask or a singular point. Each has an input that does, and an ordinary one to compare with."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from graphdef import Graph

Elements = Callable[[random.Random, int], float]


@dataclass
class Corner:
    build: Callable[[Graph, str], str]
    shape: list[int]
    ordinary: Elements
    singular: Elements


def masked_root(g: Graph, x: str) -> str:
    return g("SelectV2", g("Greater", x, g.scalar(0)), g("Sqrt", x), g.scalar(0))


def unit_vectors(g: Graph, x: str) -> str:
    """The last column of x is added to one side, so where it is negative, a point's distance to itself is zero."""
    points = g("StridedSlice", x, g.ints(0, 0), g.ints(500, 3), g.ints(1, 1))
    shifts = g("Relu", g("StridedSlice", x, g.ints(0, 3), g.ints(500, 4), g.ints(1, 1)))
    gaps = g("Sub", g("ExpandDims", g("AddV2", points, shifts), g.index(1)), points)
    return g("Sin", g("DivNoNan", gaps, g("Sqrt", g("Sum", g("Square", gaps), g.index(-1), keep_dims=True))))


def masked_layer(g: Graph, x: str) -> str:
    rows = g("Tanh", g("MatMul", x, g("StridedSlice", x, g.ints(1), g.ints(257), g.ints(1))))
    return g("StridedSlice", rows, g.ints(1), g.ints(1000), g.ints(1))


def matrix_function(g: Graph, x: str) -> str:
    spectrum = g("SelfAdjointEigV2", x)
    vectors = f"{spectrum}:1"
    return g("Sin", g("MatMul", g("Mul", vectors, g("Tanh", spectrum)), vectors, transpose_b=True))


def uniform(source: random.Random, _: int) -> float:
    return source.uniform(0.5, 2)


def small(source: random.Random, _: int) -> float:
    return source.uniform(-0.1, 0.1)


def diagonal(gap: float) -> Elements:
    return lambda _, i: 1 + gap * (i // 100) if i % 101 == 0 else 0


CORNERS = {
    "masked roots": Corner(masked_root, [1000, 1000], uniform, lambda s, _: max(s.uniform(-1, 1), 0)),
    "self-distances": Corner(unit_vectors, [500, 4], uniform, lambda s, i: -1 if i % 4 == 3 else s.random()),
    "a row of NaNs": Corner(masked_layer, [1000, 256], small, lambda s, i: math.nan if i < 256 else small(s, i)),
    "near ties": Corner(matrix_function, [100, 100], diagonal(0.01), diagonal(1e-5)),
    "ties": Corner(matrix_function, [100, 100], diagonal(0.01), diagonal(0)),
}
