"""A map that runs on a whole batch must give what it gives element by element."""

import itertools

import numpy as np
import pytest

import graphkit as tf
from graphkit.graph.build import node
from graphkit.graph.registry import OPS
from graphkit.graphdef.signatures import signature
from graphkit.v1.data import dataset

ELEMENTWISE = sorted(name for name, definition in OPS.items() if definition.elementwise)
ATTRS = {
    "Cast": {"DstT": tf.int32},
    "StaticRegexFullMatch": {"pattern": ".*[0-4]"},
    "StaticRegexReplace": {"pattern": "[0-4]", "rewrite": "x"},
    "StringToHashBucket": {"num_buckets": 7},
    "StringToHashBucketFast": {"num_buckets": 7},
    "StringToHashBucketStrong": {"num_buckets": 7, "key": [1, 2]},
    "UnicodeTranscode": {"input_encoding": "UTF-8", "output_encoding": "UTF-16-BE"},
}
TEXTS = {
    "DecodeBase64": "%08d",
    "DecodeJSONExample": '{"features": {"feature": {"a": {"int64List": {"value": [%d]}}}}}',
}
ROWS = 3  # The size of every axis, so that an operand that meets the wrong axis still broadcasts.


def operand(name, position, shape, rng):
    values, kinds = rng.uniform(0.1, 0.9, shape).astype(np.float32), OPS[name].kinds or "f"
    if name in TEXTS:
        return np.array(np.char.mod(TEXTS[name], (values * 100).astype(int)), bytes).astype(object)
    if kinds == "S":
        return values.astype(bytes).astype(object)
    if kinds == "b" or (name, position) == ("SelectV2", 0):
        return values > 0.5
    if name in ("Real", "Imag", "Angle", "ComplexAbs", "Conj"):
        return (values + 1j * values**2).astype(np.complex64)
    return values if "f" in kinds else (values * 10).astype(np.int32)


def mapped(name, operands, is_element):
    """The op over a dataset, with the operands that are not its elements as constants."""

    def function(*elements):
        given = iter(elements)
        inputs = [next(given) if flag else tf.constant(x) for x, flag in zip(operands, is_element)]
        return node(name, inputs, **ATTRS.get(name, {})).outputs[0]

    elements = tf.data.Dataset.from_tensor_slices(tuple(itertools.compress(operands, is_element)))
    return tf.data.make_one_shot_iterator(elements.map(function).batch(ROWS)).get_next()


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_elementwise_op_gives_the_same_for_a_batch(name, monkeypatch):
    rng, known = np.random.default_rng(0), signature(name)
    arity = len(known.inputs) if known else len(OPS[name].input_names) or 1
    # Each operand is an element or a constant, and a scalar or a vector.
    forms = itertools.product([True, False], [(), (ROWS,)])
    pairs = []
    for chosen in itertools.product(forms, repeat=arity):
        is_element = [flag for flag, _ in chosen]
        operands = [operand(name, i, (ROWS,) * flag + shape, rng) for i, (flag, shape) in enumerate(chosen)]
        if not any(is_element) or not is_valid(name, operands, is_element):
            continue
        with monkeypatch.context() as patch:
            patch.setattr(dataset, "vectorized", lambda region: None)
            plain = mapped(name, operands, is_element)
        pairs.append((mapped(name, operands, is_element), plain))
    assert pairs and any("batched" in op.attrs for op in tf.get_default_graph().get_operations())
    with tf.Session() as sess:
        for found, expected in sess.run(pairs):
            np.testing.assert_array_equal(found, expected, strict=True)


def is_valid(name, operands, is_element):
    """Whether the op takes one element's operands, and gives their broadcast shape."""
    single = [x[0] if flag else x for x, flag in zip(operands, is_element)]
    try:
        op = node(name, [tf.constant(x) for x in single], **ATTRS.get(name, {}))
    except ValueError:
        return False
    return op.outputs[0].spec.shape == np.broadcast_shapes(*map(np.shape, single))


def test_a_constant_can_be_clipped_to_each_element():
    def function(x):
        return tf.stack([x, tf.raw_ops.ClipByValue(t=2.0, clip_value_min=0.0, clip_value_max=x)])

    elements = tf.data.Dataset.from_tensor_slices([1.0, 3.0]).map(function).batch(2)
    with tf.Session() as sess:
        assert sess.run(tf.data.make_one_shot_iterator(elements).get_next()).tolist() == [[1, 1], [3, 2]]
