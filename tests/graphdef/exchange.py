"""Small trained models, written and read by whatever `import tensorflow` gives. Runs on Python 3.7.

python exchange.py write FOLDER [NAME...]   # a checkpoint, a frozen graph, a SavedModel and the outputs
python exchange.py serve FOLDER [NAME...]   # check the frozen graphs and the SavedModels
python exchange.py archive FILE             # under TensorFlow 1.15.5: record written_by_tf.tar.xz
"""

import os
import sys
import tarfile
import tempfile

import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).uniform(-1, 1, (4, 6, 3)).astype(np.float32)
PROGRAMS = {}


def program(optimizer="GradientDescent", resource=False, functional=False, trains=True):
    def register(build):
        PROGRAMS[build.__name__] = build, optimizer, resource, functional, trains
        return build

    return register


def weights(name, *shape):
    return tf.get_variable(
        name, initializer=np.random.RandomState(1).uniform(-1, 1, shape).astype(np.float32)
    )


@program("Adam")
def convolutions(x, training):
    y = tf.layers.conv2d(x[..., None], 2, 2, padding="same", activation=tf.nn.relu)
    y = tf.layers.batch_normalization(y, momentum=0.5, training=training)
    y = tf.layers.max_pooling2d(y, 2, 1) + tf.layers.average_pooling2d(tf.nn.elu(y), 2, 1)
    y = tf.layers.dropout(tf.layers.flatten(y), 0.3, seed=3, training=training)
    return tf.layers.dense(y, 2, tf.nn.leaky_relu)


@program("RMSProp")
def arithmetic(x, training):
    y = x * weights("w", 3)
    parts = [
        f(y) for f in (tf.nn.softplus, tf.nn.softsign, tf.nn.selu, tf.nn.relu6, tf.sigmoid, tf.nn.softmax)
    ]
    parts += [f(y * y + 1) for f in (tf.sqrt, tf.rsqrt, tf.reciprocal, tf.log)]
    y = tf.tile(tf.concat(parts, -1)[:, ::2], [1, 2, 1])
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=y, labels=tf.argmax(x, -1))
    return tf.reduce_max(y, [1, 2]) + tf.reduce_prod(y[:, 0, :3], 1) + tf.reduce_mean(losses, 1)


@program("Adagrad")
def embedding(x, training):
    table = tf.get_variable("table", [7, 2], partitioner=tf.fixed_size_partitioner(2))
    return tf.nn.embedding_lookup(table, tf.argmax(x, 1))


@program("Adam", resource=True)
def resources(x, training):
    y = tf.layers.batch_normalization(tf.layers.dense(x, 2, use_bias=False), momentum=0.5, training=training)
    return y + tf.gather(weights("table", 3, 2), tf.argmax(x, 2))


@program("Adadelta")
def branches(x, training):
    w = weights("w", 3)

    def inner():
        y = tf.reshape(tf.tanh(x * w), [-1, 3])
        return tf.cond(tf.reduce_sum(y) > 0, lambda: y * y, lambda: tf.exp(y)), tf.constant(2.0)

    y, scale = tf.cond(training, inner, lambda: (tf.reshape(x + w, [-1, 3]), 3.0))
    return tf.cond(training, lambda: y * scale, lambda: tf.sin(y) * scale)


@program()
def recurrent(x, training):
    cell = tf.nn.rnn_cell.LSTMCell(2)
    return tf.nn.dynamic_rnn(cell, x * weights("w", 3), [6, 2, 0, 5], dtype=tf.float32)[0]


@program()
def nested_loops(x, training):
    w = weights("w", 3)

    def step(i, y):
        inner = lambda j, z: (j + 1, tf.cond(j > 0, lambda: tf.tanh(z * w), lambda: z + w))
        return i + 1, tf.while_loop(lambda j, z: j <= i, inner, [0, y])[1]

    return tf.cond(tf.size(x) > 0, lambda: tf.while_loop(lambda i, y: i < 3, step, [0, x])[1], lambda: x)


@program(trains=False)
def growing(x, training):
    w = weights("w", 3)

    def step(i, y, rows):
        return i + 1, tf.concat([y, y[:1] * w], 0), rows.write(i, y[-1])

    shapes = [tf.TensorShape([]), tf.TensorShape([None, 6, 3]), tf.TensorShape(None)]
    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    _, y, rows = tf.while_loop(lambda i, *_: i < 3, step, [0, x, rows], shapes)
    return tf.concat([y, rows.stack()], 0)


@program(resource=True, functional=True, trains=False)
def functional(x, training):
    w = weights("w", 3)
    step = lambda y, row: tf.cond(tf.reduce_sum(row) > 0, lambda: tf.tanh(y + row * w), lambda: y - w)
    y = tf.scan(step, x)
    return tf.switch_case(tf.shape(x)[0] - 3, [lambda: y, lambda: y * w, lambda: -y])


@program(trains=False)
def composed(x, training):
    ids = tf.cast(x[0] * 3 + 3, tf.int32)
    at = tf.where(x[0] > 0)
    sparse = tf.SparseTensor(at, tf.gather_nd(x[0] * weights("w", 3), at), [6, 3])
    twice = tf.sparse.add(sparse * x[1], tf.sparse.softmax(sparse))
    found = [
        tf.bincount(ids),
        tf.bincount(ids, x[1]),
        tf.histogram_fixed_width(x, [-1.0, 1.0], 4),
        tf.sparse.to_dense(tf.sparse.concat(1, [sparse, twice])),
        tf.sparse.reduce_sum(tf.sparse.maximum(sparse, twice), 0),
        tf.sparse.add(sparse, x[1]),
        tf.sets.intersection(ids, ids[::-1]).values,
        tf.image.adjust_contrast(x, 2.0),
        tf.unravel_index(ids[0], [2, 3]),
        tf.linalg.lstsq(x[0], x[1]),
        tf.linalg.diag_part(tf.linalg.diag(x[0, 0])),
    ]
    return tf.concat([tf.reshape(tf.cast(item, tf.float32), [-1]) for item in found], 0)


@program(trains=False)
def fused_cells(x, training):
    initial = tf.random_uniform_initializer(-1, 1, seed=1)
    with tf.variable_scope("cells", initializer=initial):
        y = tf.contrib.rnn.LSTMBlockFusedCell(2, use_peephole=True)(x, dtype=tf.float32)[0]
        cells = [tf.contrib.rnn.LSTMBlockCell(2, cell_clip=0.2), tf.contrib.rnn.GRUBlockCell(2)]
        return tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells), y, dtype=tf.float32)[0]


@program()
def pipeline(x, training):
    rows = tf.data.Dataset.from_tensor_slices(X[:, 0]).filter(lambda row: row[0] < 0.9).map(tf.sin, 2)
    counts = tf.data.Dataset.range(1, 9).skip(1).flat_map(lambda n: tf.data.Dataset.from_tensors(tf.range(n)))
    counts = counts.shuffle(1).padded_batch(2, [9]).take(2).map(lambda n: tf.cast(n[:, 3:6], tf.float32))
    pairs = tf.data.Dataset.zip((rows.batch(2), counts)).repeat().prefetch(1)
    a, b = tf.data.make_one_shot_iterator(pairs.take(1).repeat()).get_next()
    return x * weights("w", 3) + tf.reduce_sum(a * b, 0)


def predict(sess):
    return sess.run("y:0", {"x:0": X, "training:0": False})


def train_and_predict(sess):
    for _ in range(2):
        sess.run(tf.get_collection("train_op"), {"x:0": X, "training:0": True})
    return predict(sess)


def write(folder, name, serving=True):
    build, optimizer, resource, functional, trains = PROGRAMS[name]
    folder = os.path.join(folder, name)
    os.makedirs(folder)
    is_real = "graphkit" not in sys.modules
    if is_real:
        (tf.enable_control_flow_v2 if functional else tf.disable_control_flow_v2)()
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.set_random_seed(1)
        x = tf.placeholder(tf.float32, [None, 6, 3], "x")
        training = tf.placeholder_with_default(False, [], "training")
        with tf.variable_scope("model", use_resource=resource):
            y = tf.identity(build(x, training))
        y = tf.identity(y, "y")
        if trains:
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
                getattr(tf.train, optimizer + "Optimizer")(0.1).minimize(tf.reduce_mean((y - 1) ** 2))
        sess.run(tf.global_variables_initializer())
        tf.train.Saver(save_relative_paths=True).save(sess, os.path.join(folder, "model"))
        if serving:
            frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y", "training"])
            tf.train.write_graph(frozen, folder, "frozen.pb", as_text=False)
            tf.saved_model.simple_save(sess, os.path.join(folder, "export"), {"x": x}, {"y": y})
        np.savez(os.path.join(folder, "outputs.npz"), before=predict(sess), after=train_and_predict(sess))


def expect(folder, name, key, found):
    with np.load(os.path.join(folder, name, "outputs.npz")) as outputs:
        np.testing.assert_allclose(found, outputs[key], rtol=1e-4, atol=1e-5, err_msg=name + " " + key)


def resume(folder, name):
    prefix = os.path.join(folder, name, "model")
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(prefix + ".meta").restore(sess, prefix)
        expect(folder, name, "before", predict(sess))
        expect(folder, name, "after", train_and_predict(sess))


def serve(folder, name):
    with tf.Graph().as_default(), tf.Session() as sess:
        with open(os.path.join(folder, name, "frozen.pb"), "rb") as file:
            tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        expect(folder, name, "before", predict(sess))
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.saved_model.load(sess, ["serve"], os.path.join(folder, name, "export"))
        expect(folder, name, "before", predict(sess))


def archive(path):
    with tempfile.TemporaryDirectory() as folder, tarfile.open(path, "w:xz") as tar:
        for name in PROGRAMS:
            write(folder, name, serving=False)
            tar.add(os.path.join(folder, name), name)


if __name__ == "__main__":
    action, target, *names = sys.argv[1:]
    if action == "archive":
        archive(target)
    for chosen in [] if action == "archive" else names or PROGRAMS:
        {"write": write, "resume": resume, "serve": serve}[action](target, chosen)
