"""Programs that use the file, flag and data set APIs. They run on graphkit and on TensorFlow 1.15.

Each takes the `tf` module, starts in an empty folder and returns plain data. TensorFlow's answers are in
file_answers.json, which scripts/record_file_answers.py writes.
"""

import functools
import gzip
import importlib
import json
import logging
import os
import pickle
import random
import zlib

import numpy as np
from PIL import Image

PROBES = {}


def probe(function):
    PROBES[function.__name__] = function
    return function


def plain(value):
    """`value` as JSON data. A large array is its type, its shape and a few weighted sums."""
    if isinstance(value, np.ndarray):
        if value.size <= 24 or value.dtype.kind not in "iuf":
            return [value.dtype.name, plain(value.tolist())]
        weights = np.random.RandomState(0).rand(3, value.size)
        return [value.dtype.name, list(value.shape), weights.dot(value.ravel()).tolist()]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return repr(value)
    return value.item() if isinstance(value, np.generic) else value


def outcome(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except Exception as error:
        return type(error).__name__


def internal(tf, path):
    return importlib.import_module(tf.__name__ + "." + path)


def put(path, data=b""):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)


def noise(*shape):
    return np.random.RandomState(sum(shape)).randint(0, 256, shape).astype(np.uint8)


def idx_bytes(array):
    return np.array((0x800 + array.ndim,) + array.shape, ">u4").tobytes() + array.tobytes()


def put_idx_set(folder, size=2):
    for part, count in (("train", 7), ("t10k", 3)):
        for kind, array in (("images-idx3", noise(count, size, size)), ("labels-idx1", noise(count) % 10)):
            put("%s/%s-%s-ubyte.gz" % (folder, part, kind), gzip.compress(idx_bytes(array)))


def cifar_bytes(count, *label_keys):
    batch = {key.encode(): (noise(count) % (9 + len(key))).tolist() for key in label_keys}
    batch[b"data"] = noise(count, 3072)
    return pickle.dumps(batch, 2)


@probe
def gfile_reading(tf):
    put("a", "\ufeffone\r\ntw\ro é\n\nlast".encode())
    answers = []
    for mode in ("r", "rb"):
        with tf.gfile.GFile("a", mode) as file:
            answers += [
                file.readline(),
                file.tell(),
                file.read(2),
                file.readlines(),
                file.size(),
                file.read(),
            ]
            file.seek(-4, 2)
            answers += [next(file), file.seek(0), file.read(), file.name, file.mode]
            answers += [outcome(file.write, "x"), outcome(file.seek, 0, 3), outcome(file.seek, -1)]
    put("latin", b"\xe9")
    opened = [tf.gfile.Open(name) for name in ("absent", ".", "latin")]
    return answers + [outcome(file.read) for file in opened] + [outcome(tf.gfile.GFile, "a", "rt")]


@probe
def gfile_writing(tf):
    answers = []
    for mode in ("w", "a", "ab", "a+", "r+", "wb", "w+"):
        with tf.gfile.FastGFile("a", mode) as file:
            file.write("é")
            file.write(b"1")
            file.flush()
            answers += [file.tell(), outcome(file.read), outcome(file.write, 1)]
        answers.append(tf.gfile.GFile("a").read())
    tf.gfile.GFile("untouched", "w").close()
    with tf.gfile.GFile("array", "wb") as file:
        np.save(file, noise(3))
    with tf.gfile.GFile("array", "rb") as file:
        answers.append(np.load(file))
    return answers + [os.path.exists("untouched"), outcome(tf.gfile.GFile("no/a", "w").write, "x")]


@probe
def gfile_folders(tf):
    for name in ("d/a.txt", "d/.b.txt", "d/e/c.txt", "d/x[1].txt", "top.txt"):
        put(name, name.encode())
    g = tf.gfile
    patterns = r"*.txt top.txt ./t* d/* d/*/*.txt */e d/?.txt d/[!a]* d/[^a]* d/x\[1\].txt d/**/* no/* d"
    answers = {pattern: outcome(lambda p: sorted(g.Glob(p)), pattern) for pattern in patterns.split()}
    answers["walk"] = [[(top, a, sorted(b)) for top, a, b in g.Walk("d", order)] for order in (True, False)]
    answers["stat"] = [g.Stat("top.txt").length, g.Stat("d").is_directory, sorted(g.ListDirectory("d"))]
    steps = (
        "Exists no, Exists d, Exists top.txt/x, IsDirectory top.txt, IsDirectory no, ListDirectory no, "
        "ListDirectory top.txt, Stat no, MkDir d, MkDir no/x, MakeDirs m/n, MakeDirs m/n, "
        "MakeDirs top.txt/x, Remove no, Remove d, DeleteRecursively no, Copy top.txt d/a.txt, Copy no x, "
        "Copy top.txt no/x, Copy top.txt c, Rename c top.txt, Rename no x, Rename c m/c, Rename m k, "
        "DeleteRecursively k, Remove top.txt"
    )
    for step in steps.split(", "):
        name, *arguments = step.split()
        answers[step] = outcome(getattr(g, name), *arguments)
    return answers, os.listdir("."), list(g.Walk("no")), tf.io.gfile.glob(["d/a*", "d/e/*"])


@probe
def records(tf):
    answers = []
    kinds = tf.python_io.TFRecordCompressionType
    for options in (None, "GZIP", kinds.ZLIB, tf.io.TFRecordOptions("ZLIB", compression_level=0)):
        with tf.python_io.TFRecordWriter("r", options) as writer:
            for record in (b"one", b"", b"\xff"):
                writer.write(record)
        data = open("r", "rb").read()
        answers += [zlib.decompress(data, 47) if options else data, data[:2], outcome(writer.write, b"x")]
        answers += [outcome(list, tf.python_io.tf_record_iterator("r", each)) for each in (options, None)]
    refused = [outcome(tf.io.TFRecordWriter, "no/r"), outcome(tf.io.TFRecordOptions, "gzip")]
    return answers + refused + [outcome(list, tf.io.tf_record_iterator("absent"))]


@probe
def messages(tf):
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[1, -2]))
    config = tf.ConfigProto(allow_soft_placement=True, gpu_options=tf.GPUOptions(allow_growth=True))
    made = [
        tf.train.Example(features=tf.train.Features(feature={"a": feature})),
        tf.train.SequenceExample(
            feature_lists={"feature_list": {"a": tf.train.FeatureList(feature=[feature])}}
        ),
        tf.GraphDef(node=[tf.NodeDef(name="a", attr={"T": tf.AttrValue(type=1)})]),
        tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE),
        tf.train.SaverDef(version=tf.train.SaverDef.V2),
        config,
    ]
    same = internal(tf, "core.framework.graph_pb2").GraphDef is tf.GraphDef
    return [each.SerializeToString() for each in made], same, internal(tf, "core.framework.types_pb2").DT_HALF


@probe
def summaries(tf):
    summary = tf.Summary(value=[tf.Summary.Value(tag="a", simple_value=0.5, metadata={"display_name": "A"})])
    with tf.summary.FileWriter("logs/run", filename_suffix=".x") as writer:
        writer.add_summary(summary.SerializeToString(), np.int64(3))
        writer.add_summary(summary, 4.0)
        writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START))
        writer.add_graph(tf.GraphDef(node=[tf.NodeDef(name="n")]))
        writer.add_run_metadata(tf.RunMetadata(), "step")
        refused = [outcome(writer.add_run_metadata, tf.RunMetadata(), "step"), outcome(writer.add_graph, 1)]
    (path,) = tf.gfile.Glob("logs/run/events.out.tfevents.*.x")
    events = list(tf.train.summary_iterator(path))
    for event in events:
        event.ClearField("wall_time")
    return [event.SerializeToString() for event in events], refused, writer.get_logdir()


@probe
def logging_and_compat(tf):
    tf = tf.compat.v1
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append([record.levelname, record.getMessage(), record.funcName])
    tf.get_logger().addHandler(handler)
    level = tf.get_logger().level
    tf.logging.set_verbosity(tf.logging.INFO)
    tf.logging.debug("hidden")
    tf.logging.warn("%d%%", 5)
    tf.logging.fatal("goes on")
    for step in range(5):
        tf.logging.log_every_n(tf.logging.INFO, "every %d", 2, step)
    tf.logging.set_verbosity(level)
    tf.get_logger().removeHandler(handler)
    c = tf.compat
    converted = [
        outcome(f, x) for f in (c.as_bytes, c.as_str, c.as_str_any) for x in ("é", b"a", 1, bytearray(1))
    ]
    here = os.path.basename(tf.resource_loader.get_data_files_path())
    return lines, converted, here, [c.forward_compatible(2019, 8, day) for day in (20, 21)]


@probe
def python_util(tf):
    utils, inspect, deprecation = (
        internal(tf, "python.util." + name) for name in ("function_utils", "tf_inspect", "deprecation")
    )

    def f(a, b=1, *rest, c=2, **more):
        return a + b

    class Thing:
        def __call__(self, x, y):
            pass

        @deprecation.deprecated_args(None, "Use z.", "old")
        def method(self, z, old=None):
            return z

    wrapped = deprecation.deprecated("2018-01-01", "Stop.")(f)
    managed = internal(tf, "python.util.tf_contextlib").contextmanager(f)
    subjects = [
        f,
        wrapped,
        managed,
        functools.partial(f, 1),
        functools.partial(f, b=3),
        Thing(),
        Thing().method,
    ]
    return (
        [[utils.fn_args(each), utils.has_kwargs(each), inspect.getargspec(each)] for each in subjects],
        [
            utils.get_func_name(f),
            wrapped.__name__,
            wrapped(1),
            Thing().method(4, old=1),
            inspect.isfunction(wrapped),
        ],
        [inspect.getcallargs(wrapped, 5, c=7), inspect.getfullargspec(wrapped)],
        internal(tf, "python.util.tf_decorator").unwrap(wrapped)[1] is f,
        internal(tf, "python.util.tf_export").tf_export("x")(lambda: 3)(),
        [outcome(deprecation.deprecated_argument_lookup, "new", new, "old", 2) for new in (None, 1)],
        outcome(deprecation.deprecated, "soon", "Stop."),
    )


@probe
def mnist_tutorial(tf):
    put_idx_set("m")
    read = internal(tf, "examples.tutorials.mnist.input_data").read_data_sets
    answers = []
    for graph_seed, options in [
        (None, {"seed": 1}),
        (5, {"one_hot": True}),
        (0, {"seed": 0, "dtype": tf.uint8}),
    ]:
        with tf.Graph().as_default() as graph:
            graph.seed = graph_seed
            data = read("m", validation_size=2, reshape=graph_seed != 0, **options)
        answers += [[data.train.next_batch(size) for size in (2, 3, 2, 4, 9, 1)], data.train.epochs_completed]
        answers += [data.validation.images, data.test.labels, data.test.num_examples]
    fake = read("none", fake_data=True, one_hot=True).test.next_batch(1, fake_data=True)
    return answers, np.array(fake[0]), fake[1], outcome(read, "m", validation_size=8)


@probe
def learn_csv(tf):
    base = internal(tf, "contrib.learn.python.learn.datasets.base")
    put("h.csv", b"2,2,a,b\r\n1.5,2,0\r\n3,-4e1,1\r\n")
    put("n.csv", b"1,2.5,3\n4,5,6")
    with_header = base.load_csv_with_header("h.csv", np.int64, np.float32)
    return with_header, base.load_csv_without_header("n.csv", np.int32, np.float64, 0)


@probe
def keras_datasets(tf):
    """The cache is `./datasets`."""
    put_idx_set("datasets/fashion-mnist", 28)
    for name in ("train", "test"):
        put("datasets/cifar-100-python/" + name, cifar_bytes(len(name), "fine_labels", "coarse_labels"))
    texts = np.array([noise(length).tolist() for length in (3, 5, 2, 7, 4, 6)], object)
    labels = np.arange(6)
    np.savez(
        "datasets/mnist.npz", x_train=noise(3, 4, 4), y_train=noise(3), x_test=noise(2, 4, 4), y_test=noise(2)
    )
    np.savez_compressed("datasets/boston_housing.npz", x=np.asfortranarray(noise(6, 3) / 2), y=labels / 4)
    np.savez("datasets/imdb.npz", x_train=texts[:3], y_train=labels[:3], x_test=texts[3:], y_test=labels[3:])
    np.savez("datasets/reuters.npz", x=texts, y=labels)
    sets = tf.keras.datasets
    return [
        [each.load_data() for each in (sets.mnist, sets.fashion_mnist, sets.boston_housing, sets.imdb)],
        [sets.cifar100.load_data(mode) for mode in ("fine", "coarse")],
        sets.imdb.load_data(num_words=150, skip_top=40, maxlen=7, seed=1),
        sets.reuters.load_data(num_words=200, oov_char=None, start_char=None, test_split=0.4),
    ]


@probe
def keras_text(tf):
    text = tf.keras.preprocessing.text
    corpus = ["The cat, the hat.", "A cat\tsat!", "", ["Été", "cat"]]
    answers = [text.hashing_trick(corpus[0], 9, "md5"), text.text_to_word_sequence("a-B c", "-", False, " ")]
    for options in (
        {},
        {"num_words": 4, "oov_token": "?"},
        {"char_level": True, "num_words": 5, "lower": False},
    ):
        tokenizer = text.Tokenizer(**options)
        tokenizer.fit_on_texts(corpus)
        answers += [tokenizer.word_index, tokenizer.texts_to_sequences(corpus + ["dog hat"])]
        answers += [tokenizer.texts_to_matrix(corpus, mode) for mode in ("binary", "count", "freq", "tfidf")]
        config = json.loads(tokenizer.to_json())["config"]
        answers += [tokenizer.sequences_to_texts([[0, 2, 3, 5, 99]]), sorted(config), config["word_counts"]]
    return answers


@probe
def keras_sequence(tf):
    sequence = tf.keras.preprocessing.sequence
    rows, sides = [[1, 2, 3], [], [4]], ("pre", "post")
    answers = [sequence.pad_sequences(rows, 2, "int64", a, b, -1) for a in sides for b in sides]
    answers += [sequence.pad_sequences([[[1, 2]], []]), sequence.make_sampling_table(5, 0.2)]
    answers += [
        sequence.pad_sequences([["a"], []], dtype=object, value="_"),
        outcome(sequence.pad_sequences, [1]),
    ]
    random.seed(0)
    answers.append(sequence.skipgrams([1, 0, 2, 3], 9, 2, 0.5, True, True, [0, 0.9, 0.9, 0.1], 4))
    series = sequence.TimeseriesGenerator(
        np.arange(20), -np.arange(20), 4, 2, 3, 1, reverse=True, batch_size=2
    )
    return answers, list(series), series.get_config()


AUGMENTATIONS = [
    {
        "rotation_range": 30,
        "shear_range": 9,
        "zoom_range": 0.2,
        "horizontal_flip": True,
        "vertical_flip": True,
    },
    {"width_shift_range": 0.3, "height_shift_range": 2, "fill_mode": "constant", "cval": 7, "rescale": 0.5},
    {"width_shift_range": [1, 2], "height_shift_range": 1.5, "channel_shift_range": 20},
    {
        "brightness_range": (0.5, 1.5),
        "samplewise_std_normalization": True,
        "rescale": 0.1,
        "samplewise_center": True,
    },
    {"featurewise_std_normalization": True, "featurewise_center": True, "rescale": 0.1},
    {"zca_whitening": True, "featurewise_center": True, "zca_epsilon": 1.0, "rescale": 0.01},
    {
        "rotation_range": 20,
        "horizontal_flip": True,
        "data_format": "channels_first",
        "featurewise_center": True,
    },
]


@probe
def keras_augmentation(tf):
    image = tf.keras.preprocessing.image
    x, answers = noise(5, 3, 4, 3), []
    for options in AUGMENTATIONS:
        generator = image.ImageDataGenerator(**options)
        generator.fit(x, augment=True, seed=2)
        flow = generator.flow((x, np.arange(5)), np.arange(5), 2, sample_weight=np.ones(5), seed=3)
        batches = [next(flow) for _ in range(4)] + [flow[2]]
        answers.append([[[images + 9, extra], y, weights] for (images, extra), y, weights in batches])
    np.random.seed(0)
    one = x[0].astype(np.float32)
    changes = [(image.random_rotation, 40), (image.random_shear, 20), (image.random_zoom, (0.5, 2))]
    answers += [change(one, amount) for change, amount in changes] + [
        image.random_shift(one, 0.3, 0.2, 0, 1, 2)
    ]
    return answers + [image.random_channel_shift(one, 50), image.random_brightness(one, (0.2, 0.9))]


@probe
def keras_image_files(tf):
    import pandas

    image = tf.keras.preprocessing.image
    names = ["cat/a.png", "cat/B.PNG", "cat/more/c.bmp", "dog/d.png", "dog/e.png"]
    for name, shape in zip(names, [(5, 6, 3), (4, 4), (7, 3, 3), (4, 6, 4), (6, 6, 2)]):
        put("pets/" + name)
        Image.fromarray(noise(*shape)).save("pets/" + name)
    put("pets/dog/notes.txt")
    generator, answers = image.ImageDataGenerator(rescale=0.5, validation_split=0.5), []
    for options in (
        {},
        {"class_mode": "binary", "color_mode": "grayscale", "subset": "validation"},
        {"class_mode": "input", "color_mode": "rgba", "subset": "training"},
        {"class_mode": "sparse", "classes": ["dog", "cat"], "interpolation": "box"},
    ):
        flow = generator.flow_from_directory("pets", (4, 5), batch_size=3, seed=1, **options)
        answers += [flow.filenames, flow.classes, flow.class_indices, len(flow), next(flow), next(flow)]
    table = pandas.DataFrame({"filename": names, "class": list("yxyzx"), "n": range(5)})
    table["tags"] = [["a"], ["a", "b"], ["c"], ["b"], ["c", "a"]]
    for options in (
        {"weight_col": "n", "subset": "training"},
        {"y_col": "tags", "classes": ["b", "a"]},
        {"y_col": "n", "class_mode": "raw"},
        {"y_col": ["n", "n"], "class_mode": "multi_output"},
    ):
        flow = generator.flow_from_dataframe(table, "pets", target_size=(3, 3), seed=1, **options)
        answers += [flow.filenames, flow.labels, next(flow)]
    image.save_img("saved.png", noise(3, 2, 2) / 7, "channels_first")
    grey = image.array_to_img(noise(2, 2, 1), scale=False)
    return (
        answers,
        image.img_to_array(image.load_img("saved.png")),
        image.img_to_array(grey, "channels_first"),
    )
