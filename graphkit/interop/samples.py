"""The shapes of an export's inputs, and inputs that its graph accepts, to check it with."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats.tensor_proto import string_array
from graphkit.graph import errors
from graphkit.graph.tensor import Tensor
from graphkit.interop.inference import Arrays, Inference
from graphkit.interop.texts import Text, texts_for

Shapes = dict[str, list[Any]]
"""Each size is a number or the name of a symbol."""
BATCH = "batch"
_SIZES = (8, 32, 224)  # For other unknown sizes: the first that the graph accepts.
REFUSALS = (errors.InvalidArgumentError, errors.UnimplementedError, errors.OutOfRangeError)
_NUMBERS = (int, np.integer)


class Sample(NamedTuple):
    inputs: Arrays
    outputs: Arrays


def open_shapes(
    inputs: Mapping[str, Tensor], batch: int | None, given: Mapping[str, Any], samples: Mapping[str, Any]
) -> Shapes:
    """With a symbol of its own for each unknown size but the first."""

    def shape(name: str, tensor: Tensor) -> list[Any]:
        known = tensor.spec.shape
        if known is None and (name in samples or tensor.dtype.kind == "S"):
            known = (None,) * (np.ndim(samples[name]) if name in samples else _string_rank(tensor))
        if known is None:
            raise ValueError(
                f"The input '{name}' has no known rank ({tensor.op.source}); give its shape, as in --shape "
                f"{name}=batch,784"
            )
        own = "".join(c if c.isalnum() and c.isascii() else "_" for c in f"size_{name}")
        is_batch = name not in rows or rows[name] == next(iter(rows.values()))
        unknown = [(batch or BATCH) if is_batch else own, *[f"{own}_{axis}" for axis in range(1, len(known))]]
        return [symbol if size is None else size for size, symbol in zip(known, unknown)]

    rows = {
        name: len(samples[name])
        for name, x in inputs.items()
        if np.ndim(samples.get(name, 0)) and (x.spec.shape or [None])[0] is None
    }
    return {name: list(given[name]) if name in given else shape(name, x) for name, x in inputs.items()}


def _string_rank(tensor: Tensor) -> int:
    """Servers send a batch of strings, unless the graph decodes just one."""
    kinds = [op.type for op in tensor.consumers()]
    takes_one = ("DecodeJpeg", "DecodePng", "DecodeImage", "DecodeWav", "ParseSingleExample", "Substr")
    return int(not any(kind in takes_one for kind in kinds))


def _drawn(
    inference: Inference, shapes: Shapes, batch: int, size: int, skew: int, text: Text, seed: int
) -> Arrays:
    """`skew` makes the sizes of different axes differ."""
    random, symbols, found = np.random.default_rng(seed), {BATCH: batch}, {}
    for name, tensor in inference.inputs.items():
        sizes: list[int] = [
            int(n) if isinstance(n, _NUMBERS) else symbols.setdefault(n, size + skew * max(axis - 1, 0))
            for axis, n in enumerate(shapes[name])
        ]
        if tensor.dtype.kind == "S":
            drawn: np.ndarray = string_array([text(random, size) for _ in range(math.prod(sizes))], sizes)
        elif tensor.dtype.kind in "fc":
            drawn = random.random(sizes)
        else:  # Pixels, or else ids.
            drawn = random.integers(0, 256 if tensor.dtype.name == "uint8" and len(sizes) > 2 else 2, sizes)
        found[name] = np.asarray(drawn, tensor.dtype.numpy)
    return found


def _fitting(given: Arrays, shapes: Shapes) -> Shapes:
    """The shapes, with the sizes that the given samples have for their symbols."""
    sizes = {
        n: size for name, x in given.items() for n, size in zip(shapes[name], x.shape) if isinstance(n, str)
    }
    return {name: [sizes.get(n, n) for n in shape] for name, shape in shapes.items()}


def find_samples(inference: Inference, shapes: Shapes, given: Arrays) -> list[Sample]:
    """The given inputs come first. The others have other sizes, where the graph takes those."""
    failures: list[errors.OpError] = []

    def tried(arrays: Arrays) -> list[Sample]:
        try:
            return [Sample(arrays, inference.run(arrays))]
        except REFUSALS as error:
            failures.append(error)
            return []

    def made_up(shapes: Shapes, given: Arrays) -> list[Sample]:
        has_text = any(x.dtype.kind == "S" for name, x in inference.inputs.items() if name not in given)
        texts, seen = texts_for(list(inference.live.walk()))[: None if has_text else 1], set()
        for batch, text, size, is_skewed in itertools.product((3, 1), texts, _SIZES, (True, False)):
            draw = functools.partial(_drawn, inference, shapes, skew=size * is_skewed, text=text)
            arrays = draw(batch, size, seed=0) | given
            form = text, size * has_text, tuple(x.shape for x in arrays.values())
            if form not in seen and (first := tried(arrays)):
                if given:
                    twice = {n: np.concatenate([x, x]) for n, x in arrays.items() if n in batched}
                    return first + (tried(arrays | twice) if twice else [])
                others = (tried(draw(rows, n, seed=1)) for rows in (2, batch) for n in (2 * size, size))
                return first + next(filter(None, others), [])
            seen.add(form)
        return []

    batched = {name for name, sizes in shapes.items() if sizes[:1] == [BATCH]}
    if found := made_up(_fitting(given, shapes), given):
        return found + (made_up(shapes, {}) if given else [])
    what = "the samples" if given else "the inputs that were made up to check it; give some with --sample"
    raise ValueError(f"The graph refuses {what} (`samples=` in Python): {failures[0]}")
