"""What graphkit's Saver promises beyond TensorFlow's."""

import os

import numpy as np
import pytest

import graphkit as tf
from graphkit.formats import checkpoint_format
from graphkit.graphdef import writing


@pytest.fixture
def sess():
    with tf.Session() as session:
        yield session


def saved(sess, path, **options):
    sess.run(tf.global_variables_initializer())
    return tf.train.Saver(**options).save(sess, path)


def test_a_failed_restore_changes_nothing_and_lists_every_problem(sess, tmp_path):
    stored = {name: tf.Variable([1.0], name=name) for name in ("good", "dense/kernel", "wide", "whole")}
    path = saved(sess, tmp_path / "model")
    wanted = {"dense_1/kernel": [0.0], "wide": [0.0, 0.0], "whole": [0]}
    saver = tf.train.Saver({"good": stored["good"]} | {name: tf.Variable(x) for name, x in wanted.items()})
    stored["good"].load([5.0])
    with pytest.raises(tf.errors.NotFoundError) as caught:
        saver.restore(sess, path)
    for words in (
        "dense_1/kernel not found",
        "nearest: dense/kernel",
        "wide has shape [2]",
        "whole is int32",
    ):
        assert words in caught.value.message
    assert sess.run(stored["good"]) == 5


@pytest.mark.parametrize("format, file", [("orbax", "model/b/0"), ("both", "model.data-00000-of-00001")])
def test_a_flipped_byte_changes_nothing(sess, tmp_path, monkeypatch, format, file):
    monkeypatch.setattr(checkpoint_format, "current", format)
    a, _ = tf.Variable(1.0, name="a"), tf.Variable(np.ones(4), name="b")
    path = saved(sess, tmp_path / "model")
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-1] + b"!")
    a.load(2.0)
    with pytest.raises(tf.errors.DataLossError, match="'b'"):
        tf.train.Saver().restore(sess, path)
    assert sess.run(a) == 2


def test_a_moved_folder_with_an_odd_name_restores(sess, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    w, empty = tf.Variable(3.0), tf.Variable(np.zeros((0, 2)))
    saved(sess, "run [1]/modèle")
    os.rename("run [1]", "else where")
    with tf.Session() as fresh:
        tf.train.Saver().restore(fresh, tf.train.latest_checkpoint("else where"))
        assert (fresh.run(w), fresh.run(empty).shape) == (3, (0, 2))


def test_a_monitored_session_saves_and_restores(tmp_path):
    w, saver = tf.Variable(1.0), tf.train.Saver()
    double = w.assign(w * 2)
    with tf.train.MonitoredSession() as monitored:
        path = saver.save(monitored, tmp_path / "model")
        monitored.run(double)
        saver.restore(monitored, path)
        assert monitored.run(w) == 1
    with pytest.raises(TypeError, match="must be a Session"):
        saver.save("session", path)


def test_the_meta_graph_is_built_again_only_after_a_change(sess, tmp_path, monkeypatch):
    calls, export = [], writing.to_graph_def
    monkeypatch.setattr(writing, "to_graph_def", lambda *args: calls.append(1) or export(*args))
    w, saver = tf.Variable(1.0), tf.train.Saver()
    sess.run(w.initializer)
    for change in (None, None, lambda: w + 1, lambda: tf.add_to_collection("late", w)):
        change and change()
        path = saver.save(sess, tmp_path / "model")
    assert len(calls) == 3
    with tf.Graph().as_default():
        tf.train.import_meta_graph(path + ".meta")
        assert tf.get_collection("late")[0].name == w.name


def test_an_update_inside_a_branch_survives_a_meta_graph(sess, tmp_path):
    count, taken = tf.Variable(0, name="count"), tf.placeholder(tf.bool, [], "taken")

    def branch():
        tf.add_to_collection("updates", count.assign_add(1))
        return tf.constant(0)

    tf.cond(taken, branch, lambda: tf.constant(1))
    tf.group(tf.get_collection("updates"), name="step")
    tf.while_loop(
        lambda i: i < 3, lambda i: tf.tuple([i + 1], control_inputs=[count.assign_add(10)]), [0], name="loop"
    )
    path = saved(sess, tmp_path / "model")
    with tf.Graph().as_default(), tf.Session() as other:
        tf.train.import_meta_graph(path + ".meta").restore(other, path)
        for value in (True, False, True):
            other.run("step", {"taken:0": value})
        other.run("loop/Exit:0")
        assert other.run("count:0") == 32


def test_an_asset_cannot_point_outside_its_saved_model(sess, tmp_path):
    (tmp_path / "words").write_text("a")
    asset = tf.constant(str(tmp_path / "words"))
    builder = tf.saved_model.Builder(tmp_path / "export")
    builder.add_meta_graph_and_variables(sess, ["serve"], assets_collection=[asset], main_op=tf.no_op())
    file = tmp_path / os.fsdecode(builder.save())
    file.write_bytes(file.read_bytes().replace(b"\x12\x05words", b"\x12\x05../ab"))
    with pytest.raises(ValueError, match="outside"):
        tf.saved_model.load(tf.Session(graph=tf.Graph()), ["serve"], tmp_path / "export")


def test_a_ragged_tensor_is_found_from_its_tensor_info():
    info = tf.saved_model.build_tensor_info(tf.ragged.constant([[[1], []], [[2, 3]]]))
    with tf.Session() as sess:
        assert sess.run(tf.saved_model.get_tensor_from_tensor_info(info)).to_list() == [[[1], []], [[2, 3]]]


@pytest.mark.parametrize("use_resource", [False, True])
def test_variables_are_listed_as_tensors_unless_asked_otherwise(sess, tmp_path, use_resource):
    listed = tf.python.training.saving.saveable_object_util.op_list_to_dict
    v = tf.Variable(3.0, name="v", use_resource=use_resource)
    assert listed([v], convert_variable_to_tensor=False)["v"] is v
    assert isinstance(listed([v])["v"], tf.Tensor)
    assert tf.train.load_variable(saved(sess, tmp_path / "model", var_list=listed([v])), "v") == 3
