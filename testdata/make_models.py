"""Writes the small models and NumPy files that tests/cli reads. Needs TensorFlow."""
import os
import pathlib
from collections.abc import Callable

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def write_graph(path: str, build: Callable[[tf.Tensor], tf.Tensor]) -> None:
    with tf.Graph().as_default() as graph:
        tf.identity(build(v1.placeholder(tf.float64, (), name="x")), name="y")
    needed = v1.graph_util.extract_sub_graph(graph.as_graph_def(), ["y"])
    pathlib.Path(path).write_bytes(needed.SerializeToString())


def power(x: tf.Tensor) -> tf.Tensor:
    n = v1.placeholder(tf.int32, (), name="n")
    return tf.while_loop(lambda i, _: i < n, lambda i, y: (i + 1, y * x), (0, tf.ones_like(x)))[1]


def branch(x: tf.Tensor) -> tf.Tensor:
    return tf.cond(x > 0, lambda: tf.sqrt(x), lambda: x * x)


@tf.function
def square(x: tf.Tensor) -> tf.Tensor:
    return tf.multiply(x, x, name="product")


@tf.custom_gradient
def steep_square(x: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    return x * x, lambda dy: 100 * dy


class Affine(tf.Module):
    def __init__(self) -> None:
        self.kernel = tf.Variable([2.0, 3.0], name="dense/kernel")
        self.bias = tf.Variable(1.0, name="dense/bias")
        self.scale = tf.Variable(10.0, name="scale", trainable=False)

    @tf.function(input_signature=[tf.TensorSpec([2], name="x")])
    def serve(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": self.scale * tf.add(tf.reduce_sum(self.kernel * x), self.bias, name="unscaled")}

    @tf.function(input_signature=[tf.TensorSpec([], name="x")])
    def steep(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": steep_square(x)}


def write_checkpoint() -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        w = v1.get_variable("w", initializer=1.0, use_resource=False)
        tf.multiply(w * w, v1.placeholder(tf.float32, (), name="x"), name="y")
        saver = v1.train.Saver()
        for prefix, value in (("model", 3), ("later", 5)):
            w.load(value, session)
            saver.save(session, f"checkpoint/{prefix}", write_meta_graph=prefix == "model", write_state=False)


def main() -> None:
    os.chdir(pathlib.Path(__file__).parent)
    affine = Affine()
    tf.saved_model.save(affine, "affine", {"serving_default": affine.serve, "steep": affine.steep})
    os.remove("affine/fingerprint.pb")
    write_checkpoint()
    write_graph("calls.pb", lambda x: square(square(x)))
    write_graph("lost_rule.pb", steep_square)
    for version, switch in ((2, v1.enable_control_flow_v2), (1, v1.disable_control_flow_v2)):
        switch()
        write_graph(f"power_v{version}.pb", power)
        write_graph(f"branch_v{version}.pb", branch)
    matrix = np.arange(1, 7).reshape(2, 3)
    np.save("big_endian_fortran.npy", np.asfortranarray(matrix.astype(">f4")))
    np.savez_compressed("compressed.npz", x=matrix)


if __name__ == "__main__":
    main()
