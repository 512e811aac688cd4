"""What `export` writes as ONNX, and what it refuses."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.backends.onnx.registry import conversions
from graphkit.interop import onnx_file


@pytest.fixture
def x():
    return tf.placeholder(tf.float32, [None, 40])


def test_all_unsupported_ops_are_listed_at_once(x, exported, tmp_path):
    text = tf.as_string(tf.py_func(np.negative, [x], tf.float32))
    inverses = tf.map_fn(lambda row: tf.cholesky(tf.diag(row)) + tf.cholesky(tf.diag(row + 1)), x)
    with pytest.raises(tf.UnsupportedError) as raised:
        exported([x], [tf.strings.length(text), inverses, tf.matrix_inverse(inverses)])
    for part in [
        "PyFunc",
        "AsString (of anything",
        "StringLength",
        "Cholesky",
        "and 1 more",
        "MatrixInverse",
        __file__,
    ]:
        assert part in str(raised.value)
    assert list(tmp_path.iterdir()) == []


def test_a_table_and_a_parser_are_listed(exported):
    examples = tf.placeholder(tf.string, [None])
    words = tf.parse_example(examples, {"word": tf.FixedLenFeature([], tf.string)})["word"]
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    with pytest.raises(tf.UnsupportedError, match="(?s)ParseExample.*LookupTableFind"):
        exported(
            [examples],
            tf.cond(tf.size(words) > 1, lambda: table.lookup(words), lambda: table.lookup(words[:1])),
        )


def test_the_gradient_of_a_loop_is_listed(x, exported):
    with pytest.raises(tf.UnsupportedError, match="its gradient is needed"):
        exported([x], tf.gradients(tf.scan(lambda a, b: a * b, x), x))


def test_an_update_is_refused(x, exported):
    with pytest.raises(tf.UnsupportedError, match="changes a variable"):
        exported([x], x + tf.Variable(0.0).assign_add(1.0))


def test_a_complex_output_is_refused(x, exported):
    with pytest.raises(tf.UnsupportedError, match="'y0' as complex64"):
        exported([x], tf.signal.rfft(x))


def test_a_wrong_export_leaves_the_earlier_file(x, exported, tmp_path, monkeypatch):
    exported([x], tf.sin(x))
    before = (tmp_path / "m.onnx").read_bytes()
    monkeypatch.setitem(conversions(), ("Cos", False), lambda g, x: g.Sin(x))
    with pytest.raises(tf.errors.InternalError, match="Nothing was written"):
        exported([x], tf.cos(x))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_another_kind_of_file_is_not_replaced(x, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with tf.Session() as session, pytest.raises(tf.errors.AlreadyExistsError):
        tf.export(session, {"x": x}, {"y": -x}, notes, format="onnx")
    assert notes.read_text() == "mine"


def test_large_weights_go_to_a_file_beside_it(x, exported, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_file, "MOST_INLINE_BYTES", 1000)
    weights = tf.Variable(np.random.randn(50, 40).astype("f"))
    model = exported([x], tf.map_fn(lambda row: tf.matmul(row[None], weights, transpose_b=True), x))
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes.keys() == {"m.onnx", "m.onnx.data"} and sizes["m.onnx.data"] == 50 * 40 * 4
    model.agrees(np.random.randn(5, 40))


def test_outputs_may_repeat_be_inputs_or_be_constant(x, exported):
    y = tf.squeeze(x[:, :1])
    model = exported([x], [x, y, y, tf.constant([1, 2]), tf.as_string(tf.argmax(x, 1))])
    assert model.shapes == [["batch", 40], [None], [None], [2], ["batch"]]
    assert model(np.eye(40)[[7, 12]])[-1].tolist() == ["7", "12"]


def test_labels_are_looked_up_in_a_constant(x, exported):
    labels = tf.constant([["één", "one"], ["twee", "two"]])
    model = exported(
        [x], [tf.gather(labels, tf.argmax(x[:, :2], 1)), tf.tile(labels[:1], [tf.shape(x)[0], 1])]
    )
    assert [y.tolist() for y in model(np.eye(40)[[1]])] == [[["twee", "two"]], [["één", "one"]]]


def test_switches_and_assertions_leave_nothing(x, exported):
    is_training = tf.placeholder(tf.bool, [])
    with tf.control_dependencies([tf.assert_non_negative(x)]):
        y = tf.layers.dropout(tf.nn.relu(x), training=is_training)
    assert exported([x], y, fixed={is_training: False}).kinds == ["Relu", "Identity"]


def test_a_given_shape_settles_an_unknown_rank(exported):
    x = tf.placeholder(tf.float32)
    y = tf.cond(tf.rank(x) > 2, lambda: tf.transpose(x)[0], lambda: tf.cholesky(x))
    model = exported([x], tf.reduce_sum(y, -1), shapes={"x0": ["time", "batch", 3]})
    assert model.shapes == [["batch"]]
    model.agrees(np.random.randn(5, 4, 3))


def test_a_shape_that_the_graph_cannot_take_names_the_node(exported):
    x = tf.placeholder(tf.float32)
    with pytest.raises(tf.errors.InvalidArgumentError, match="(?s)input shapes.*node dense"):
        exported([x], tf.matmul(x, tf.ones([3, 2]), name="dense"), shapes={"x0": ["batch", 4]})


def test_a_loss_of_precision_is_told(exported):
    x = tf.placeholder(tf.float64, [None])
    with pytest.warns(UserWarning, match="Atan.*float32"):
        exported([x], tf.atan(x))
