"""Fits tanh(x w + b) v to x², then holds the network's second derivative against differences."""
import ctypes
import locale
import math
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_void_p

FLOAT64, TRAINABLE, WATCH_VARIABLES = 2, 1, 4
HIDDEN = 8

locale.setlocale(locale.LC_ALL, "")
gtape = ctypes.CDLL("libgtape.so.0")
gtape.gtape_open.restype = c_void_p
gtape.gtape_message.restype = c_char_p
gtape.gtape_constant.argtypes = [c_void_p, c_int, POINTER(c_int64), c_int, c_void_p, c_int64, c_void_p]
gtape.gtape_read.argtypes = [c_void_p, c_void_p, c_void_p, c_int64]
context = c_void_p(gtape.gtape_open())


class Handle:
    """Released when Python lets go of it."""

    def __init__(self, address=None):
        self._as_parameter_ = c_void_p(address)

    def __del__(self, release=gtape.gtape_release):
        release(self)


def call(name, *arguments):
    if getattr(gtape, f"gtape_{name}")(context, *arguments) != 0:
        raise RuntimeError(gtape.gtape_message(context).decode())


def make(name, *arguments):
    handle = Handle()
    call(name, *arguments, byref(handle._as_parameter_))
    return handle


def array(handles):
    return (c_void_p * len(handles))(*(handle._as_parameter_ for handle in handles))


def matrix(rows, data):
    dims = (c_int64 * 2)(rows, len(data) // rows)
    return make("constant", FLOAT64, dims, 2, (c_double * len(data))(*data), 8 * len(data))


def op(name, *inputs):
    output = Handle()
    call("apply", name.encode(), None, array(inputs), len(inputs), byref(output._as_parameter_), 1)
    return output


def number_in(tensor):
    number = c_double()
    call("read", tensor, byref(number), 8)
    return number.value


def recording(flags):
    tape = make("tape_new", flags)
    call("tape_start", tape)
    return tape


def gradients(tape, target, sources):
    results = (c_void_p * len(sources))()
    call("tape_gradient", tape, array([target]), 1, array(sources), len(sources), None, results)
    return [Handle(address) for address in results]


weights = [
    make("variable", None, matrix(rows, [math.sin((i + 1) * (j + 1)) for j in range(HIDDEN)]), TRAINABLE)
    for i, rows in enumerate((1, 1, HIDDEN))
]


def network(x):
    return op("MatMul", op("Tanh", op("AddV2", op("MatMul", x, weights[0]), weights[1])), weights[2])


def train(x, y):
    tape = recording(WATCH_VARIABLES)
    loss = op("L2Loss", op("Sub", network(x), y))
    for weight, gradient in zip(weights, gradients(tape, loss, weights)):
        call("assign", weight, op("Sub", weight, op("Mul", matrix(1, [0.02]), gradient)))
    return number_in(loss)


def second_derivative(at):
    x = matrix(1, [at])
    outer, inner = recording(0), recording(0)
    call("tape_watch", outer, x)
    call("tape_watch", inner, x)
    (first,) = gradients(inner, network(x), [x])
    return number_in(gradients(outer, first, [x])[0])


def value_at(x):
    return number_in(network(matrix(1, [x])))


points = [i / 4 - 1 for i in range(9)]
for _ in range(3000):
    loss = train(matrix(9, points), matrix(9, [x * x for x in points]))
curvature = second_derivative(0.5)
print(f"loss {loss:.6f}, second derivative {curvature:.6f}")
assert loss < 0.005 and abs(curvature - (value_at(0.501) - 2 * value_at(0.5) + value_at(0.499)) / 1e-6) < 1e-4

# This process's locale has a decimal comma, and the op's default is 0.2 all the same.
assert locale.localeconv()["decimal_point"] == ","
assert math.isclose(number_in(op("LeakyRelu", matrix(1, [-1]))), -0.2, rel_tol=1e-7)
