"""Ops on strings, which are object arrays of bytes."""

from __future__ import annotations

import base64
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.formats import csv, fingerprints, hashes, patterns
from graphkit.formats.text import as_bytes, as_text
from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, Array, Spec
from graphkit.ops import callbacks, rules, sparse
from graphkit.ops.data.common import array_of, each, host_op, sparse_rows, sparse_specs
from graphkit.ops.values import single

_CHARACTER = re.compile(rb".[\x80-\xbf]*", re.DOTALL)
_TEXT, _INT64 = rules.giving(dtypes.string), rules.giving(dtypes.int64)


@host_op("AsString", _TEXT, kinds="biufc", elementwise=True)
def _as_string(
    xp: Backend,
    input: Array,
    *,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
) -> Array:
    is_exact = input.dtype.kind in "biu"
    xp.check(not (is_exact and (scientific or shortest or precision >= 0)), "Only floats take a precision")
    xp.check(not (scientific and shortest), "Cannot select both scientific and shortest notation")
    xp.check(len(fill) <= 1, "Fill string must be one or fewer characters")
    if input.dtype.kind == "b":
        return each(lambda x: b"true" if x else b"false", input)
    layout = f"%{fill}{width}" if width >= 0 else "%"
    layout += f".{precision}" if precision >= 0 else ""
    layout += "d" if is_exact else "g" if shortest else "e" if scientific else "f"
    with errors.as_invalid_argument(f"The fill {fill!r} is not supported", TypeError):
        _ = layout % 0
    if input.dtype.kind == "c":
        return each(lambda z: f"({layout % z.real},{layout % z.imag})".encode(), input)
    return each(layout.encode().__mod__, input)


def _number_rule(text: Spec, *, out_type: DType) -> Spec:
    if out_type.name not in ("float32", "float64", "int32", "int64"):
        raise TypeError(f"out_type must be float32, float64, int32 or int64, not {out_type.name}")
    return Spec(out_type, text.shape)


@host_op("StringToNumber", _number_rule, kinds="S", elementwise=True, checks=True)
def _to_number(xp: Backend, string_tensor: Array, *, out_type: DType = dtypes.float32) -> Array:
    def number(text: bytes) -> Any:
        if (found := csv.parse_number(text, out_type.numpy)) is None:
            raise errors.InvalidArgumentError.of(
                f"StringToNumberOp could not correctly convert string: {as_text(text)!r}"
            )
        return found

    plain = csv.plain_numbers(string_tensor.ravel().tolist(), out_type.numpy)
    return (
        each(number, string_tensor, out_type.numpy) if plain is None else plain.reshape(string_tensor.shape)
    )


def _join_rule(*inputs: Spec) -> Spec:
    shape: shapes.Shape = None
    shaped = [x.shape for x in inputs if x.shape != ()]
    for other in shaped:
        shape = shapes.merge(shape, other)
    return Spec(dtypes.string, shape if shaped else ())


@host_op("StringJoin", _join_rule, kinds="S", same=ALL)
def _join(xp: Backend, *inputs: Array, separator: str = "") -> Array:
    columns = np.broadcast_arrays(*inputs)
    return array_of(map(as_bytes(separator).join, zip(*[x.flat for x in columns])), columns[0].shape)


def _reduced_shape(shape: Sequence[Any], axes: Any, keep_dims: bool) -> list[Any]:
    gone = [rules.axis_in(axis, len(shape)) for axis in np.ravel(axes)]
    if len(set(gone)) < len(gone):
        raise ValueError(f"Duplicate reduction dimension in {gone}")
    return [1 if i in gone else size for i, size in enumerate(shape) if keep_dims or i not in gone]


def _reduce_join_rule(x: Spec, axes: Spec, *, keep_dims: bool) -> Spec:
    return x.like(
        None if x.shape is None or axes.value is None else _reduced_shape(x.shape, axes.value, keep_dims)
    )


@host_op("ReduceJoin", _reduce_join_rule, kinds="S", static=[1])
def _reduce_join(
    xp: Backend, inputs: Array, reduction_indices: Array, *, keep_dims: bool = False, separator: str = ""
) -> Array:
    shape = _reduced_shape(inputs.shape, reduction_indices, keep_dims)
    axes = reduction_indices.ravel().tolist()[::-1]  # The first axis named varies fastest.
    moved = np.moveaxis(inputs, axes, range(-len(axes), 0))
    rows = moved.reshape(int(np.prod(shape)), int(np.prod([inputs.shape[axis] for axis in axes])))
    return array_of(map(as_bytes(separator).join, rows), shape)


def _segment_join_rule(x: Spec, ids: Spec, count: Spec) -> Spec:
    if x.shape is None or ids.shape is None:
        return x.like(None)
    shapes.merge(x.shape[: ids.rank], ids.shape)
    return x.like((rules.count(count, "num_segments"), *x.shape[ids.rank :]))


@host_op("UnsortedSegmentJoin", _segment_join_rule, kinds="S", static=[2])
def _segment_join(
    xp: Backend, inputs: Array, segment_ids: Array, num_segments: Array, *, separator: str = ""
) -> Array:
    xp.check_range(segment_ids, int(num_segments), "segment_ids")
    inner = inputs.shape[segment_ids.ndim :]
    rows = inputs.reshape(segment_ids.size, int(np.prod(inner)))
    columns = (column for i in range(num_segments) for column in rows[segment_ids.ravel() == i].T)
    return array_of(map(as_bytes(separator).join, columns), (int(num_segments), *inner))


def _split_rule(text: Spec, separator: Spec) -> list[Spec]:
    text.dims(1)
    separator.dims(0, "The separator")
    return sparse_specs(dtypes.string, 2)


def _tokens(rows: list[list[bytes]]) -> tuple[Array, ...]:
    indices, shape = sparse_rows([len(row) for row in rows])
    return indices, array_of(itertools.chain.from_iterable(rows)), shape


@host_op("StringSplit", _split_rule, kinds="S")
def _split(xp: Backend, input: Array, delimiter: Array, *, skip_empty: bool = True) -> Any:
    """Each byte of the delimiter splits; with none, every byte is a token."""
    if not delimiter.item():
        return _tokens([[text[i : i + 1] for i in range(len(text))] for text in input])
    first = (marks := delimiter.item())[:1]
    unified = bytes.maketrans(marks, first * len(marks))
    rows: list[list[bytes]] = [
        text.translate(unified).split(first) if text else [] for text in input.tolist()
    ]
    return _tokens([list(filter(None, row)) for row in rows] if skip_empty else rows)


@host_op("StringSplitV2", _split_rule, kinds="S")
def _split_as_python(xp: Backend, input: Array, sep: Array, *, maxsplit: int = -1) -> Any:
    rows = [text.split(sep.item() or None, maxsplit or -1) for text in input]
    if maxsplit > 0 and not sep.item():  # Unlike Python, TensorFlow keeps an empty remainder.
        rows = [[*row, b""] if len(row) == maxsplit else row for row in rows]
    return _tokens(rows)


def _units(text: bytes, unit: str) -> Sequence[Any]:
    return text if unit == "BYTE" else _CHARACTER.findall(text)


def _length_rule(text: Spec, *, unit: str) -> Spec:
    rules.one_of(unit, "unit", "BYTE", "UTF8_CHAR")
    return Spec(dtypes.int32, text.shape)


@host_op("StringLength", _length_rule, kinds="S", elementwise=True)
def _length(xp: Backend, input: Array, *, unit: str = "BYTE") -> Array:
    return each(lambda text: len(_units(text, unit)), input, np.int32)


def _substr_rule(text: Spec, pos: Spec, length: Spec, *, unit: str) -> Spec:
    _length_rule(text, unit=unit)
    rules.require_integers(pos, "pos")
    return text.like(rules.broadcast_shapes(text.shape, shapes.merge(pos.shape, length.shape)))


@host_op("Substr", _substr_rule, kinds="S", same=[1, 2])
def _substr(xp: Backend, input: Array, pos: Array, length: Array, *, unit: str = "BYTE") -> Array:
    def part(text: bytes, start: int, count: int) -> bytes:
        units = _units(text, unit)
        if abs(start) > len(units):
            raise errors.InvalidArgumentError.of(f"pos {start} out of range for string {text!r}")
        found: Any = units[start:] if count < 0 and unit == "BYTE" else units[start:][: max(count, 0)]
        return found if unit == "BYTE" else b"".join(found)

    given = np.broadcast(input, pos, length)
    return array_of(itertools.starmap(part, given), given.shape)


def _define_case(name: str, method: str) -> None:
    @host_op(name, _TEXT, kinds="S", elementwise=True)
    def kernel(xp: Backend, input: Array, *, encoding: str = "") -> Array:
        xp.check(encoding in ("", "utf-8"), "encoding must be '' or 'utf-8', not '{}'", encoding)
        if encoding:
            return each(lambda text: as_bytes(getattr(as_text(text), method)()), input)
        return each(getattr(bytes, method), input)


_define_case("StringLower", "lower")
_define_case("StringUpper", "upper")
host_op("StringStrip", _TEXT, kinds="S", elementwise=True)(lambda xp, input: each(bytes.strip, input))


@host_op("StaticRegexReplace", _TEXT, kinds="S", elementwise=True, checks=True)
def _replace(xp: Backend, input: Array, *, pattern: str, rewrite: str, replace_global: bool = True) -> Array:
    return each(patterns.replacer(as_bytes(pattern), as_bytes(rewrite), replace_global), input)


@host_op("RegexReplace", _TEXT, kinds="S")
def _replace_fed(
    xp: Backend, input: Array, pattern: Array, rewrite: Array, *, replace_global: bool = True
) -> Array:
    texts = {
        "pattern": as_text(single(pattern, "The pattern")),
        "rewrite": as_text(single(rewrite, "The rewrite")),
    }
    return _replace(xp, input, **texts, replace_global=replace_global)


@host_op("StaticRegexFullMatch", rules.giving(dtypes.bool), kinds="S", elementwise=True)
def _full_match(xp: Backend, input: Array, *, pattern: str) -> Array:
    compiled = patterns.compiled(as_bytes(pattern))
    return each(lambda text: compiled.fullmatch(text) is not None, input, bool)


@host_op("RegexFullMatch", rules.giving(dtypes.bool), kinds="S")
def _full_match_fed(xp: Backend, input: Array, pattern: Array) -> Array:
    return _full_match(xp, input, pattern=as_text(single(pattern, "The pattern")))


def _format_rule(*inputs: Spec, template: str, placeholder: str) -> Spec:
    if template.count(placeholder) != len(inputs):
        raise ValueError(
            f"The template has {template.count(placeholder)} placeholders for {len(inputs)} inputs"
        )
    return Spec(dtypes.string, ())


@host_op("StringFormat", _format_rule)
def _format(
    xp: Backend, *inputs: Array, template: str = "%s", placeholder: str = "%s", summarize: int = 3
) -> Any:
    shown = [callbacks.summarized(x, summarize) for x in inputs]
    return as_bytes("".join(map("".join, zip(template.split(placeholder), [*shown, ""]))))


@host_op("EncodeBase64", _TEXT, kinds="S", elementwise=True)
def _encode_base64(xp: Backend, input: Array, *, pad: bool = False) -> Array:
    return each(lambda data: base64.urlsafe_b64encode(data).rstrip(b"" if pad else b"="), input)


@host_op("DecodeBase64", _TEXT, kinds="S", elementwise=True, checks=True)
def _decode_base64(xp: Backend, input: Array) -> Array:
    def decode(text: bytes) -> bytes:
        if not re.fullmatch(rb"[-\w]*={0,2}", text):
            raise errors.InvalidArgumentError.of(
                "Invalid character found in base64; only the web-safe alphabet is read"
            )
        if text.endswith(b"=") and len(text) % 4:
            raise errors.InvalidArgumentError.of("Padded base64 must be a multiple of 4 characters long")
        with errors.as_invalid_argument():
            return base64.urlsafe_b64decode(text + b"==")

    return each(decode, input)


def _buckets_rule(text: Spec, *, num_buckets: int) -> Spec:
    if num_buckets is None or num_buckets < 1:
        raise ValueError(f"num_buckets must be at least 1, but is {num_buckets}")
    return _INT64(text)


def _buckets(function: Callable[[bytes], int], text: Array, count: int) -> Array:
    return each(function, text, np.uint64) % np.uint64(count)


@host_op("StringToHashBucketFast", _buckets_rule, kinds="S", elementwise=True)
def _fast_buckets(xp: Backend, input: Array, *, num_buckets: int) -> Array:
    return _buckets(fingerprints.hasher(), input, num_buckets)


@host_op("StringToHashBucket", _buckets_rule, kinds="S", elementwise=True)
def _legacy_buckets(xp: Backend, string_tensor: Array, *, num_buckets: int) -> Array:
    return _buckets(hashes.murmur64, string_tensor, num_buckets)


@host_op("StringToHashBucketStrong", _buckets_rule, kinds="S", elementwise=True)
def _strong_buckets(xp: Backend, input: Array, *, num_buckets: int, key: Sequence[int]) -> Array:
    xp.check(len(key) == 2, "Key must have 2 elements")
    return _buckets(hashes.sip_hasher(key), input, num_buckets)


def _fingerprint_rule(data: Spec, method: Spec) -> Spec:
    rules.require_rank(data, 1, "data")
    return Spec(dtypes.uint8, (data.shape and data.shape[0], 8))


@host_op("Fingerprint", _fingerprint_rule)
def _fingerprint(xp: Backend, data: Array, method: Array) -> Array:
    name = single(method, "The method")
    xp.check(name == b"farmhash64", "Unsupported method: {}", name)
    if data.dtype == object:
        data = each(fingerprints.hasher(), data, np.uint64)
        if data.size == len(data):
            return data.reshape(-1, 1).view(np.uint8)
    return array_of((fingerprints.hasher()(row.tobytes()) for row in data), (-1, 1), np.uint64).view(np.uint8)


def _cross_rule(*inputs: Spec, N: int, hashed_output: bool) -> list[Spec]:
    for indices, values, shape in zip(inputs[:N], inputs[N : 2 * N], inputs[2 * N : 3 * N]):
        shapes.merge(indices.dims(2, "Sparse indices"), (None, 2))
        sparse.sizes(indices, values, shape)
    for dense in inputs[3 * N :]:
        dense.dims(2, "A dense input")
    return sparse_specs(dtypes.int64 if hashed_output else dtypes.string, 2)


@host_op("SparseCross", _cross_rule)
def _cross(xp: Backend, *inputs: Array, N: int, hashed_output: bool, num_buckets: int, hash_key: Any) -> Any:
    """The inputs are N indices, N values and N shapes of sparse matrices, and then the dense matrices.

    With a `hash_key` of None it hashes as `tf.contrib.layers` did at first.
    """
    columns = []  # Each one's features in the order of their rows, and how many each row has.
    for indices, values, shape in zip(inputs[:N], inputs[N : 2 * N], inputs[2 * N : 3 * N]):
        xp.check_range(rows := indices[:, 0], shape[0], "indices[:, 0]")
        columns.append((values[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=shape[0])))
    columns += [(dense.ravel(), np.full(len(dense), dense.shape[1])) for dense in inputs[3 * N :]]
    batches = [len(counts) for _, counts in columns]
    xp.check(len(set(batches)) == 1, "The inputs differ in batch size: {}", batches)
    indices, shape = sparse_rows(np.prod([counts for _, counts in columns], axis=0))
    rows, places = indices.T
    chosen: list[Array] = []
    for values, counts in reversed(columns):  # The last column's features vary fastest.
        places, place = np.divmod(places, counts[rows])
        chosen.insert(0, _features(values, hashed_output)[(np.cumsum(counts) - counts)[rows] + place])
    if not hashed_output:
        return indices, array_of(map(b"_X_".join, zip(*chosen))), shape
    join = hashes.combined if hash_key is None else hashes.joined_fingerprints
    first = hashes.DEFAULT_KEY if hash_key is None else hash_key % 2**64
    crossed = functools.reduce(join, chosen, np.full(len(rows), first, np.uint64))
    return indices, crossed % np.uint64(num_buckets or np.iinfo(np.int64).max), shape


def _features(values: Array, hashed: bool) -> Array:
    if values.dtype == object:
        return each(fingerprints.hasher(), values, np.uint64) if hashed else values
    return values.astype(np.uint64) if hashed else each(b"%d".__mod__, values)
