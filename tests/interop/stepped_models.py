"""Models with host steps. Each function builds one, and gives its inputs, its outputs and some calls."""

import io

import numpy as np
from PIL import Image

import graphkit as tf


def picture(kind, height, width):
    ramps = np.indices((height, width, 3)).sum(0) * 3 % 256
    Image.fromarray(ramps.astype(np.uint8)).save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def dense(x, units=3):
    return tf.layers.dense(x, units, kernel_initializer=tf.random_normal_initializer(seed=units))


def labels(scores):
    names = tf.contrib.lookup.index_to_string_table_from_tensor(["cat", "dog", "ant\0"])
    return {"scores": scores, "label": names.lookup(tf.argmax(scores, 1))}


def any_image(folder):
    files = tf.placeholder(tf.string, [None], "files")

    def pixels(data):
        image = tf.image.decode_image(data, 3, tf.float32, expand_animations=False)
        return tf.image.resize_images(image, [8, 8])

    images = tf.map_fn(pixels, files, tf.float32)
    features = tf.layers.conv2d(images, 4, 3, kernel_initializer=tf.random_normal_initializer(seed=1))
    calls = [
        [picture(kind, 9 + i, 20) for i, kind in enumerate(("PNG", "BMP", "GIF"))],
        [picture("PNG", 5, 5)],
    ]
    return {"files": files}, labels(dense(tf.reduce_mean(features, [1, 2]))), [{"files": x} for x in calls]


def one_image_of_any_size(folder):
    data = tf.placeholder(tf.string, name="data")
    image = tf.to_float(tf.image.decode_png(data, 3))[None]
    edges = tf.layers.conv2d(image, 2, 3, padding="same", kernel_initializer=tf.ones_initializer())
    flat = tf.reshape(edges, [tf.shape(image)[1], -1])
    return {"data": data}, {"flat": flat}, [{"data": picture("PNG", *size)} for size in ((4, 7), (6, 6))]


def text(folder):
    """A dense layer on each word: without words, the program's input is empty."""
    (folder / "words.txt").write_text("the\nquick\nfox\n")
    (folder / "greeting.txt").write_text("hello ")
    sentences = tf.placeholder(tf.string, [None], "sentences")
    words = tf.string_split(sentences)
    ids = tf.contrib.lookup.index_table_from_file(str(folder / "words.txt"), 2).lookup(words.values)
    rows = dense(tf.gather(np.random.RandomState(0).rand(5, 300).astype(np.float32), ids))
    scores = tf.unsorted_segment_sum(rows, words.indices[:, 0], tf.size(sentences))
    outputs = {**labels(scores), "echo": tf.read_file(str(folder / "greeting.txt")) + sentences}
    calls = [["the quick brown fox", "", "füchse"], ["fox"], ["", ""]]
    return {"sentences": sentences}, outputs, [{"sentences": x} for x in calls]


def example(**features):
    made = tf.train.Example()
    for key, values in features.items():
        kind = {bytes: "bytes_list", int: "int64_list", float: "float_list"}[type(values[0])]
        getattr(made.features.feature[key], kind).value.extend(values)
    return made.SerializeToString()


def columns(folder):
    column = tf.feature_column
    colour = column.categorical_column_with_vocabulary_list("colour", ["red", "green"])
    crossed = column.crossed_column([colour, "size"], 11)
    chosen = [
        column.numeric_column("age"),
        column.embedding_column(crossed, 4),
        column.indicator_column(colour),
    ]
    records = tf.placeholder(tf.string, name="records")
    features = tf.parse_example(records, column.make_parse_example_spec(chosen))
    calls = [
        [example(age=[3.0], colour=[b"red", b"green"], size=[b"s"]), example(age=[1.0])],
        [example(age=[2.0])],
    ]
    outputs = {"scores": dense(column.input_layer(features, chosen))}
    return {"records": records}, outputs, [{"records": x} for x in calls]


def sequence(folder):
    record = tf.placeholder(tf.string, [], "record")
    context, lists = tf.parse_single_sequence_example(
        record,
        {"scale": tf.FixedLenFeature([], tf.float32, 2.0), "tags": tf.VarLenFeature(tf.string)},
        {"steps": tf.FixedLenSequenceFeature([2], tf.float32, allow_missing=True)},
    )
    made = tf.train.SequenceExample()
    for step in range(3):
        made.feature_lists.feature_list["steps"].feature.add().float_list.value.extend([step, 1])
    outputs = {"scores": dense(lists["steps"]) * context["scale"]}
    return {"record": record}, outputs, [{"record": made.SerializeToString()}, {"record": b""}]


def suppression_then_names(folder):
    x = tf.placeholder(tf.float32, [None, 3], "x")
    boxes = tf.sigmoid(dense(x, 4))
    chosen = tf.image.non_max_suppression(boxes, x[:, 0], 3, 0.1, 0.3)
    outputs = {"boxes": tf.gather(boxes, chosen), "names": tf.as_string(chosen)}
    return {"x": x}, outputs, [{"x": np.random.RandomState(n).rand(n, 3).astype(np.float32)} for n in (1, 9)]


def masked(folder):
    """One program, with an output that is cut to size and a check."""
    ids = tf.placeholder(tf.int32, [None], "ids")
    rows = tf.gather(tf.Variable(np.float32([[1, 2], [-3, 4], [5, 6]])), ids)
    calls = [{"ids": np.int32(x)} for x in ([0, 1, 2, 1], [1])]
    return {"ids": ids}, {"rows": tf.cumsum(tf.boolean_mask(rows, rows[:, 0] > 0))}, calls


def inverse(folder):
    x, scale = tf.placeholder(tf.float32, [1, 2, 2], "x"), tf.placeholder_with_default(2.0, [])
    given = np.float32([[[2, 1], [0, 3]]])
    return {"x": x}, {"y": tf.matrix_inverse(x + scale * tf.eye(2)), "q": tf.svd(x)[0]}, [{"x": given}]


IN_STEPS = [any_image, one_image_of_any_size, text, columns, sequence, suppression_then_names]


def export(build, folder):
    """Writes folder/export, and gives each call's inputs with the session's outputs."""
    with tf.Graph().as_default(), tf.Session() as session:
        inputs, outputs, calls = build(folder)
        session.run([tf.global_variables_initializer(), tf.tables_initializer()])
        tf.export(session, inputs, outputs, folder / "export")
        return [(call, session.run(outputs, {inputs[name]: x for name, x in call.items()})) for call in calls]
