"""Whole jobs from other fields than those of jobs.py, timed in the same way: `RUNNER more_jobs.py NAME`."""

import io
import os
import sys
import tempfile

import numpy as np
import tensorflow as tf
from jobs import cross_entropy, random, started
from PIL import Image

JOBS = {}


def job(run):
    JOBS[run.__name__] = run
    return run


@job
def molecules(folder):
    """Message passing with attention, on graphs whose numbers of nodes and edges never repeat."""
    x, edges = tf.placeholder(tf.float32, [None, 32]), tf.placeholder(tf.int32, [None, 2])
    h, count, (sources, targets) = x, tf.shape(x)[0], tf.unstack(edges, axis=1)
    cell = tf.nn.rnn_cell.GRUCell(32)
    for _ in range(3):
        messages = tf.layers.dense(
            tf.concat([tf.gather(h, sources), tf.gather(h, targets)], 1), 32, tf.nn.elu
        )
        scores = tf.exp(tf.layers.dense(messages, 1, tf.tanh))
        shares = scores / tf.gather(tf.unsorted_segment_sum(scores, targets, count), targets)
        h, _ = cell(tf.unsorted_segment_sum(shares * messages, targets, count), h)
    loss = tf.losses.huber_loss(x[:, :1], tf.layers.dense(h, 1))
    step, session = tf.train.AdamOptimizer().minimize(loss), started()
    for n in random.randint(50, 1000, 500):
        feed = {x: random.rand(n, 32), edges: random.randint(0, n, (random.randint(2 * n, 4 * n), 2))}
        figure = session.run([loss, step], feed)[0]
    return figure


@job
def region_proposals(folder):
    """Trains a two-stage detector on images of many sizes: suppression, crops and masks."""
    image = tf.placeholder(tf.float32, [1, None, None, 3])
    h = image
    for filters in (16, 32, 64):
        h = tf.layers.max_pooling2d(tf.layers.conv2d(h, filters, 3, 1, "same", activation=tf.nn.relu), 2, 2)
    cells = tf.reshape(tf.layers.conv2d(h, 15, 1), [-1, 5])
    scores, best = tf.nn.top_k(cells[:, 0], 300)
    corners = tf.sigmoid(tf.gather(cells[:, 1:], best))
    boxes = tf.stop_gradient(tf.concat([corners[:, :2] / 2, 0.5 + corners[:, 2:] / 2], 1))
    boxes = tf.gather(boxes, tf.image.non_max_suppression(boxes, scores, 32, 0.99))
    crops = tf.image.crop_and_resize(h, boxes, tf.zeros(tf.shape(boxes)[:1], tf.int32), [7, 7])
    logits = tf.layers.dense(tf.layers.dense(tf.layers.flatten(crops), 128, tf.nn.relu), 10)
    positive = tf.boolean_mask(cells, cells[:, 0] > tf.reduce_mean(cells[:, 0]))
    loss = cross_entropy(tf.range(tf.shape(boxes)[0]) % 10, logits)
    loss += tf.reduce_mean(tf.square(tf.reduce_prod(positive[:, 1:3], 1) - 1))
    step, session = tf.train.MomentumOptimizer(1e-3, 0.9).minimize(loss), started()
    pixels = random.rand(1, 300, 300, 3).astype(np.float32)
    sizes = random.randint(150, 300, (200, 2))
    return [session.run([loss, step], {image: pixels[:, :h, :w]})[0] for h, w in sizes][-1]


@job
def sentences(folder):
    """A text pipeline: lines are cleaned, split, looked up and batched by length."""
    words, path = ["word%d" % i for i in range(5000)], os.path.join(folder, "text.txt")
    with open(path, "w") as lines:
        for length in random.randint(3, 50, 10000):
            print(" ".join(words[i] for i in random.randint(0, 5000, length)).capitalize() + ".", file=lines)
    table = tf.contrib.lookup.index_table_from_tensor(words[:4000], num_oov_buckets=100)
    data = tf.data.TextLineDataset(path).repeat(3).shuffle(1000)
    data = data.map(lambda line: tf.string_split([tf.regex_replace(line, "[.,]", "")]).values, 2)
    data = data.filter(lambda tokens: tf.size(tokens) > 3).map(lambda tokens: table.lookup(tokens[:40]))
    data = data.map(lambda ids: (tf.concat([[1], ids], 0), tf.size(ids)))
    data = data.apply(tf.data.experimental.bucket_by_sequence_length(lambda _, n: n, [10, 20, 30], [64] * 4))
    iterator = data.prefetch(2).make_initializable_iterator()
    total, session, figure = tf.reduce_sum(iterator.get_next()[1]), started(), 0
    session.run(iterator.initializer)
    try:
        while True:
            figure += session.run(total)
    except tf.errors.OutOfRangeError:
        return figure


@job
def keras_classifier(folder):
    """Keras: an embedding, a convolution and an LSTM, with validation."""
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Embedding(5000, 64, input_length=80),
            layers.Conv1D(64, 5, activation="relu"),
            layers.MaxPooling1D(4),
            layers.Bidirectional(layers.LSTM(48)),
            layers.Dropout(0.3),
            layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile("rmsprop", "binary_crossentropy", ["accuracy"])
    x, y = random.randint(0, 5000, (3000, 80)), random.randint(0, 2, 3000)
    return model.fit(x, y, 32, 3, 0, validation_split=0.1).history["loss"][-1]


@job
def q_learning(folder):
    """An agent that acts on one state at a time, learns from a small batch and copies a target network."""
    states, targets = tf.placeholder(tf.float32, [None, 8]), tf.placeholder(tf.float32, [None])
    actions, values = tf.placeholder(tf.int32, [None]), {}
    for name in ("online", "target"):
        with tf.variable_scope(name):
            values[name] = tf.layers.dense(
                tf.layers.dense(tf.layers.dense(states, 64, tf.nn.relu), 64, tf.nn.relu), 4
            )
    loss = tf.losses.huber_loss(targets, tf.reduce_sum(values["online"] * tf.one_hot(actions, 4), 1))
    gradients, variables = zip(
        *tf.train.AdamOptimizer().compute_gradients(loss, tf.trainable_variables("online"))
    )
    step = tf.train.AdamOptimizer().apply_gradients(zip(tf.clip_by_global_norm(gradients, 5)[0], variables))
    copy = [old.assign(new) for old, new in zip(*map(tf.trainable_variables, ("target", "online")))]
    session, memory = started(), random.rand(1000, 8)
    for i in range(4000):
        action = session.run(values["online"], {states: memory[i % 1000][None]}).argmax()
        batch = memory[random.randint(0, 1000, 32)]
        best = session.run(values["target"], {states: batch}).max(1)
        figure = session.run([loss, step], {states: batch, actions: [action] * 32, targets: 0.9 * best})[0]
        if i % 100 == 0:
            session.run(copy)
    return figure


@job
def beam_search(folder):
    """Decodes one sentence at a time."""
    source, seq2seq = tf.placeholder(tf.int32, [1, None]), tf.contrib.seq2seq
    table, cells = tf.get_variable("table", [4000, 128]), tf.nn.rnn_cell
    memory, _ = tf.nn.dynamic_rnn(cells.GRUCell(128), tf.gather(table, source), dtype=tf.float32)
    cell = seq2seq.AttentionWrapper(
        cells.GRUCell(128), seq2seq.LuongAttention(128, seq2seq.tile_batch(memory, 5))
    )
    start = cell.zero_state(5, tf.float32)
    decoder = seq2seq.BeamSearchDecoder(cell, table, [1], 2, start, 5, tf.layers.Dense(4000))
    ids = seq2seq.dynamic_decode(decoder, maximum_iterations=2 * tf.size(source))[0].predicted_ids
    session = started()
    return sum(
        session.run(ids, {source: random.randint(3, 4000, (1, n))}).size for n in random.randint(5, 30, 150)
    )


@job
def word_vectors(folder):
    """Skip-gram with sampled negatives, and a search for neighbours now and then."""
    centres, contexts = tf.placeholder(tf.int32, [128]), tf.placeholder(tf.int64, [128, 1])
    table, outputs = [tf.Variable(tf.random_uniform([50000, 128], -1, 1)) for _ in "io"]
    losses = tf.nn.nce_loss(
        outputs, tf.Variable(tf.zeros([50000])), contexts, tf.gather(table, centres), 64, 50000
    )
    loss, unit = tf.reduce_mean(losses), tf.nn.l2_normalize(table, 1)
    nearest = tf.nn.top_k(tf.matmul(unit[:16], unit, transpose_b=True), 8)[1]
    step, session = tf.train.GradientDescentOptimizer(1.0).minimize(loss), started()
    for i in range(6000):
        feed = {centres: random.randint(0, 50000, 128), contexts: random.randint(0, 50000, (128, 1))}
        figure = session.run([loss, step], feed)[0]
        if i % 1000 == 0:
            session.run(nearest)
    return figure


@job
def wave_equation(folder):
    """A network of sines in float64 that is fitted to a differential equation."""
    x, t = [tf.placeholder(tf.float64, [None, 1]) for _ in "xt"]
    h = tf.concat([x, t], 1)
    for _ in range(3):
        h = tf.layers.dense(h, 32, tf.sin)
    u = tf.layers.dense(h, 1)
    twice = lambda along: tf.gradients(tf.gradients(u, along)[0], along)[0]
    loss = tf.reduce_mean(tf.square(twice(t) - twice(x))) + tf.reduce_mean(tf.square(u - tf.sin(x)))
    step, session = tf.train.AdamOptimizer().minimize(loss), started()
    feed = {x: random.rand(500, 1), t: random.rand(500, 1)}
    return [session.run([loss, step], feed)[0] for _ in range(1500)][-1]


@job
def speech(folder):
    """Spectrograms of recordings of many lengths, a recurrent network and CTC."""
    samples, labels = tf.placeholder(tf.float32, [8, None]), tf.placeholder(tf.int32, [8, 10])
    frames = tf.log(tf.abs(tf.signal.stft(samples, 256, 128)) + 1e-6)
    h = tf.layers.conv1d(frames, 96, 5, 2, "same", activation=tf.nn.relu)
    h, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(96), h, dtype=tf.float32)
    logits, lengths = tf.transpose(tf.layers.dense(h, 30), [1, 0, 2]), tf.fill([8], tf.shape(h)[1])
    loss = tf.reduce_mean(tf.nn.ctc_loss(tf.contrib.layers.dense_to_sparse(labels, -1), logits, lengths))
    step, session = tf.train.AdamOptimizer().minimize(loss), started()
    for length in random.randint(8000, 24000, 150):
        feed = {samples: random.randn(8, length), labels: random.randint(0, 29, (8, 10))}
        figure = session.run([loss, step], feed)[0]
    return figure


@job
def png_folder(folder):
    """PNG files are read and distorted while a small network with local response normalization trains."""
    for i in range(64):
        encoded = io.BytesIO()
        Image.fromarray(random.randint(0, 256, (12, 12, 3), np.uint8)).resize((96, 80), Image.BILINEAR).save(
            encoded, "PNG"
        )
        with open(os.path.join(folder, "%d.png" % i), "wb") as file:
            file.write(encoded.getvalue())

    def prepare(path):
        image = tf.cast(tf.image.decode_png(tf.read_file(path), 3), tf.float32)
        image = tf.image.resize_image_with_crop_or_pad(tf.image.resize_images(image, [40, 40], 3), 44, 44)
        image = tf.image.random_hue(tf.image.rot90(tf.random_crop(image, [32, 32, 3])), 0.1)
        return tf.image.per_image_standardization(image), tf.strings.length(path) % 2

    data = tf.data.Dataset.list_files(os.path.join(folder, "*.png")).repeat().map(prepare, 2).batch(32)
    h, labels = data.prefetch(1).make_one_shot_iterator().get_next()
    for filters in (32, 32):
        h = tf.nn.lrn(
            tf.layers.max_pooling2d(tf.layers.conv2d(h, filters, 5, activation=tf.nn.relu), 3, 2), 4
        )
    loss = cross_entropy(labels, tf.layers.dense(tf.layers.flatten(h), 2))
    step, session = tf.train.AdamOptimizer().minimize(loss), started()
    return [session.run([loss, step])[0] for _ in range(150)][-1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(float(JOBS[sys.argv[1]](scratch)))
