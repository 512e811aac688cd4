"""GraphDefs that hold what graphkit lacks, and GraphDefs that are damaged or hostile."""

import random
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from google.protobuf.message import DecodeError

import graphkit as tf
from graphkit.formats import messages, protos
from graphkit.graph.build import raw
from graphkit.graph.registry import OPS, OpDef, Runs
from graphkit.graphdef.translation import IMPORT_RULES
from graphkit.ops import rules

FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
PRIVATE = "attr { key: '_graphkit' value { s: '%s' } }"
X = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"


def node(name, op, *inputs, attrs=FLOAT):
    return f"node {{ name: '{name}' op: '{op}' input: {list(inputs)} {attrs} }}"


def load(*texts):
    tf.import_graph_def(text_format.Parse(" ".join(texts), tf.GraphDef()), name="")


def run(fetch, **feeds):
    with tf.Session() as sess:
        return sess.run(fetch, {f"{name}:0": value for name, value in feeds.items()})


def test_missing_ops_fail_only_the_run_that_needs_them_and_are_all_listed():
    load(
        X,
        node("a", "Custom", "x"),
        node("b", "ResamplerGrad", "x", "x", "x"),
        node("sum", "Add", "a:1", "b"),
        node("fine", "Neg", "x"),
    )
    assert run("fine:0", x=2) == -2
    with pytest.raises(tf.UnsupportedError, match=r"Custom \(node a\), ResamplerGrad \(node b\)"):
        run("sum:0", x=2)
    with tf.Session() as sess:
        assert sess.run("sum:0", {"a:1": 1, "b:0": 2}) == 3
    assert {"Custom", "ResamplerGrad"} < {item.op for item in tf.get_default_graph().as_graph_def().node}


def test_an_attribute_is_honoured_or_refused():
    newer = "attr { key: 'future' value { i: %d } }"
    load(
        X,
        node("same", "Neg", "x", attrs=FLOAT + newer % 0),
        node("other", "Neg", "x", attrs=FLOAT + newer % 1),
    )
    assert run("same:0", x=1) == -1
    with pytest.raises(tf.UnsupportedError, match="future"):
        run("other:0", x=1)


def test_a_switch_that_is_never_merged_gives_its_value_or_fails():
    predicate = "node { name: 'p' op: 'Placeholder' attr { key: 'dtype' value { type: DT_BOOL } } }"
    load(X, predicate, node("s", "Switch", "x", "p"), node("y", "Neg", "s:1"))
    assert run("y:0", x=1, p=True) == -1
    with pytest.raises(tf.errors.InvalidArgumentError, match="not taken"):
        run("y:0", x=1, p=False)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([X, X], "not unique"),
        ([node("y", "Neg", "absent")], "Unknown input node 'absent'"),
        ([X, node("y", "Neg", "x:7")], "no output 7"),
        ([X, node("y", "Neg", "x:999999999")], "not the name of a tensor"),
        ([X, node("y", "Neg", "x", "x")], "2 inputs"),
        ([X, node("y", "Neg", "x", attrs="")], "'T' is missing"),
        ([X, node("y", "Neg", "x", attrs="attr { key: 'T' value { s: 'float' } }")], "expected type"),
        ([node("a", "Neg", "b"), node("b", "Neg", "a")], "cycle"),
        ([node("a", "NextIteration", "a")], "cycle"),
        ([X, node("y", "Exit", "x")], "no loop"),
        ([X, node("y", "Unpack", "x", attrs=FLOAT + "attr { key: 'num' value { i: 4000000000 } }")], "num"),
        ([node("y", "AddN", attrs=FLOAT + "attr { key: 'N' value { i: 0 } }")], "cannot be empty"),
        (
            [X, node("y", "Neg", "x", attrs=FLOAT + PRIVATE % '["Neg",[3],{"dict":[]}]')],
            "input that it lacks",
        ),
        ([X, node("y", "Neg", "x", attrs=FLOAT + PRIVATE % '["Neg",[0],5]')], "lacks the op's attributes"),
        ([node("a b", "NoOp")], "cannot have the name"),
        (["versions { min_consumer: 5000 }"], "version 5000"),
    ],
)
def test_an_invalid_graph_is_refused_with_its_cause(texts, message):
    with pytest.raises(ValueError, match=message):
        load(*texts)


@pytest.mark.parametrize("fault", [AttributeError, KeyError, IndexError, AssertionError, ZeroDivisionError])
def test_a_fault_in_an_import_rule_is_blamed_on_neither_the_file_nor_a_missing_op(monkeypatch, fault):
    def rule(x):
        raise fault("in the rule")

    monkeypatch.setitem(IMPORT_RULES, "Neg", rule)
    with pytest.raises(fault, match="while importing node 'y'"):
        load(X, node("y", "Neg", "x"))


def test_an_update_of_what_is_no_variable_fails_the_run_that_needs_it():
    load(X, node("y", "ApplyGradientDescent", "x", "x", "x"))
    with pytest.raises(tf.UnsupportedError, match="not a variable"):
        run("y:0", x=1)


def function(name, callee):
    calls = " ".join(f"node_def {{ name: '{n}' op: '{callee}' input: 'x' {FLOAT} }}" for n in "ab")
    arguments = "input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT }"
    return (
        f"function {{ signature {{ name: '{name}' {arguments} }} {calls} ret {{ key: 'y' value: 'a:y:0' }} }}"
    )


@pytest.mark.parametrize(("last", "message"), [("f0", "calls itself"), ("Neg", "too large")])
def test_functions_cannot_grow_without_bound(last, message):
    chain = [function(f"f{i}", f"f{i + 1}") for i in range(35)]
    load(X, node("y", "f0", "x", attrs=""), "library {", *chain, function("f35", last), "}")
    with pytest.raises(tf.UnsupportedError, match=message):
        run("y:0", x=1)


def test_a_huge_constant_of_one_value_takes_no_memory():
    shape = "tensor_shape { dim { size: 1000000 } dim { size: 1000000 } }"
    value = f"attr {{ key: 'value' value {{ tensor {{ dtype: DT_FLOAT {shape} float_val: 1 }} }} }}"
    load(node("c", "Const", attrs=value + FLOAT.replace("'T'", "'dtype'")))
    assert tf.get_default_graph().get_tensor_by_name("c:0").shape == (10**6, 10**6)


def test_python_objects_are_never_stored_but_work_in_the_same_process(monkeypatch):
    kernel = lambda xp, x, *, function: function(x)
    monkeypatch.setitem(OPS, "Apply", OpDef("Apply", kernel, rules.unchanged, runs=Runs.HOST))
    raw.Apply(tf.placeholder(tf.float32, name="x"), function=np.negative, name="y")
    graph_def = tf.get_default_graph().as_graph_def()
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        assert run("y:0", x=1) == -1
    private = graph_def.node[-1].attr["_graphkit"]
    private.s = re.sub(rb"[0-9a-f]{32}", b"numpy.negative", private.s)
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        with pytest.raises(tf.UnsupportedError, match="Python object"):
            run("y:0", x=1)


def test_input_pipelines_round_trip():
    scale = tf.placeholder(tf.int64, [], "scale")
    odd = lambda x: tf.cond(x % 2 > 0, lambda: x * scale, lambda: -x)
    iterator = tf.data.Dataset.range(4).map(odd).batch(4).make_initializable_iterator()
    tf.add_to_collection("start", iterator.initializer)
    tf.identity(iterator.get_next(), "batch")
    tf.identity(tf.train.range_input_producer(3, shuffle=False).dequeue_many(4), "queued")
    described = tf.train.export_meta_graph()
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(described)
        sess.run(tf.get_collection("start"), {"scale:0": 10})
        assert sess.run("batch:0").tolist() == [0, 10, -2, 30]
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coordinator)
        assert sess.run("queued:0").tolist() == [0, 1, 2, 0]
        coordinator.request_stop()
        coordinator.join(threads)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x12\xff\xff\x03abc", "truncated"),
        (b"\x89PNG\r\n\x1a\n\0\0", "holds no graph"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"graph_def { node {", "MetaGraphDef"),
        (b"", "holds no graph"),
    ],
)
def test_a_wrong_kind_of_file_is_named(tmp_path, data, message):
    (tmp_path / "model.meta").write_bytes(data)
    with pytest.raises(OSError, match=message):
        tf.train.import_meta_graph(str(tmp_path / "model.meta"))


def samples():
    with tarfile.open(Path(__file__).with_name("written_by_tf.tar.xz")) as tar:
        names = "branches", "nested_loops", "functional", "growing", "recurrent"
        found = [tar.extractfile(f"{name}/model.meta").read() for name in names]
    x = tf.placeholder(tf.float32, [None])
    tf.gradients(tf.scan(lambda a, b: tf.cond(a > 0, lambda: tf.exp(a) * b, lambda: b), x), x)
    own = tf.train.export_meta_graph()
    return [own, *[messages.parse(data, protos.MetaGraphDef, "a sample") for data in found]]


def damage(described, rng):
    """A copy with flipped bytes, or with nodes rewired, retyped or robbed of attributes."""
    data = bytearray(described.SerializeToString(deterministic=True))
    for _ in range(rng.choice([0, 0, 3])):
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(7)
    copy = protos.MetaGraphDef.FromString(bytes(data))
    nodes = [*copy.graph_def.node, *[item for f in copy.graph_def.library.function for item in f.node_def]]
    for victim, other in [rng.sample(nodes, 2) for _ in range(rng.randint(1, 2) if nodes[1:] else 0)]:
        how = rng.randrange(8)
        if how < 4 and victim.input and other.input:
            victim.input[rng.randrange(len(victim.input))] = rng.choice(other.input)
        elif how < 6:
            victim.input.append("^" + other.name)
        elif how == 6:
            victim.op = other.op
        elif victim.attr and other.attr:
            victim.attr[rng.choice(sorted(victim.attr))].CopyFrom(other.attr[rng.choice(sorted(other.attr))])
    return copy


@pytest.mark.parametrize("rounds", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_damaged_meta_graphs_import_or_raise_value_error(rounds):
    rng, outcomes = random.Random(0), set()
    for described in samples() * rounds:
        try:
            with tf.Graph().as_default():
                tf.train.import_meta_graph(damage(described, rng))
            outcomes.add("imported")
        except (ValueError, DecodeError):
            outcomes.add("refused")
    assert outcomes == {"imported", "refused"}
