"""Candidate samplers and random pooling regions. They use their stream as TensorFlow does, on the host."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphkit.formats import files
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.reach import Deed, Reach
from graphkit.graph.registry import OPS, REQUIRED, Array, Runs, Spec, op
from graphkit.ops import philox, rules

_BLOCKS_PER_CANDIDATE = 512
_CHUNK = 128


class _Draws:
    """Numbers from a stream, one at a time."""

    def __init__(self, stream: Array) -> None:
        self._words = self._generate(stream)

    @staticmethod
    def _generate(stream: Array) -> Iterator[int]:
        for first in itertools.count(0, _CHUNK):
            offsets = np.arange(first, first + _CHUNK, dtype=np.uint64)
            yield from np.stack(philox.blocks(stream, offsets), -1).ravel().tolist()

    def single(self) -> float:
        return (next(self._words) & 0x7FFFFF) / 2**23

    def double(self) -> float:
        return ((next(self._words) & 0xFFFFF) << 32 | next(self._words)) / 2**52

    def below(self, limit: int, words: int = 1) -> int:
        """A uniform integer. Draws that would make it uneven are thrown away."""
        while True:
            bits = sum(next(self._words) << 32 * i for i in range(words))
            if bits >= 2 ** (32 * words) % limit:
                return bits % limit


class _Uniform:
    def __init__(self, range_max: int, **_: Any) -> None:
        self.size = self.possible = range_max

    def draw(self, draws: _Draws) -> int:
        return draws.below(self.size, 2)

    def chances(self, ids: Array) -> Array:
        return np.full(ids.shape, 1 / self.size)

    def learn(self, ids: Array) -> None:
        """Most distributions are fixed."""


class _LogUniform(_Uniform):
    def draw(self, draws: _Draws) -> int:
        return (int(math.exp(draws.double() * math.log1p(self.size))) - 1) % self.size

    def chances(self, ids: Array) -> Array:
        return np.log((ids + 2) / (ids + 1)) / math.log1p(self.size)


class _Learned(_Uniform):
    """In proportion to one more than the times that each class has been true."""

    @functools.cached_property
    def ends(self) -> Array:
        return np.arange(1, self.size + 1)

    def draw(self, draws: _Draws) -> int:
        return int(self.ends.searchsorted(draws.below(int(self.ends[-1])), "right"))

    def chances(self, ids: Array) -> Array:
        Backend().check_range(ids, self.size, "true_classes")
        return (self.ends[ids] - np.where(ids > 0, self.ends[ids - 1], 0)) / self.ends[-1]

    def learn(self, ids: Array) -> None:
        self.ends[:] += np.bincount(ids.ravel(), minlength=self.size).cumsum()


def _read_counts(path: str) -> list[float]:
    """The last field of each line."""
    text = files.read_bytes(path).decode(errors="replace")
    try:
        return [float(row[-1]) for row in csv.reader(io.StringIO(text), quoting=csv.QUOTE_NONE) if row]
    except (ValueError, csv.Error) as error:
        raise errors.InvalidArgumentError.of(f"Each line of {path} must end in a count: {error}") from None


class _Fixed(_Uniform):
    """In proportion to given counts, by Walker's alias method."""

    def __init__(
        self,
        range_max: int,
        vocab_file: str,
        unigrams: Any,
        distortion: float,
        num_reserved_ids: int,
        num_shards: int,
        shard: int,
        **_: Any,
    ) -> None:
        counts = np.float32(_read_counts(vocab_file) if vocab_file else unigrams) ** np.float32(distortion)
        reserved = len(range(shard, num_reserved_ids, num_shards))
        self.weights = np.pad(counts[(shard - reserved) % num_shards :: num_shards], (reserved, 0))
        self.size, self.possible, self.total = range_max, int(np.count_nonzero(self.weights)), counts.sum()
        if len(self.weights) != range_max or not self.possible or not (counts >= 0).all():
            raise errors.InvalidArgumentError.of(
                f"There must be {range_max} counts >= 0, not all 0; there are {len(self.weights)}"
            )
        self.kept = (self.weights * np.float32(range_max) / self.weights.sum(dtype=float)).tolist()
        self.alias = list(range(range_max))
        low, high = (
            [i for i, share in enumerate(self.kept) if (share < 1) == small] for small in (True, False)
        )
        while low and high:
            poor, rich = low.pop(), high.pop()
            self.alias[poor] = rich
            self.kept[rich] -= 1 - self.kept[poor]
            (low if self.kept[rich] < 1 else high).append(rich)

    def draw(self, draws: _Draws) -> int:
        toss, column = draws.single(), draws.below(self.size)
        return column if toss < self.kept[column] else self.alias[column]

    def chances(self, ids: Array) -> Array:
        return np.where((ids >= 0) & (ids < self.size), self.weights.take(ids, mode="clip"), 0) / self.total


def _check_true_classes(true_classes: Spec, num_true: int) -> Any:
    if true_classes.dtype != dtypes.int64:
        raise TypeError(f"true_classes must be int64, not {true_classes.dtype.name}")
    rows, columns = true_classes.dims(2, "true_classes")
    rules.equal_size(columns, num_true, "The columns of true_classes and num_true")
    return rows


def _sampler_rule(true_classes: Spec, **attrs: Any) -> list[Spec]:
    count, size = attrs["num_sampled"], attrs.get("range_max", attrs["num_sampled"])
    if min(count, size, attrs["num_true"]) < 1:
        raise ValueError("num_true, num_sampled and range_max must be at least 1")
    if "unigrams" in attrs and bool(attrs["vocab_file"]) == bool(len(attrs["unigrams"])):
        raise ValueError("Give either vocab_file or unigrams")
    if not 0 <= attrs.get("shard", 0) < attrs.get("num_shards", 1):
        raise ValueError(f"shard must be in [0, {attrs['num_shards']}), but is {attrs['shard']}")
    true_shape = _check_true_classes(true_classes, attrs["num_true"]), attrs["num_true"]
    return [Spec(dtypes.int64, [count]), Spec(dtypes.float32, true_shape), Spec(dtypes.float32, [count])]


def _candidates(source: _Uniform, draws: _Draws, count: int, unique: bool) -> tuple[Array, int]:
    """The candidates, and the number of draws that they took."""
    if not unique:
        return np.array([source.draw(draws) for _ in range(count)]), count
    if count > source.possible:
        raise errors.InvalidArgumentError.of(
            f"Cannot draw {count} different classes out of {source.possible}"
        )
    seen: dict[int, None] = {}
    tries = 0
    while len(seen) < count:
        seen[source.draw(draws)] = None
        tries += 1
    return np.array(list(seen)), tries


def _declare(name: str, **more: Any) -> None:
    required = dict.fromkeys(("num_true", "num_sampled", "unique"), REQUIRED)
    OPS[name].attrs = {**required, "seed": 0, "seed2": 0, **more}


def _vocabulary(attrs: Mapping[str, Any]) -> Reach | None:
    return Reach(Deed.READ, given=(attrs["vocab_file"],)) if attrs.get("vocab_file") else None


def _define_sampler(name: str, distribution: type[_Uniform], **more: Any) -> None:
    @op(name, _sampler_rule, grad=None, runs=Runs.HOST, state=philox.start, reach=_vocabulary)
    def kernel(xp: Backend, stream: Array, true_classes: Array, **attrs: Any) -> Any:
        source, count = xp.resource(xp.node, lambda: distribution(**attrs)), attrs["num_sampled"]
        sampled, tries = _candidates(source, _Draws(stream), count, attrs["unique"])
        chances = source.chances(true_classes), source.chances(sampled)
        expected = [p * count if tries == count else -np.expm1(tries * np.log1p(-p)) for p in chances]
        source.learn(true_classes)
        return philox.skip(stream, count * _BLOCKS_PER_CANDIDATE), sampled, *expected

    _declare(name, range_max=REQUIRED, **more)


_define_sampler("UniformCandidateSampler", _Uniform)
_define_sampler("LogUniformCandidateSampler", _LogUniform)
_define_sampler("LearnedUnigramCandidateSampler", _Learned)
_define_sampler(
    "FixedUnigramCandidateSampler",
    _Fixed,
    vocab_file="",
    distortion=1.0,
    num_reserved_ids=0,
    num_shards=1,
    shard=0,
    unigrams=(),
)


@op("AllCandidateSampler", _sampler_rule, grad=None)
def _all_candidates(xp: Backend, true_classes: Array, **attrs: Any) -> Any:
    ones = np.ones if isinstance(true_classes.size, int) else xp.ones  # An export's batch may be open.
    return np.arange(attrs["num_sampled"]), ones(true_classes.shape), np.ones(attrs["num_sampled"])


_declare("AllCandidateSampler")


def _hits_rule(true_classes: Spec, sampled: Spec, *, num_true: int) -> list[Spec]:
    _check_true_classes(true_classes, num_true)
    sampled.dims(1, "sampled_candidates")
    return [Spec(dtype, [None]) for dtype in (dtypes.int32, dtypes.int64, dtypes.float32)]


@op("ComputeAccidentalHits", _hits_rule, same=[0, 1], grad=None, runs=Runs.HOST)
def _accidental_hits(
    xp: Backend,
    true_classes: Array,
    sampled_candidates: Array,
    *,
    num_true: int,
    seed: int = 0,
    seed2: int = 0,
) -> Any:
    places = {candidate: i for i, candidate in enumerate(sampled_candidates.tolist())}
    hits = [
        (i, places[true]) for i, row in enumerate(true_classes.tolist()) for true in row if true in places
    ]
    rows, columns = np.array(hits, np.int64).reshape(-1, 2).T
    return rows, columns, np.full(len(hits), np.finfo(np.float32).min)


def _cuts(stream: Array, size: int, count: int, pseudo_random: bool) -> tuple[Array, Array]:
    """The stream after it, and the boundaries of `count` regions whose sizes differ by 1 at most."""
    draws, (least, longer), ratio = _Draws(stream), divmod(size, count), size / count
    if pseudo_random:
        offset = draws.double() * min((least + 2) / ratio - 1, (size + 1 - least) / ratio - (count - 1))
        inner = np.ceil(ratio * (np.arange(1, count) + offset)) - 1
        return philox.skip(stream, 1), np.array([0, *inner, size])
    widths = [least + (i < longer) for i in range(count)]
    for i in range(count - 1):
        other = i + draws.below(count - i)
        widths[i], widths[other] = widths[other], widths[i]
    return philox.skip(stream, -(-count // 4)), np.cumsum([0, *widths])


def _regions_rule(sizes: Spec, counts: Spec) -> list[Spec]:
    if any(count is not None and count < 1 for count in counts.partial):
        raise ValueError(f"The pooling ratio leaves nothing of an image of size {sizes.partial}")
    return [Spec(dtypes.int64, [None if count is None else count + 1]) for count in counts.partial]


@op("PoolingRegions", _regions_rule, static=[0, 1], grad=None, runs=Runs.HOST, state=philox.start)
def _pooling_regions(
    xp: Backend,
    stream: Array,
    sizes: Array,
    counts: Array,
    *,
    pseudo_random: bool,
    deterministic: bool,
    seed: int,
    seed2: int,
) -> Any:
    """Where a fractional pool cuts the rows and the columns."""
    later, rows = _cuts(stream, int(sizes[0]), int(counts[0]), pseudo_random)
    later, columns = _cuts(later, int(sizes[1]), int(counts[1]), pseudo_random)
    return stream if deterministic else later, rows, columns
