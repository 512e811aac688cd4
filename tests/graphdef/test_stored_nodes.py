"""An imported node shows the type, name, inputs and attributes of its file, and is written back so."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import exchange
import numpy as np
import pytest

import graphkit as tf
from graphkit.compiler.from_graph import from_graph

EACH = pytest.mark.parametrize("name", exchange.PROGRAMS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written_by_tf")
    with tarfile.open(Path(__file__).with_name("written_by_tf.tar.xz")) as tar:
        tar.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def meta_graph(folder):
    def read(name):
        (path,) = (folder / name).glob("*.meta")
        return tf.MetaGraphDef.FromString(path.read_bytes())

    return read


def wiring(nodes):
    return [(node.name, node.op, [name.removesuffix(":0") for name in node.input]) for node in nodes]


@EACH
def test_the_graph_lists_the_nodes_of_the_file_and_no_others(meta_graph, name):
    stored = meta_graph(name).graph_def
    tf.import_graph_def(stored, name="")
    graph = tf.get_default_graph()
    inputs = lambda op: (
        [x.name.removesuffix(":0") for x in op.inputs] + [f"^{c.name}" for c in op.control_inputs]
    )
    assert [(op.name, op.type, inputs(op)) for op in graph.get_operations()] == wiring(stored.node)
    assert graph.version == len(stored.node)
    for op in graph.get_operations():
        for tensor in op.inputs:
            assert op in tensor.consumers()
            assert all(tensor in other.inputs for other in tensor.consumers())


@EACH
def test_an_import_is_written_as_it_came(meta_graph, name):
    stored = meta_graph(name).graph_def
    tf.import_graph_def(stored, name="")
    written = tf.get_default_graph().as_graph_def()
    assert wiring(written.node) == wiring(stored.node)
    assert list(written.library.function) == list(stored.library.function)
    for new, old in zip(written.node, stored.node):
        for key in old.attr.keys() - {"_output_shapes", "value"}:
            assert new.attr[key] == old.attr[key], (old.name, key)


@pytest.mark.parametrize("name", ["resources", "branches", "nested_loops", "growing", "composed"])
@pytest.mark.parametrize("is_extended", [False, True])
def test_an_import_that_is_exported_again_trains_alike(meta_graph, name, is_extended):
    tf.train.import_meta_graph(meta_graph(name))
    if is_extended:
        # These use hidden tensors, and take handles as variables.
        y = tf.get_default_graph().get_tensor_by_name("y:0")
        slopes = [g for g in tf.gradients(y, tf.trainable_variables()) if g is not None]
        tf.identity(tf.global_norm(slopes), "slope")
        tf.train.Saver()
    described, results = tf.train.export_meta_graph(), []
    for _ in range(2):
        with tf.Session() as sess:
            sess.run(tf.variables_initializer(tf.global_variables()))
            results.append([exchange.train_and_predict(sess)])
            if is_extended:
                results[-1].append(sess.run("slope:0", {"x:0": exchange.X}))
        tf.reset_default_graph()
        tf.train.import_meta_graph(described)
    for first, second in zip(*results):
        np.testing.assert_allclose(first, second, rtol=1e-5, atol=1e-6)


def test_an_imported_update_is_still_one_unit(meta_graph):
    tf.train.import_meta_graph(meta_graph("convolutions"))
    update = next(op for op in tf.get_default_graph().get_operations() if op.type == "ApplyAdam")
    nodes = from_graph(
        [update.inputs[-1], *tf.contrib.framework.get_placeholders(update.graph)], [], [update]
    ).nodes
    units = [node.unit for node in nodes if node.op.writes and node.origin.name.startswith(update.name)]
    assert [unit.kind for unit in units] == ["update"] * 3
    assert len(set(units)) == 1


def test_two_imports_of_one_graph_stay_apart_when_written(meta_graph):
    for scope in ("first", "second"):
        for name in ("resources", "nested_loops"):
            tf.import_graph_def(meta_graph(name).graph_def, name=f"{scope}/{name}")
    nodes = tf.get_default_graph().as_graph_def().node
    for kind, key in (("VarHandleOp", "shared_name"), ("Enter", "frame_name")):
        first, second = (
            {node.attr[key].s for node in nodes if node.op == kind and node.name.startswith(scope)}
            for scope in ("first", "second")
        )
        assert first and len(first) == len(second) and first.isdisjoint(second)


def test_changing_the_graph_def_later_changes_no_node(meta_graph):
    stored = meta_graph("convolutions").graph_def
    tf.import_graph_def(stored, name="")
    before = tf.get_default_graph().as_graph_def()
    for node in stored.node:
        node.Clear()
    assert tf.get_default_graph().as_graph_def() == before


@pytest.mark.reference
def test_tensorflow_trains_what_we_imported_and_exported(folder, tmp_path, tf1_python):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for name in exchange.PROGRAMS:
        path = str(tmp_path / name / "model.meta")
        with tf.Graph().as_default():
            tf.train.import_meta_graph(path).export_meta_graph(path)
    subprocess.run([tf1_python, exchange.__file__, "resume", tmp_path, *exchange.PROGRAMS], check=True)
