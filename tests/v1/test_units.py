"""The tags by which a compiler pass finds a dropout, a normalization, an attention or an update."""

import contextlib
import threading

import pytest

import graphkit as tf

keras, contrib = tf.keras.layers, tf.contrib.layers
pytestmark = pytest.mark.usefixtures("graph")


@pytest.fixture
def graph():
    with tf.Graph().as_default() as graph:
        yield graph


def units(graph):
    return sorted({op.unit for op in graph.get_operations()} - {None}, key=lambda unit: unit.number)


def test_the_outermost_unit_wins_and_numbers_are_unique_across_kinds(graph):
    with graph.unit("layer_norm") as first, graph.unit("batch_norm"):
        inner = tf.no_op()
    between = tf.no_op()
    with graph.unit("dropout") as second:
        last = tf.no_op()
    assert [op.unit for op in (inner, between, last)] == [first, None, second]
    assert (first.kind, second.kind) == ("layer_norm", "dropout") and first.number != second.number


def test_a_unit_does_not_reach_into_another_thread(graph):
    with graph.unit("dropout"):
        thread = threading.Thread(target=graph.add, args=("NoOp", [], {}))
        thread.start()
        thread.join()
    assert [op.unit for op in graph.get_operations()] == [None]


def flag():
    return tf.placeholder(tf.bool, [])


def bahdanau(x):
    cell = tf.nn.rnn_cell.BasicRNNCell(4)
    cell = tf.contrib.seq2seq.AttentionWrapper(cell, tf.contrib.seq2seq.BahdanauAttention(4, x[0]))
    return cell(x[0, 0], cell.zero_state(4, tf.float32))[0]


# Each has the kind of its one unit, and an op that must lie in it.
BUILDERS = {
    "nn.dropout": ("dropout", "RandomUniform", lambda x: tf.nn.dropout(x, rate=0.5)),
    "Dropout": ("dropout", "RandomUniform", lambda x: keras.Dropout(0.5)(x, training=flag())),
    "AlphaDropout": ("dropout", "GreaterEqual", lambda x: keras.AlphaDropout(0.5)(x, training=True)),
    "BatchNormalization": ("batch_norm", "Mean", lambda x: keras.BatchNormalization()(x[0], training=flag())),
    "fused": ("batch_norm", "FusedBatchNormV3", lambda x: tf.layers.batch_normalization(x, training=flag())),
    "batch_norm": ("batch_norm", "AssignSub", lambda x: contrib.batch_norm(x, updates_collections=None)),
    "LayerNormalization": ("layer_norm", "Mean", lambda x: keras.LayerNormalization()(x)),
    "layer_norm": ("layer_norm", "Rsqrt", lambda x: contrib.layer_norm(x, activation_fn=tf.nn.relu)),
    "instance_norm": ("layer_norm", "Mean", lambda x: contrib.instance_norm(x)),
    "group_norm": ("layer_norm", "Mean", lambda x: contrib.group_norm(x, 2)),
    "Attention": ("attention", "Softmax", lambda x: keras.Attention(use_scale=True)([x[0], x[1]])),
    "AttentionWrapper": ("attention", "Softmax", bahdanau),
}


@pytest.mark.parametrize(("kind", "op_type", "build"), BUILDERS.values(), ids=BUILDERS)
def test_a_composed_function_is_one_unit_without_its_variables(graph, kind, op_type, build):
    build(tf.placeholder(tf.float32, [2, 4, 4, 4]))
    (unit,) = units(graph)
    ops = graph.get_operations()
    assert unit.kind == kind
    assert {op.unit for op in ops if op.type == op_type} == {unit}
    outside = [op for op in ops if op.type in ("Placeholder", "Relu") or "/Initializer/" in op.name]
    outside += [op for variable in tf.global_variables() for op in (variable.op, variable.initializer)]
    assert [op for op in outside if op.unit] == []


@pytest.mark.parametrize("build", [build for _, _, build in BUILDERS.values()], ids=BUILDERS)
def test_units_leave_no_trace_in_a_graph_def(monkeypatch, build):
    def exported():
        with tf.Graph().as_default() as graph:
            build(tf.placeholder(tf.float32, [2, 4, 4, 4]))
        return graph.as_graph_def()

    tagged = exported()
    monkeypatch.setattr(tf.Graph, "unit", lambda graph, kind: contextlib.nullcontext())
    assert exported() == tagged


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "optimizer",
    [
        tf.train.GradientDescentOptimizer,
        tf.train.AdagradOptimizer,
        tf.train.AdamOptimizer,
        tf.contrib.opt.NadamOptimizer,
        tf.keras.optimizers.SGD,
        tf.keras.optimizers.RMSprop,
        tf.keras.optimizers.Adam,
        tf.keras.optimizers.Nadam,
    ],
)
def test_each_variable_has_an_update_of_its_own(graph, optimizer, sparse):
    variables = [tf.Variable(tf.ones([3, 2])) for _ in range(2)]
    loss = tf.add_n([tf.reduce_sum(tf.gather(v, [0]) if sparse else v) for v in variables])
    optimizer(0.1).apply_gradients(zip(tf.gradients(loss, variables), variables))
    found = units(graph)
    assert [unit.kind for unit in found] == ["update"] * 2
    for unit, variable in zip(found, variables):
        ops = [op for op in graph.get_operations() if op.unit == unit]
        assert any(op.op_def.writes and op.inputs[0].op is variable.op for op in ops)
        # What the updates share, such as the corrected rate, belongs to neither.
        assert {x.op.unit for op in ops for x in op.inputs} <= {unit, None}
