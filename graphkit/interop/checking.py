"""Runs an export beside its graph, and warns of a graph that is in training mode."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.interop.inference import TRAINING_ADVICE, Arrays, Inference
from graphkit.interop.samples import REFUSALS, Sample

_ROUNDING = 1e-6


def differing(wanted: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    """The outputs that differ by more than rounding."""

    def agree(a: np.ndarray, b: np.ndarray) -> bool:
        if a.shape != b.shape or a.dtype.kind in "biuOS":
            return np.array_equal(a, b)
        a, b, tolerance = a.astype(complex), b.astype(complex), 1e-3 if a.dtype.itemsize > 2 else 3e-2
        return np.allclose(
            a, b, tolerance, tolerance * np.abs(a[np.isfinite(a)]).max(initial=0), equal_nan=True
        )

    return [name for name, value in wanted.items() if not agree(np.asarray(value), np.asarray(found[name]))]


def check(
    inference: Inference,
    samples: Sequence[Sample],
    call: Callable[[Arrays], Mapping[str, Any]],
    repeats_draws: bool,
) -> None:
    """`repeats_draws` says that the export draws the very numbers that the graph starts with."""
    noisy = _noisy(inference, samples[0])
    for sample in samples:
        wanted = {name: y for name, y in sample.outputs.items() if repeats_draws or name not in noisy}
        if not (wrong := differing(wanted, call(sample.inputs))):
            continue
        if not set(wrong) <= _unstable(inference, sample):
            raise errors.InternalError.of(
                f"Nothing was written: the export and the graph give different {wrong}."
            )
        errors.warn(
            f"{wrong} were not checked: on these inputs they turn on the last bits, as the order of scores "
            "that almost tie does. Check with a real input, through --sample (`samples=` in Python)."
        )
    if noisy:
        kept = "always draws the same ones" if repeats_draws else "draws others, so they were not checked"
        errors.warn(
            f"{noisy} depend on random numbers, as with dropout; the export {kept}. {TRAINING_ADVICE}"
        )
    elif coupled := _coupled(inference, samples[0]):
        errors.warn(
            f"In {coupled}, one example depends on the others in its batch, as with batch statistics. "
            f"{TRAINING_ADVICE}"
        )


def _noisy(inference: Inference, sample: Sample) -> list[str]:
    if not inference.streams:
        return []
    inference.run(sample.inputs)
    return differing(sample.outputs, inference.run(sample.inputs, fresh_draws=True))


def _unstable(inference: Inference, sample: Sample) -> set[str]:
    """The outputs that change when the inputs and the weights are rounded otherwise."""
    random = np.random.default_rng(0)

    def jiggled(x: np.ndarray) -> np.ndarray:
        if x.dtype.kind != "f":
            return x
        return (x * (1 + np.float32(_ROUNDING) * random.integers(-1, 2, x.shape, np.int8))).astype(x.dtype)

    found: set[str] = set()
    for _ in range(3):
        inputs = {name: jiggled(x) for name, x in sample.inputs.items()}
        weights = {cell: jiggled(x) for cell, x in inference.weights.items()}
        with contextlib.suppress(*REFUSALS):
            found.update(differing(sample.outputs, inference.run(inputs, weights=weights)))
    return found


def _coupled(inference: Inference, sample: Sample) -> list[str]:
    """The outputs whose first example changes when the others become copies of it."""
    rows = next((len(x) for x in sample.inputs.values() if x.ndim), 0)
    first = {name: y[0] for name, y in sample.outputs.items() if y.shape[:1] == (rows,) and rows > 1}
    if not first:
        return []
    copies = {n: np.repeat(x[:1], rows, 0) if x.shape[:1] == (rows,) else x for n, x in sample.inputs.items()}
    try:
        found = inference.run(copies)
    except REFUSALS:  # Then its rows are no examples.
        return []
    # An output that is padded to its longest example changes in shape alone.
    alike = {name: y for name, y in first.items() if found[name].shape == sample.outputs[name].shape}
    return differing(alike, {name: found[name][0] for name in alike})
