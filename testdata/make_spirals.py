"""Trains a small classifier of two spirals, and writes it to spirals.pb as a frozen graph. Needs TensorFlow."""
import pathlib

import numpy as np
import tensorflow as tf

LAYERS = {"hidden1": (2, 24), "hidden2": (24, 24), "output": (24, 2)}


def spirals(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.integers(0, 2, count)
    radius = rng.uniform(0.1, 1, count)
    angle = 2 * np.pi * radius + np.pi * labels + rng.normal(0, 0.5, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).astype("f4"), labels


def logits(points: tf.Tensor, weights: dict[str, tf.Tensor]) -> tf.Tensor:
    for layer in LAYERS:
        product = tf.matmul(points, weights[f"{layer}/kernel"], name=f"{layer}/MatMul")
        points = tf.nn.bias_add(product, weights[f"{layer}/bias"], name=f"{layer}/BiasAdd")
        points = points if layer == "output" else tf.tanh(points, name=f"{layer}/Tanh")
    return tf.identity(points, name="logits")


def train() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    points, labels = spirals(2000, rng)
    weights = {}
    for layer, shape in LAYERS.items():
        weights[f"{layer}/kernel"] = tf.Variable(rng.normal(0, shape[0] ** -0.5, shape).astype("f4"))
        weights[f"{layer}/bias"] = tf.Variable(np.zeros(shape[1], "f4"))
    for _ in range(2000):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits(points, weights)))
        for name, gradient in tape.gradient(loss, weights).items():
            weights[name].assign_sub(0.5 * gradient)
    points, labels = spirals(2000, rng)
    print("accuracy on new points:", np.mean(np.argmax(logits(points, weights), 1) == labels))
    return {name: variable.numpy() for name, variable in weights.items()}


def main() -> None:
    trained = train()
    with tf.Graph().as_default() as graph:
        points = tf.compat.v1.placeholder(tf.float32, (None, 2), name="points")
        constants = {name: tf.constant(value, name=name) for name, value in trained.items()}
        tf.nn.softmax(logits(points, constants), name="probabilities")
    pathlib.Path(__file__).with_name("spirals.pb").write_bytes(graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main()
