"""Every record's outputs in ONNX Runtime: against TensorFlow 1.15.5's answers, and at other sizes."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import check
import numpy as np
import onnx
import pytest
import tensorflow as tf

from graphkit.backends.onnx.registry import conversions
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.registry import OPS
from graphkit.interop import onnx_file
from graphkit.interop.inference import Inference
from graphkit.runtime import settings

ROOT = Path(__file__).parents[2]
CONVERTED = {name for name, _ in conversions()}
RECORDS = {
    f"{path.stem}-{name}": (path, name, record)
    for path in sorted((ROOT / "tests/ops/records").glob("*.py"))
    for name, record in check.load(path).RECORDS.items()
    if CONVERTED.intersection(record.covers) and not any(OPS[kind].writes for kind in record.covers)
}
LAST_BITS = {
    "edges-sums_and_products": [0, 1, 3, 4],
    "edges-arithmetic_float32": [15, 17],
    "edges-arithmetic_float64": [15, 17],
    "edges-rounding_float32": [11],
    "edges-rounding_float64": [11],
    "edges-saturation_float64": [0, 1],
    "nn-maxima_of_masked_windows": [0, 2, 3],
}
"""Outputs that test a zero's sign, where a function rounds to 1, or a pool of -inf. The docs list these."""
ONE_SIZE = ["searching-searchsorted", "nn-morphology"]
"""At other sizes, the first is not sorted, and the second has windows that lie wholly in the padding."""
REASONS = "of type (string|complex|q)|of anything but plain integers|the sample rate"
"""Why an op that has a conversion may be refused, when its axes and sizes are constants."""


def test_the_docs_list_each_op_without_a_conversion():
    """Each row of the table names ops by patterns, or whole files of `graphkit/ops`."""
    table = (ROOT / "docs/onnx.md").read_text().partition("## What does not")[2].partition("\n## ")[0]
    patterns = re.findall(r"`([\w*/.]+)`", "".join(re.findall(r"(?m)^\|.*", table)))
    names = {
        kind: (kind, op.kernel.__code__.co_filename.partition("graphkit/ops/")[2]) for kind, op in OPS.items()
    }
    listed = {
        p: {kind for kind in OPS if any(fnmatchcase(name, p) for name in names[kind])} for p in patterns
    }
    structure = {
        "Cond",
        "While",
        "Parameter",
        "Captured",
        "Const",
        "Placeholder",
        "VariableV2",
        "NoOp",
        "Assert",
        "PrintV2",
    }
    missing = {kind for kind, (_, file) in names.items() if file} - CONVERTED - structure
    assert sorted(missing - set().union(*listed.values())) == []
    assert [pattern for pattern, kinds in listed.items() if not kinds & missing] == []


def built(record, is_open):
    tf.reset_default_graph()
    shapes = [[None if is_open(x, axis) else n for axis, n in enumerate(x.shape)] for x in record.inputs]
    inputs = [tf.placeholder(tf.as_dtype(x.dtype), shape) for x, shape in zip(record.inputs, shapes)]
    outputs = enumerate(tf.nest.flatten(record.build(*inputs)))
    return inputs, {k: y for k, y in outputs if isinstance(y, tf.Tensor)}


class Export:
    """ONNX has no complex inputs or outputs, so those are fixed, and these given as two."""

    def __init__(self, session, feed, fixed, outputs, folder):
        self.outputs, self.inputs = outputs, {f"x{i}": x for i, x in enumerate(feed) if x not in fixed}
        parts = lambda y: [tf.real(y), tf.imag(y)] if y.dtype.is_complex else [y]
        named = {f"y{k}_{i}": part for k, y in outputs.items() for i, part in enumerate(parts(y))}
        shapes = {
            name: [f"{name}_{axis}" if n is None else n for axis, n in enumerate(x.shape.as_list())]
            for name, x in self.inputs.items()
        }
        inference = Inference(session, self.inputs, named, {x: feed[x] for x in fixed})
        converted = onnx_file.to_onnx(inference, shapes)
        onnx_file.save(converted, folder, "m.onnx")
        onnx.shape_inference.infer_shapes(converted.model, check_type=True, strict_mode=True)
        self.is_random, self.is_narrowed = bool(inference.streams), bool(converted.narrowed)
        self.declared, self.run = converted.model.graph.output, onnx_file.runner(f"{folder}/m.onnx")

    def __call__(self, feed):
        found = self.run({name: feed[x] for name, x in self.inputs.items()})
        symbols = {f"{name}_{i}": n for name, x in self.inputs.items() for i, n in enumerate(feed[x].shape)}
        for output in self.declared:
            if (type := output.type.tensor_type).HasField("shape"):
                for size, n in zip(type.shape.dim, found[output.name].shape, strict=True):
                    assert n == (
                        size.dim_value if size.HasField("dim_value") else symbols.get(size.dim_param, n)
                    )
        for k, y in self.outputs.items():
            if y.dtype.is_complex:
                found[f"y{k}_0"] = found[f"y{k}_0"].astype(y.dtype.numpy)
                found[f"y{k}_0"].imag = found[f"y{k}_1"]
        return {k: found[f"y{k}_0"] for k in self.outputs}


def exports(session, feed, outputs, folder):
    """Of all outputs at once, or else of each whose ops have conversions."""
    complex = [x for x in feed if x.dtype.is_complex]
    for fixed in (complex, complex + [x for x in feed if x.dtype.is_integer and feed[x].ndim < 2]):
        try:
            return [Export(session, feed, fixed, outputs, folder)]
        except UnsupportedError as error:
            problem = str(error)
    if len(outputs) > 1:
        return [found for k, y in outputs.items() for found in exports(session, feed, {k: y}, folder)]
    refused = re.findall(r"\n  (\w+)(?: \((.*)\))?: '", problem)
    assert refused or "cannot take or give" in problem, problem
    assert not refused or any(not reason or re.match(REASONS, reason) for _, reason in refused), problem
    return []


def differences(key, export, wanted, found):
    record = RECORDS[key][2]
    rtol, atol = record.rtol, record.atol
    if export.is_narrowed:  # The export warns that it computes in float32.
        rtol, atol = max(rtol, check.RTOL), max(atol, 1e-7)
        wanted = {k: in_float32(want) for k, want in wanted.items()}
        found = {k: y.astype("f").astype("d") if y.dtype == "d" else y for k, y in found.items()}
    kinds = lambda value: value | {"values": []} if export.is_random else value
    return [
        f"{k} ({export.outputs[k].op.type}): {problem}"
        for k, y in found.items()
        if k not in LAST_BITS.get(key, ())
        and (problem := check.difference(kinds(wanted[k]), kinds(check.encode(y)), rtol, atol))
    ]


def in_float32(encoded):
    is_double = isinstance(encoded, dict) and encoded.get("dtype") == "float64"
    return encoded | {"values": np.float32(encoded["values"]).tolist()} if is_double else encoded


def other_sizes(feed):
    """With one open size changed wherever it occurs, to more, one and none."""
    axes = [(x, axis) for x in feed for axis, n in enumerate(x.shape.as_list()) if n is None]
    for size in sorted({feed[x].shape[axis] for x, axis in axes} - {0}):
        for count in (2 * size + 1, 1, 0):
            changed = dict(feed)
            for x, axis in axes:
                if feed[x].shape[axis] == size:
                    changed[x] = np.take(changed[x], np.arange(count) % size, axis)
            # Windows need room, and ONNX Runtime's kernels do not all take other empty axes.
            if count or all(axis == 0 for x, axis in axes if feed[x].shape[axis] == size):
                yield changed


def hold(key, inputs, outputs, folder):
    path, name, record = RECORDS[key]
    wanted = dict(enumerate(json.loads(path.with_suffix(".json").read_text())[name]["dict"]["values"]))
    feed = {x: np.asarray(value, x.dtype.numpy) for x, value in zip(inputs, record.inputs)}
    with settings.using(engine="numpy"), tf.Session() as session, np.errstate(over="ignore"):
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        for export in exports(session, feed, outputs, folder) if outputs else ():
            assert differences(key, export, wanted, export(feed)) == []
            for other in other_sizes({x: feed[x] for x in export.inputs.values() if key not in ONE_SIZE}):
                try:
                    values = session.run(export.outputs, feed | other)
                except tf.errors.OpError:
                    continue
                values = {k: check.encode(y) for k, y in values.items()}
                assert differences(key, export, values, export(other)) == [], [
                    x.shape for x in other.values()
                ]


@pytest.mark.parametrize("key", RECORDS)
def test_fixed_sizes(key, tmp_path):
    hold(key, *built(RECORDS[key][2], lambda x, axis: False), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("key", [key for key, (_, _, r) in RECORDS.items() if any(x.ndim for x in r.inputs)])
def test_open_sizes(key, tmp_path):
    """As many axes as the API lets be unknown. A filter's window, which is not the first input, stays."""
    record = RECORDS[key][2]
    is_data = lambda x: (
        x is record.inputs[0] or not re.search("Conv|Dilation|PoolV2", " ".join(record.covers))
    )
    choices = [
        lambda x, axis: (x.dtype.kind != "i" or x.ndim > 1) and (x.ndim < 4 or axis < x.ndim - 1),
        lambda x, axis: axis < x.ndim - 1,
        lambda x, axis: axis == 0 and x.ndim > 1,
        lambda x, axis: False,
    ]
    for is_open in choices:
        try:
            graph = built(record, lambda x, axis: is_data(x) and is_open(x, axis))  # noqa: B023
        except (ValueError, TypeError, UnsupportedError):
            continue
        return hold(key, *graph, tmp_path)
