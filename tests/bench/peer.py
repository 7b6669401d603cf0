"""peer.py MODEL WRT X.npy OURS.npz SECONDS: takes one gradient in TensorFlow.

With SECONDS above 0 it goes on for that long, and prints the median milliseconds and its distance from gtape's result.
"""

import pathlib
import statistics
import sys
import time

import numpy as np
import tensorflow.compat.v1 as tf


def main(model: str, wrt: str, feed: str, ours: str, seconds: str) -> None:
    names = wrt.split(",")
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(pathlib.Path(model).read_bytes()), name="")
        loss, *sources = (graph.get_tensor_by_name(f"{name}:0") for name in ["loss", *names])
        compute = tf.Session().make_callable(tf.gradients(loss, sources), sources[:1])
    x = np.load(feed)
    gradients = compute(x)
    times: list[float] = []
    while sum(times) < float(seconds):
        start = time.perf_counter()
        compute(x)
        times.append(time.perf_counter() - start)
    if times:
        theirs = np.concatenate([gradient.ravel() for gradient in gradients]).astype("f8")
        gap = np.concatenate([np.load(ours)[name].ravel() for name in names]) - theirs
        print(1000 * statistics.median(times), np.linalg.norm(gap) / np.linalg.norm(theirs))


if __name__ == "__main__":
    main(*sys.argv[1:])
