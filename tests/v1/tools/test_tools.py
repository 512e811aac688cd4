"""What no answer of TensorFlow shows: commands, refusals, and rewrites that it gets wrong."""

import gc
import json
import runpy
import sys
import threading

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.contrib import graph_editor
from tensorflow.python.client import timeline
from tensorflow.python.tools import optimize_for_inference_lib
from tensorflow.tools.graph_transforms import TransformGraph

import graphkit

IMAGE = np.random.RandomState(0).rand(1, 6, 6, 1).astype(np.float32)


def value(graph_def, x):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run("y:0", {"x:0": x})


def command(monkeypatch, tool, *flags):
    monkeypatch.setattr(sys, "argv", [tool, *map(str, flags)])
    runpy.run_module(f"tensorflow.python.tools.{tool}", run_name="__main__")


@pytest.mark.slow
def test_commands_freeze_strip_and_optimize(tmp_path, monkeypatch):
    inner = tf.identity(tf.placeholder(tf.float32, [2], "source") + 1, "x")
    tf.multiply(tf.identity(inner), tf.Variable(3.0), name="y")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        prefix = tf.train.Saver().save(session, str(tmp_path / "model"))
    frozen, cut, lean = (tmp_path / name for name in ("frozen.pb", "cut.pb", "lean.pb"))
    ends = ["--output_node_names", "y", "--input_binary"]
    stored = [f"--input_meta_graph={prefix}.meta", "--input_checkpoint", prefix]
    command(monkeypatch, "freeze_graph", *stored, "--output_graph", frozen, *ends)
    command(
        monkeypatch,
        "strip_unused",
        "--input_graph",
        frozen,
        "--output_graph",
        cut,
        "--input_node_names=x",
        *ends,
    )
    command(
        monkeypatch,
        "optimize_for_inference",
        "--input",
        cut,
        "--output",
        lean,
        "--input_names=x",
        "--output_names=y",
    )
    graph_def = tf.GraphDef.FromString(lean.read_bytes())
    assert sorted(node.op for node in graph_def.node) == ["Const", "Mul", "Placeholder"]
    assert value(graph_def, [1, 2]).tolist() == [3, 6]


def test_a_command_names_a_file_that_is_not_there(tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match="absent.pb"):
        command(
            monkeypatch,
            "strip_unused",
            "--input_graph",
            tmp_path / "absent.pb",
            "--output_graph=a",
            "--output_node_names=y",
        )


@pytest.mark.parametrize(
    "step", ["fold_constants", "remove_nodes(op=Identity)", "merge_duplicate_nodes", "obfuscate_names"]
)
def test_transforms_keep_branches_and_loops_whole(step):
    x = tf.placeholder(tf.float32, [2], "x")
    chosen = tf.cond(tf.placeholder_with_default(False, []), lambda: tf.zeros([2]), lambda: x + 1)
    tf.identity(tf.map_fn(lambda item: item * 2, chosen), "y")
    result = TransformGraph(tf.get_default_graph().as_graph_def(), ["x"], ["y"], [step])
    assert value(result, [1, 2]).tolist() == [4, 6]


def test_a_pad_is_not_fused_into_a_dilated_convolution():
    padded = tf.pad(tf.placeholder(tf.float32, IMAGE.shape, "x"), [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    tf.raw_ops.Conv2D(
        input=padded,
        filter=IMAGE[0, :2, :2, None],
        strides=[1] * 4,
        padding="VALID",
        dilations=[1, 2, 2, 1],
        name="y",
    )
    graph_def = tf.get_default_graph().as_graph_def()
    lean = optimize_for_inference_lib.optimize_for_inference(graph_def, ["x"], ["y"], 1)
    np.testing.assert_array_equal(value(lean, IMAGE), value(graph_def, IMAGE))


def test_shared_weights_are_scaled_for_one_reader_alone():
    x, weights = tf.placeholder(tf.float32, [1, 1], "x"), tf.constant([[2.0]])
    tf.add(tf.matmul(x, weights) * tf.constant([10.0]), tf.matmul(x, weights), "y")
    folded = TransformGraph(tf.get_default_graph().as_graph_def(), ["x"], ["y"], ["fold_batch_norms"])
    assert "Mul" not in [node.op for node in folded.node]
    assert value(folded, [[1]]).tolist() == [[22]]


def test_a_trace_holds_measured_steps_within_the_run():
    x = tf.placeholder(tf.string, [None])
    numbers, metadata = tf.strings.to_number(x, name="numbers"), tf.RunMetadata()
    with tf.Session() as session:
        session.run(numbers, {x: ["1"]}, tf.RunOptions(), metadata)
        assert not metadata.step_stats.dev_stats
        session.run(numbers, {x: ["1", "2"]}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    entries = {entry.node_name: entry for entry in metadata.step_stats.dev_stats[0].node_stats}
    assert 0 <= entries["numbers"].all_end_rel_nanos < entries["_RUN"].all_end_rel_nanos
    assert entries["numbers"].output[0].tensor_description.allocation_description.requested_bytes == 8
    events = json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
    timed = {name for name, entry in entries.items() if entry.timeline_label}
    assert {event["args"]["name"] for event in events if event["ph"] == "X"} == timed


def test_the_graph_view_takes_a_deep_graph():
    x = tf.zeros([2])
    for _ in range(1200):
        x = tf.negative(x)
    options = dict(tf.profiler.ProfileOptionBuilder.float_operation(), output="none")
    assert tf.profiler.profile(cmd="graph", options=options).total_float_ops == 2400


def test_a_get_from_an_empty_staging_area_obeys_the_time_limit():
    get = tf.contrib.staging.StagingArea([tf.int32]).get()
    with pytest.raises(tf.errors.DeadlineExceededError):
        tf.Session().run(get, options=tf.RunOptions(timeout_in_ms=1))


def test_a_full_staging_area_hands_over_every_element_in_order():
    x, area, session = (
        tf.placeholder(tf.int32, []),
        tf.contrib.staging.StagingArea([tf.int32], capacity=1),
        tf.Session(),
    )
    put, get = area.put(x), area.get()[0]
    producer = threading.Thread(target=lambda: [session.run(put, {x: i}) for i in range(5)])
    producer.start()
    assert [session.run(get) for _ in range(5)] == list(range(5))
    producer.join()


def test_a_shape_is_overwritten_as_before_tensorflow_1_8():
    x = tf.placeholder(tf.float32, [1])
    y = tf.cond(x[0] > 0, lambda: x * 2, lambda: x)
    x._shape = tf.TensorShape([None])
    assert tf.Session().run(y, {x: [1, 2]}).tolist() == [2, 4]


@pytest.mark.parametrize(
    "use",
    [
        lambda x: graph_editor.reroute_ts([x], [x]),
        lambda x: graph_editor.copy(
            tf.cond(x > 0, lambda: -x, lambda: x).graph.get_operation_by_name("cond/Neg")
        ),
        lambda x: TransformGraph(x.graph.as_graph_def(), [], [], ["quantize_nodes"]),
        lambda x: tf.profiler.profile(options={"output": "pprof:outfile=a"}),
    ],
)
def test_what_is_missing_is_refused(use):
    with pytest.raises(graphkit.UnsupportedError):
        use(tf.constant(1.0))


def test_pruning_names_a_placeholder_that_is_not_fed():
    wrapped = tf.wrap_function(
        lambda a, b: tf.add(a, b, "sum"), [tf.TensorSpec([], name=name) for name in "ab"]
    )
    with pytest.raises(ValueError, match="placeholder 'b'"):
        wrapped.prune("a:0", "sum:0")


def test_a_py_func_outlives_the_function_that_wrapped_it():
    y = tf.wrap_function(lambda x: tf.py_func(np.negative, [x], x.dtype), [tf.TensorSpec([])])(1.0)
    gc.collect()
    assert tf.Session().run(y) == -1
