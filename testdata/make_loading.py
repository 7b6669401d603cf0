"""Writes the models of tests/cli/loading.sh into loading/ beside this file. Needs TensorFlow 2.22 and Keras 3.

Each model is then opened with TensorFlow's own loader, which must give the value that the tests expect.
"""
import os
import pathlib
import shutil
from collections.abc import Callable

import keras
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

v1 = tf.compat.v1
FOLDER = pathlib.Path(__file__).parent / "loading"
SCALAR = [tf.TensorSpec([], tf.float64, "x")]


def scalar(name: str) -> tf.Tensor:
    return v1.placeholder(tf.float64, [], name)


def variable(value: float | list[float], name: str, is_local: bool = False, is_resource: bool = True) -> tf.Variable:
    collections = [v1.GraphKeys.LOCAL_VARIABLES] if is_local else None
    return v1.Variable(value, trainable=not is_local, collections=collections, dtype=tf.float64, name=name,
                       use_resource=is_resource)


def export(name: str, x: tf.Tensor, outputs: dict[str, tf.Tensor], **options: object) -> None:
    """Saves the default graph, with its variables as they are initialized."""
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(name)
        signature = v1.saved_model.predict_signature_def({"x": x}, outputs)
        builder.add_meta_graph_and_variables(session, ["serve"], {"serving_default": signature}, **options)
        builder.save()


def expect_in_session(name: str, x: float, **expected: object) -> None:
    with v1.Session(graph=tf.Graph()) as session:
        signature = v1.saved_model.loader.load(session, ["serve"], name).signature_def["serving_default"]
        for key, value in expected.items():
            got = session.run(signature.outputs[key].name, {signature.inputs["x"].name: x})
            assert got.tolist() == value, (name, key, got)


def expect_from_objects(name: str, x: tf.Tensor, expected: object) -> None:
    (got,) = tf.saved_model.load(name).signatures["serving_default"](x).values()
    assert got.numpy().tolist() == expected, (name, got)


def write_graph(name: str, graph: tf.Graph) -> None:
    pathlib.Path(name).write_bytes(graph.as_graph_def().SerializeToString())


def savers() -> None:
    """y = (a + b₀ + b₁) x with 2, 30 and 400. Its own saver swaps keys, reshapes, and lies between two others."""
    with tf.Graph().as_default():
        x, a, b = scalar("x"), variable(2, "a"), variable([30, 400], "b", is_resource=False)
        v1.train.Saver({"a": a, "b": b})
        own = v1.train.Saver({"b": a, "a": b}, reshape=True)
        v1.train.Saver({"elsewhere": a})
        export("savers", x, {"y": (a + tf.reduce_sum(b)) * x, "b": b}, saver=own)
    expect_in_session("savers", 1, y=432, b=[30, 400])


def init_op() -> None:
    """y = w · scale · x. The init op adds 4 to the saved 3, then sets the local `scale` to 10 w, and fills a table."""
    with tf.Graph().as_default():
        x, w, step = scalar("x"), variable(3, "w"), variable(4, "step")
        scale = variable(0, "scale", is_local=True, is_resource=False)
        count = variable(5, "count", is_local=True)
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1.0]), 0.0)
        looked_up = variable(0, "looked_up")
        with tf.control_dependencies([w.assign_add(step)]):
            scaling = v1.assign(scale, 10 * w.read_value())
        with tf.control_dependencies([v1.tables_initializer()]):
            lookup = looked_up.assign(tf.cast(table.lookup(tf.constant("a")), tf.float64))
        outputs = {"y": w * scale * x, "counted": count + x, "from_table": looked_up + x}
        export("init_op", x, outputs, main_op=tf.group(scaling, count.initializer, lookup))
    expect_in_session("init_op", 1, y=490, counted=6, from_table=2)


def older_init_op(key: str) -> None:
    """y = 2 w x with a saved 3, where only a collection names the init op."""
    with tf.Graph().as_default():
        x, w = scalar("x"), variable(3, "w", is_resource=False)
        v1.add_to_collection(key, tf.group(v1.assign(w, 2 * w)))
        export(key, x, {"y": w * x})
    expect_in_session(key, 1, y=6)


def only_local() -> None:
    """y = 7 x, in a model that has variables and no checkpoint."""
    with tf.Graph().as_default():
        x, w = scalar("x"), variable(7, "w", is_local=True)
        export("only_local", x, {"y": w * x}, main_op=v1.local_variables_initializer())
    expect_in_session("only_local", 1, y=7)


def training_run() -> None:
    """loss = (w x - t)², with summaries and Adam. w starts at random, and is 3 at step 1 and 5 at step 2."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        w = v1.Variable(tf.random.normal([], dtype=tf.float64), name="w")
        offset = variable(1, "offset", is_local=True)
        y = tf.multiply(w, scalar("x"), "y")
        loss = tf.square(y - scalar("t"), "loss")
        v1.summary.scalar("loss_summary", loss)
        v1.summary.scalar("size_summary", tf.abs(w))
        tf.add(y, offset, "shifted")
        with tf.control_dependencies([v1.train.AdamOptimizer().minimize(loss, v1.train.create_global_step())]):
            tf.identity(loss, "train_op")
        v1.report_uninitialized_variables()
        saver = v1.train.Saver(save_relative_paths=True)
        session.run(v1.global_variables_initializer())
        for step, value in (1, 3), (2, 5):
            w.load(value, session)
            saver.save(session, "run/model.ckpt", step, write_meta_graph=step == 1)
        write_graph("run/graph.pb", graph)
    assert tf.train.load_variable("run", "w") == 5


def trained_loop() -> None:
    """loss = w³ x with a w of 2, through a While and with a sparse update; and the same loop with nothing after it."""
    def cube(x: tf.Tensor, w: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda i, a: i < 3, lambda i, a: (i + 1, a * w), (0, x))[1]

    with tf.Graph().as_default() as graph:
        w = variable([2], "w", is_resource=False)
        loss = tf.identity(tf.reduce_sum(cube(scalar("x"), tf.gather(w, 0))), "loss")
        v1.summary.scalar("summary", loss)
        v1.train.GradientDescentOptimizer(1).minimize(loss)
    write_graph("trained_loop.pb", graph)
    with tf.Graph().as_default() as graph:
        cube(scalar("x"), scalar("w"))
    write_graph("bare_loop.pb", graph)


def first_format() -> None:
    """y = (a + b) x with 2 and 30, in two shards of the first format."""
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        parts = []
        for device, (name, value) in enumerate({"a": 2, "b": 30}.items()):
            with tf.device(f"/cpu:{device}"):
                parts.append(variable(0, name, is_resource=False))
            parts[-1].load(value, session)
        tf.multiply(sum(parts), scalar("x"), "y")
        saver = v1.train.Saver(sharded=True, write_version=v1.train.SaverDef.V1, save_relative_paths=True)
        os.mkdir("first_format")
        saver.save(session, "first_format/model.ckpt")
    assert tf.train.load_variable("first_format", "b") == 30


def shared_resource() -> None:
    """y = w x + w, where the second w is another node for the same resource, and w is saved as 3."""
    with tf.Graph().as_default():
        x, w = scalar("x"), variable(3, "w")
        twin = tf.raw_ops.VarHandleOp(dtype=tf.float64, shape=[], shared_name="w", name="twin")
        export("shared_resource", x, {"y": w * x + tf.raw_ops.ReadVariableOp(resource=twin, dtype=tf.float64)})
    expect_in_session("shared_resource", 2, y=9)


def keras_models() -> None:
    """y = 5 (2 x + 3) + 7 with the first layer frozen, saved both ways."""
    model = keras.Sequential([keras.Input([1], name="x"), keras.layers.Dense(1, name="base"),
                              keras.layers.Dense(1, name="head")], name="net")
    for weight, value in zip(model.weights, [[[2]], [3], [[5]], [7]]):
        weight.assign(value)
    model.layers[0].trainable = False
    tf.saved_model.save(model, "keras_saved")
    model.export("keras_exported", verbose=False)
    for name in "keras_saved", "keras_exported":
        expect_from_objects(name, tf.ones([1, 1]), [[32]])


def objects() -> None:
    """y = a x + b with 2 and 3, and a checkpoint that numbers its objects otherwise, with 20 and 300."""
    module = tf.Module()
    module.a, module.b = tf.Variable(2.0, dtype=tf.float64, name="a"), tf.Variable(3.0, dtype=tf.float64, name="b")
    module.f = tf.function(lambda x: {"y": module.a * x + module.b}, input_signature=SCALAR)
    other = tf.function(lambda x: {"y": -x}, input_signature=SCALAR)
    tf.saved_model.save(module, "objects", {"line": module.f, "minus": other})
    later = tf.Module()
    later.extra = tf.Variable(9.0, dtype=tf.float64)
    later.b, later.a = tf.Variable(300.0, dtype=tf.float64), tf.Variable(20.0, dtype=tf.float64)
    tf.train.Checkpoint(later).write("objects/later")
    loaded = tf.saved_model.load("objects")
    tf.train.Checkpoint(loaded).read("objects/later").expect_partial()
    assert loaded.signatures["line"](tf.constant(1.0, tf.float64))["y"] == 320


def with_rule(forward: Callable[[tf.Tensor], tf.Tensor]) -> Callable[[tf.Tensor], tf.Tensor]:
    """Gives a function the gradient 100 dy."""
    return tf.custom_gradient(lambda x: (forward(x), lambda dy: 100 * dy))


def wrappers() -> None:
    """TensorFlow's wrappers and a user's rule around the same op: stored, stored once more, and lost."""
    module = tf.Module()
    module.f = tf.function(
        lambda x: {"tanh": tf.tanh(x), "silu": tf.nn.silu(x), "own": with_rule(lambda x: tf.raw_ops.Tanh(x=x))(x)},
        input_signature=SCALAR)
    tf.saved_model.save(module, "wrappers", module.f)
    loaded = tf.saved_model.load("wrappers")
    tf.saved_model.save(loaded, "wrappers_again", loaded.signatures)
    with tf.Graph().as_default() as graph:
        x = scalar("x")
        tf.identity(tf.tanh(x), "tanh_of_x")
        tf.identity(tf.nn.silu(x), "silu_of_x")
    write_graph("wrappers.pb", graph)


def lost_rules() -> None:
    """Forward ops of each kind, whose rules a GraphDef does not keep."""
    levels = [-1.0, 1.0]
    forwards = {
        "same": lambda x: x,
        "times_one": lambda x: x * 1,
        "rounded": lambda x: tf.round(4 * x) / 4,
        "compared": lambda x: tf.cast(x > 0, x.dtype),
        "chosen": lambda x: tf.where(x > 0, tf.ones_like(x), tf.zeros_like(x)),
        "nearest": lambda x: tf.gather(tf.constant(levels, x.dtype), tf.argmin(tf.abs(x - levels))),
        "piecewise": lambda x: tf.where(x > 0, x * x, x),
        "counted": lambda x: x * x / tf.cast(tf.size(x), x.dtype),
    }
    with tf.Graph().as_default() as graph:
        x = scalar("x")
        for name, forward in forwards.items():
            tf.identity(with_rule(forward)(x), name)
        tf.identity(with_rule(tf.square)(x + tf.floor(x)), "after_a_step")
    write_graph("lost_rules.pb", graph)


def two_results() -> None:
    """y = x² + x⁴, through a custom gradient with two results."""
    with tf.Graph().as_default() as graph:
        def powers(x: tf.Tensor) -> tuple[tuple[tf.Tensor, tf.Tensor], Callable[..., tf.Tensor]]:
            square = x * x
            return (square * square, square), lambda a, b: a + b

        tf.add(*tf.custom_gradient(powers)(scalar("x")), "y")
    write_graph("two_results.pb", graph)


def frozen_scan() -> None:
    """The sum of the running products of x."""
    vector = [tf.TensorSpec([3], tf.float64, "x")]
    f = tf.function(lambda x: tf.reduce_sum(tf.scan(tf.multiply, x)), input_signature=vector)
    write_graph("scan.pb", convert_variables_to_constants_v2(f.get_concrete_function()).graph)


def lookup_in_a_loop() -> None:
    """y = 8 x, in a function whose loop also looks a word up, and which asserts something of another lookup."""
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)

    def doubled(i: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        module.table.lookup(tf.constant("a"))
        return i + 1, 2 * y

    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        tf.debugging.assert_positive(module.table.lookup(tf.constant("a")))
        return {"y": tf.while_loop(lambda i, y: i < 3, doubled, (0, x))[1]}

    module.f = tf.function(serve, input_signature=SCALAR)
    tf.saved_model.save(module, "lookups", module.f)
    expect_from_objects("lookups", tf.constant(1.0, tf.float64), 8)


def tidy() -> None:
    """Leaves out what no loader needs."""
    for path in sorted(pathlib.Path().rglob("*"), reverse=True):
        if path.name == "fingerprint.pb":
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        elif path.name == "saved_model.pb":
            model = saved_model_pb2.SavedModel.FromString(path.read_bytes())
            model.meta_graphs[0].graph_def.ClearField("debug_info")
            path.write_bytes(model.SerializeToString(deterministic=True))


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    os.chdir(FOLDER)
    for key in "legacy_init_op", "saved_model_main_op":
        older_init_op(key)
    for make in (savers, init_op, only_local, training_run, trained_loop, first_format, shared_resource, keras_models,
                 objects, wrappers, lost_rules, two_results, frozen_scan, lookup_in_a_loop, tidy):
        make()


if __name__ == "__main__":
    main()
