"""The benchmark's models, with random weights. Each goes from the placeholder `x` to the scalar `loss`."""

from collections.abc import Callable
from math import sqrt

from graphdef import BOOL, FLOAT, INT32, VARIANT, Graph


def kernel(g: Graph, shape: list[int], fan_in: int) -> str:
    return g.weight(shape, -sqrt(3 / fan_in), sqrt(3 / fan_in))


def dense(g: Graph, x: str, inputs: int, outputs: int) -> str:
    return g("BiasAdd", g("MatMul", x, kernel(g, [inputs, outputs], inputs)), g.weight([outputs], -0.1, 0.1))


def affine(g: Graph, x: str, channels: int) -> str:
    """A frozen batch normalization."""
    return g("AddV2", g("Mul", x, g.weight([channels], 0.9, 1.1)), g.weight([channels], -0.1, 0.1))


def convolve(g: Graph, x: str, side: int, inputs: int, outputs: int, stride: int = 1) -> str:
    taps = kernel(g, [side, side, inputs, outputs], side * side * inputs)
    return affine(g, g("Conv2D", x, taps, strides=[1, stride, stride, 1], padding="SAME"), outputs)


def tiny(g: Graph, x: str) -> str:
    return dense(g, g("Tanh", dense(g, x, 16, 32)), 32, 4)


def mlp(g: Graph, x: str) -> str:
    return dense(g, g("Relu", dense(g, g("Relu", dense(g, x, 784, 1024)), 1024, 1024)), 1024, 10)


def resnet50(g: Graph, x: str) -> str:
    x = g("MaxPool", g("Relu", convolve(g, x, 7, 3, 64, 2)), ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="SAME")
    channels = 64
    for width, blocks, stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for block in range(blocks):
            step = 1 if block else stride
            inner = g("Relu", convolve(g, x, 1, channels, width, step))
            inner = convolve(g, g("Relu", convolve(g, inner, 3, width, width)), 1, width, 4 * width)
            x = g("Relu", g("AddV2", inner, x if block else convolve(g, x, 1, channels, 4 * width, step)))
            channels = 4 * width
    return dense(g, g("Mean", x, g.ints(1, 2)), channels, 1000)


def mobilenet(g: Graph, x: str) -> str:
    x = g("Relu6", convolve(g, x, 3, 3, 32, 2))
    channels = 32
    stages = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))
    for expansion, outputs, blocks, stride in stages:
        for block in range(blocks):
            wide, step = expansion * channels, 1 if block else stride
            inner = g("Relu6", convolve(g, x, 1, channels, wide)) if expansion > 1 else x
            taps = kernel(g, [3, 3, wide, 1], 9)
            inner = g("DepthwiseConv2dNative", inner, taps, strides=[1, step, step, 1], padding="SAME")
            inner = convolve(g, g("Relu6", affine(g, inner, wide)), 1, wide, outputs)
            x, channels = g("AddV2", x, inner) if block else inner, outputs
    return dense(g, g("Mean", g("Relu6", convolve(g, x, 1, channels, 1280)), g.ints(1, 2)), 1280, 1000)


def normalized(g: Graph, x: str, width: int) -> str:
    centred = g("Sub", x, g("Mean", x, g.ints(1), keep_dims=True))
    variance = g("Mean", g("Square", centred), g.ints(1), keep_dims=True)
    return affine(g, g("Mul", centred, g("Rsqrt", g("AddV2", variance, g.scalar(1e-3)))), width)


def attention(g: Graph, x: str) -> str:
    query, key, value = (
        g("Transpose", g("Reshape", dense(g, x, 256, 256), g.ints(-1, 128, 4, 64)), g.ints(0, 2, 1, 3)) for _ in range(3)
    )
    shares = g("Softmax", g("Mul", g("BatchMatMulV2", query, key, adj_y=True), g.scalar(1 / 8)))
    mixed = g("Transpose", g("BatchMatMulV2", shares, value), g.ints(0, 2, 1, 3))
    return dense(g, g("Reshape", mixed, g.ints(-1, 256)), 256, 256)


def transformer(g: Graph, x: str) -> str:
    x = g("Reshape", x, g.ints(-1, 256))
    for _ in range(4):
        x = normalized(g, g("AddV2", x, attention(g, x)), 256)
        wide = dense(g, x, 256, 1024)
        gelu = g("Mul", g("Mul", wide, g.scalar(0.5)), g("Erfc", g("Mul", wide, g.scalar(-sqrt(0.5)))))
        x = normalized(g, g("AddV2", x, dense(g, gelu, 1024, 256)), 256)
    return x


def lstm(g: Graph, x: str) -> str:
    state = {"t": INT32, "trips": INT32, "h": FLOAT, "c": FLOAT, "steps": VARIANT, "w": FLOAT, "u": FLOAT, "b": FLOAT}
    test, f = Graph(is_function=True), Graph(is_function=True)
    goes_on = test("Less", "t", "trips", T=INT32)
    step = f.raw("TensorListGetItem", ["steps", "t", f.ints(-1, 128)], element_dtype=FLOAT)
    sums = f("BiasAdd", f("AddV2", f("MatMul", step, "w"), f("MatMul", "h", "u")), "b")
    gates = f("Split", f.index(1), sums, num_split=4).removesuffix("0")
    admit, forget, emit = (f("Sigmoid", f"{gates}{i}") for i in (0, 1, 3))
    cell = f("AddV2", f("Mul", forget, "c"), f("Mul", admit, f("Tanh", f"{gates}2")))
    results = [f("AddV2", "t", f.index(1), T=INT32), "trips", f("Mul", emit, f("Tanh", cell)), cell]
    results += ["steps", "w", "u", "b"]
    by_time = g("Transpose", x, g.ints(1, 0, 2))
    steps = g.raw("TensorListFromTensor", [by_time, g.ints(-1, 128)], element_dtype=FLOAT, shape_type=INT32)
    zeros = g("Fill", g.ints(32, 256), g.scalar(0))
    weights = [kernel(g, [128, 1024], 128), kernel(g, [256, 1024], 256), g.weight([1024], -0.1, 0.1)]
    loop = g("StatelessWhile", g.index(0), g.index(200), zeros, zeros, steps, *weights, T=list(state.values()),
             cond=g.define("goes_on", test, state, [(goes_on, BOOL)]),
             body=g.define("step", f, state, list(zip(results, state.values()))))
    return f"{loop}:2"


def pairs(g: Graph, x: str) -> str:
    gaps = g("Sub", g("ExpandDims", x, g.index(1)), g("ExpandDims", x, g.index(0)))
    inverse = g("RealDiv", g.scalar(1), g("AddV2", g("Sum", g("Square", gaps), g.index(2)), g.scalar(1)))
    cube = g("Mul", g("Square", inverse), inverse)
    energy = g("AddV2", g("Sub", g("Square", cube), cube), g("Exp", g("Neg", inverse)))
    return g("Mean", energy, g.index(1))


def pendulum(g: Graph, angle: str) -> str:
    speed, tick = g("ZerosLike", angle), g.scalar(0.01)
    for _ in range(1000):
        speed = g("Sub", speed, g("Mul", tick, g("Sin", angle)))
        angle = g("AddV2", angle, g("Mul", tick, speed))
    return angle


def chain(g: Graph, x: str, length: int) -> str:
    """Its scalars keep the values and their slopes near 1."""
    for position in range(length):
        op = ("Tanh", "Mul", "Sin", "AddV2")[position % 4]
        x = g(op, x, *([g.scalar(1.000001 if op == "Mul" else 1e-9)] if position % 2 else []))
    return x


def coupled_chain(g: Graph, x: str, length: int) -> str:
    """Every fourth op takes off the mean of the whole matrix, so that it cannot be done a slice at a time."""
    for _ in range(length // 4):
        x = chain(g, x, 3)
        x = g("Sub", x, g("Mean", x, g.ints(0, 1)))
    return x


Network = Callable[[Graph, str], str]

# Each with the shape of its input.
WORKLOADS: dict[str, tuple[Network, list[int]]] = {
    "tiny": (tiny, [8, 16]),
    "mlp": (mlp, [256, 784]),
    "resnet50": (resnet50, [4, 224, 224, 3]),
    "mobilenet": (mobilenet, [8, 224, 224, 3]),
    "transformer": (transformer, [8, 128, 256]),
    "lstm": (lstm, [32, 200, 128]),
    "pairs": (pairs, [2000, 3]),
    "pendulum": (pendulum, [16]),
}


def build(network: Network, shape: list[int]) -> Graph:
    g = Graph()
    outputs = g("Sin", network(g, g.placeholder("x", [-1, *shape[1:]])))
    g("Mean", g("Reshape", outputs, g.ints(-1)), g.index(0), name="loss")
    return g
