#!/usr/bin/env python3
"""Plants wrong gradient rules in networks of several kinds and scales, and counts those that `gtape check` catches.

Each network has taps: Identity nodes that take a rule from the configuration. Every tap gets every fault that fits it,
under a seed of its own, and nothing is fed. Each also gets a right rule, which must pass.
"""

import argparse
import collections
import json
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

sys.dont_write_bytecode = True
from graphdef import BOOL, FLOAT, INT32, Graph, shape_attribute  # noqa: E402
from workloads import dense, kernel, normalized  # noqa: E402


@dataclass
class Tap:
    name: str
    rank: int
    # Ranges of values that the tap can meet while its gradient matters.
    ranges: tuple[tuple[float, float], ...]


BEYOND_TWO = ((2.5, 1e30), (-1e30, -4.0), (0.3, 0.5))
ABOVE_ZERO = ((2.5, 1e30), (0.3, 0.5))
BELOW_ONE = ((0.3, 0.5),)


@dataclass
class Network:
    """Its input is in `input_unit`, and its outputs are in `output_unit`."""

    input_unit: float
    output_unit: float
    graph: Graph = field(default_factory=Graph)
    taps: list[Tap] = field(default_factory=list)

    def input(self, *shape: int) -> str:
        return self.graph("Mul", self.graph.placeholder("x", list(shape)), self.graph.scalar(1 / self.input_unit))

    def output(self, y: str) -> None:
        self.graph("Mul", y, self.graph.scalar(self.output_unit))

    def tap(self, x: str, rank: int, ranges: tuple[tuple[float, float], ...] = (), body: Graph | None = None) -> str:
        self.taps.append(Tap(f"tap{len(self.taps)}", rank, ranges))
        return (body or self.graph)("Identity", x, name=self.taps[-1].name)


def classifier(n: Network) -> None:
    g = n.graph
    x = g("Relu", n.tap(dense(g, n.tap(n.input(-1, 12), 2, BEYOND_TWO), 12, 24), 2, ABOVE_ZERO))
    n.output(g("Softmax", n.tap(dense(g, g("Tanh", dense(g, x, 24, 16)), 16, 5), 2, BELOW_ONE)))


def sigmoids(n: Network) -> None:
    """Thirty layers, through which the gradient vanishes far below the output's rounding."""
    g = n.graph
    x = n.tap(n.input(-1, 8), 2, BEYOND_TWO)
    for layer in range(30):
        x = dense(g, g("Sigmoid", x), 8, 8)
        x = n.tap(x, 2) if layer in (14, 28) else x
    n.output(x)


def convolutions(n: Network) -> None:
    """Pictures of any size, which two poolings leave empty if they are small."""
    g = n.graph
    x, channels = n.input(-1, -1, -1, 3), 3
    for width in (6, 8):
        x = g("Conv2D", x, kernel(g, [3, 3, channels, width], 9 * channels), strides=[1, 1, 1, 1], padding="VALID")
        x = g("MaxPool", g("Relu", n.tap(x, 4, ABOVE_ZERO)), ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID")
        channels = width
    n.output(n.tap(x, 4, ((2.5, 1e30),)))


def untrained(n: Network) -> None:
    """Separable convolutions whose signal fades, so that the softmax is uniform to twelve digits."""
    g = n.graph
    x = n.input(-1, 8, 8, 4)
    for block in range(8):
        x = g("DepthwiseConv2dNative", x, kernel(g, [3, 3, 4, 2], 900), strides=[1, 1, 1, 1], padding="SAME")
        x = g("Relu6", n.tap(x, 4) if block in (0, 6) else x)
        x = g("Conv2D", x, kernel(g, [1, 1, 8, 4], 30), strides=[1, 1, 1, 1], padding="SAME")
    n.output(g("Softmax", g("MatMul", g("Mean", x, g.ints(1, 2)), kernel(g, [4, 10], 4))))


def attention(n: Network) -> None:
    g = n.graph
    x = g("Reshape", n.input(-1, 6, 8), g.ints(-1, 8))
    query, key, value = (g("Reshape", dense(g, x, 8, 8), g.ints(-1, 6, 8)) for _ in range(3))
    scores = n.tap(g("BatchMatMulV2", query, key, adj_y=True), 3, BEYOND_TWO)
    mixed = g("BatchMatMulV2", g("Softmax", scores), n.tap(value, 3, BEYOND_TWO))
    n.output(n.tap(normalized(g, g("AddV2", x, g("Reshape", mixed, g.ints(-1, 8))), 8), 2, BELOW_ONE))


def recurrence(n: Network) -> None:
    g = n.graph
    state = {"t": INT32, "h": FLOAT, "x": FLOAT, "w": FLOAT}
    test, f = Graph(is_function=True), Graph(is_function=True)
    goes_on = test("Less", "t", test.index(12), T=INT32)
    hidden = f("Tanh", n.tap(f("AddV2", f("MatMul", "h", "w"), "x"), 2, ABOVE_ZERO, f))
    results = [f("AddV2", "t", f.index(1), T=INT32), hidden, "x", "w"]
    x = n.input(-1, 10)
    loop = g("StatelessWhile", g.index(0), g("ZerosLike", x), x, kernel(g, [10, 10], 10), T=list(state.values()),
             cond=g.define("goes_on", test, state, [(goes_on, BOOL)]),
             body=g.define("step", f, state, list(zip(results, state.values()))))
    n.output(f"{loop}:1")


def branches(n: Network) -> None:
    """Each tap lies behind one value of a flag."""
    g = n.graph
    sides = {}
    for side, op in (("then_branch", "Sin"), ("else_branch", "Softplus")):
        f = Graph(is_function=True)
        result = f(op, n.tap("x", 2, BEYOND_TWO, f))
        sides[side] = g.define(side, f, {"x": FLOAT}, [(result.replace("output", "y" if op == "Sin" else "activations"), FLOAT)])
    flag = g.raw("Placeholder", [], "training", dtype=BOOL, shape=shape_attribute([]))
    n.output(g.raw("StatelessIf", [flag, dense(g, n.input(-1, 5), 5, 7)], Tcond=BOOL, Tin=[FLOAT], Tout=[FLOAT], **sides))


def two_heads(n: Network) -> None:
    """The taps lie before an output that is a billion times smaller than the other, and before such a column."""
    g = n.graph
    x = g("Tanh", dense(g, n.input(-1, 6), 6, 9))
    small = [g("Mul", n.tap(dense(g, x, 9, 4), 2, BELOW_ONE), g.scalar(1e-9)) for _ in range(2)]
    n.output(small[0])
    n.output(g("ConcatV2", dense(g, x, 9, 3), small[1], g.index(1), N=2))


def particles(n: Network) -> None:
    """A scalar energy of any number of points."""
    g = n.graph
    x = n.input(-1, 3)
    gaps = n.tap(g("Sub", g("ExpandDims", x, g.index(1)), g("ExpandDims", x, g.index(0))), 3, BEYOND_TWO)
    squares = g("AddV2", g("Sum", g("Square", gaps), g.index(2)), g.scalar(1))
    n.output(g("Sum", g("Rsqrt", n.tap(squares, 2, ((9, 1e30),))), g.ints(0, 1)))


NETWORKS = (classifier, sigmoids, convolutions, untrained, attention, recurrence, branches, two_heads, particles)
UNITS = ((1, 1), (1e-4, 1e-9), (1e5, 1e6))

# A rule is a graph from the tap's value and its upstream gradient.
Rule = Callable[[Graph, str, str], str]


def scaled(factor: float) -> Rule:
    return lambda g, x, dy: g("Mul", dy, g.scalar(factor))


def doubled_where(g: Graph, condition: str, dy: str) -> str:
    return g("SelectV2", condition, g("AddV2", dy, dy), dy)


def one_element(g: Graph, x: str, dy: str) -> str:
    """The fifth in C order, which in a table of distances is no point's distance from itself."""
    numbers = g.raw("Range", [g.index(0), g("Size", x), g.index(1)], Tidx=INT32)
    return doubled_where(g, g("Reshape", g("Equal", numbers, g.index(5), T=INT32), g("Shape", x), T=BOOL), dy)


def mixed_axes(first: int) -> Rule:
    """A mean's rule that divides by the size of the next axis, which a square tensor hides."""

    def rule(g: Graph, x: str, dy: str) -> str:
        sizes = g.raw("Cast", [g("Shape", x)], SrcT=INT32, DstT=FLOAT)
        own, other = (g.raw("GatherV2", [sizes, g.index(axis), g.index(0)], Tparams=FLOAT, Tindices=INT32, Taxis=INT32)
                      for axis in (first, first + 1))
        return g("Mul", dy, g("RealDiv", own, other))

    return rule


def reversed_axis(g: Graph, x: str, dy: str) -> str:
    return g("ReverseV2", dy, g.ints(-1))


def one_range(low: float, high: float) -> Rule:
    def rule(g: Graph, x: str, dy: str) -> str:
        return doubled_where(g, g.raw("LogicalAnd", [g("Greater", x, g.scalar(low)), g("Less", x, g.scalar(high))]), dy)

    return rule


def right(g: Graph, x: str, dy: str) -> str:
    """It rounds otherwise than the op's own."""
    return g("RealDiv", g("Mul", dy, g.scalar(3)), g.scalar(3))


def rules_for(network: Callable[[Network], None], tap: Tap) -> Iterator[tuple[str, Rule]]:
    yield from (("right", right), ("sign", scaled(-1)), ("1% scale", scaled(1.01)), ("one element", one_element))
    yield "one axis", reversed_axis
    if network is not particles:  # whose first two axes are always equal
        yield "one axis", mixed_axes(1 if network is convolutions else 0)
    yield from (("one range", one_range(*bounds)) for bounds in tap.ranges)


def check(gtape: str, folder: pathlib.Path, tap: Tap, rule: Rule, seed: int) -> tuple[int, set[str]]:
    """Returns the exit status, and the culprits that are named."""
    g = Graph()
    unknown = [-1] * tap.rank
    g("Identity", rule(g, g.placeholder("x0", unknown), g.placeholder("dy0", unknown)), name="dx0")
    (folder / "rule.pb").write_bytes(g.serialized())
    (folder / "rules.yaml").write_text(f"gradients: {{{tap.name}: {{graph: rule.pb}}}}\n")
    command = [gtape, "check", "model.pb", "--config", "rules.yaml", "--seed", str(seed), "--format", "jsonl"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, {json.loads(line).get("culprit", "").rsplit("/")[-1] for line in done.stdout.splitlines()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gtape", type=pathlib.Path)
    parser.add_argument("--seed", type=int, default=0, help="of the first check; each later one takes the next")
    options = parser.parse_args()
    seed = options.seed
    planted: collections.Counter[str] = collections.Counter()
    caught: collections.Counter[str] = collections.Counter()
    named = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        for build in NETWORKS:
            for units in UNITS:
                network = Network(*units)
                build(network)
                (folder / "model.pb").write_bytes(network.graph.serialized())
                for tap, (kind, rule) in ((tap, entry) for tap in network.taps for entry in rules_for(build, tap)):
                    status, culprits = check(str(options.gtape.resolve()), folder, tap, rule, seed)
                    is_expected = status == (0 if kind == "right" else 1)
                    planted[kind] += 1
                    caught[kind] += is_expected
                    named += kind != "right" and tap.name in culprits
                    if not is_expected:
                        print(f"exit {status}: {build.__name__} in units {units}, {tap.name}, {kind}, seed {seed}")
                    seed += 1
    sound, passed = planted.pop("right"), caught.pop("right")
    for kind, count in planted.items():
        print(f"{kind:12} {caught[kind]:4} of {count:4} caught")
    print(f"wrong rules: {caught.total()} of {planted.total()} caught, {named} with their node named;",
          f"right rules: {passed} of {sound} passed")
    return 0 if (caught.total(), passed) == (planted.total(), sound) else 1


if __name__ == "__main__":
    sys.exit(main())
