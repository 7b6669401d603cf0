"""Writes the models and inputs that docs/recipes.md uses. Needs TensorFlow."""
import pathlib

import numpy as np
import tensorflow as tf

HERE = pathlib.Path(__file__).parent
KERNELS = [(6, 6, 1, 8), (4, 4, 8, 12), (4, 4, 12, 12), (3, 3, 12, 2)]
STRIDES = [2, 2, 2, 1]


def drawing(height: int, width: int, shapes: list[tuple], rng: np.random.Generator) -> np.ndarray:
    """Each shape is (kind, row, column, radius, angle), and the kinds are a ring, a cross and a square."""
    picture = rng.uniform(0, 0.2, (height, width))
    for kind, row, column, radius, angle in shapes:
        y, x = np.mgrid[:height, :width]
        z = (x - column + 1j * (y - row)) * np.exp(1j * angle)
        near, far = np.sort([abs(z.real), abs(z.imag)], 0)
        distance = [abs(abs(z) - radius), np.maximum(near, far - radius), abs(far - 0.8 * radius)][kind]
        picture = np.maximum(picture, np.clip(2.5 - distance, 0, 1))
    return picture[..., None].astype("f4")


def scores(image: tf.Tensor, weights: list[tf.Tensor]) -> tf.Tensor:
    """For each cell of 8 by 8 pixels, the logits that a ring and a cross have their centre there."""
    for stride, kernel, bias in zip(STRIDES, weights[::2], weights[1::2]):
        image = tf.nn.bias_add(tf.nn.conv2d(tf.nn.relu(image), kernel, stride, "SAME"), bias)
    return image


def train(rng: np.random.Generator) -> list[np.ndarray]:
    kinds = rng.integers(0, 4, 3000)  # 3 is an empty picture
    places = rng.uniform([18, 18, 13, 0], [46, 46, 18, 7], (len(kinds), 4))
    images = np.stack([drawing(64, 64, [(kind, *place)] * int(kind < 3), rng) for kind, place in zip(kinds, places)])
    rows, columns = (np.exp(-((np.arange(4, 64, 8) - places[:, [axis]]) / 8) ** 2) for axis in (0, 1))
    labels = np.einsum("ni,nj,nk->nijk", rows, columns, np.eye(4, 2)[kinds]).astype("f4")
    weights = []
    for shape in KERNELS:
        weights.append(tf.Variable(rng.normal(0, np.prod(shape[:3]) ** -0.5, shape).astype("f4")))
        weights.append(tf.Variable(np.zeros(shape[3], "f4")))
    optimizer = tf.keras.optimizers.Adam(0.005)

    @tf.function
    def step(images: tf.Tensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, scores(images, weights)))
            loss += 1e-4 * sum(tf.nn.l2_loss(kernel) for kernel in weights[::2])  # keeps the saliency smooth
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))

    for batch in rng.integers(200, len(kinds), (1200, 16)):
        step(images[batch], labels[batch])
    found = tf.reduce_logsumexp(scores(images[:200], weights), [1, 2]) > 0
    print("accuracy on new pictures:", np.mean(found == labels[:200].any((1, 2))))
    return [variable.numpy() for variable in weights]


def write_shapes(rng: np.random.Generator) -> None:
    trained = train(rng)
    with tf.Graph().as_default() as graph:
        image = tf.compat.v1.placeholder(tf.float32, (None, None, None, 1), name="image")
        tf.identity(tf.reduce_logsumexp(scores(image, trained), [1, 2]), name="logits")
    (HERE / "shapes.pb").write_bytes(graph.as_graph_def().SerializeToString())
    picture = drawing(80, 200, [(0, 36, 38, 16, 0), (2, 44, 100, 16, 0.3), (1, 38, 162, 17, 0.5)], rng)
    (HERE / "shapes.png").write_bytes(tf.io.encode_png((255 * picture).astype("u1")).numpy())


def write_atoms(rng: np.random.Generator) -> None:
    with tf.Graph().as_default() as graph:
        positions = tf.compat.v1.placeholder(tf.float64, (4, 3), name="positions")
        first, second = (tf.gather(positions, atoms) for atoms in np.triu_indices(4, 1))
        attraction = tf.reduce_sum(tf.square(first - second), 1) ** -3
        tf.reduce_sum(4 * (tf.square(attraction) - attraction), name="energy")
    (HERE / "atoms.pb").write_bytes(graph.as_graph_def().SerializeToString())
    tetrahedron = 0.4 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    np.save(HERE / "frames.npy", tetrahedron + rng.normal(0, 0.03, (20, 4, 3)))


if __name__ == "__main__":
    write_shapes(np.random.default_rng(0))
    write_atoms(np.random.default_rng(0))
