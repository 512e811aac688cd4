"""`tf.strings`, and the older top-level names of its functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.formats.hashes import DEFAULT_KEY
from graphkit.formats.text import as_text
from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor, convert_to_tensor_or_composite
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.ragged.arithmetic import fully_ragged, map_flat_values
from graphkit.v1.tensors.ragged.tensor import RaggedTensor, as_ragged_or_dense, is_ragged

_REPLACEMENT = 0xFFFD


def _text(value: Any) -> Tensor:
    return convert_to_tensor(value, dtypes.string)


@export("as_string")
def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    notation = {"precision": precision, "scientific": scientific, "shortest": shortest}
    return raw.AsString(input, **notation, width=width, fill=as_text(fill), name=name)


@export("string_to_number")
def string_to_number(
    string_tensor: Any = None, out_type: Any = dtypes.float32, name: str | None = None, input: Any = None
) -> Tensor:
    text = arrays.either("input", input, "string_tensor", string_tensor)
    return raw.StringToNumber(_text(text), out_type=as_dtype(out_type), name=name)


@export("string_join")
def string_join(inputs: Sequence[Any], separator: str = "", name: str | None = None) -> Tensor:
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise TypeError(f"Expected a list of string tensors to join, not {inputs!r}")
    return raw.StringJoin(*inputs, separator=as_text(separator), name=name)


@export("reduce_join")
def reduce_join(
    inputs: Any,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    inputs, axis = _text(inputs), arrays.either("axis", axis, "reduction_indices", reduction_indices)
    keep = bool(arrays.either("keepdims", keepdims, "keep_dims", keep_dims))
    if axis is None:
        axis = arrays.range(arrays.rank(inputs) - 1, -1, -1)
    return raw.ReduceJoin(inputs, axis, keep_dims=keep, separator=as_text(separator), name=name)


@export("strings.unsorted_segment_join")
def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: str = "", name: str | None = None
) -> Tensor:
    return raw.UnsortedSegmentJoin(inputs, segment_ids, num_segments, separator=as_text(separator), name=name)


def _tokens(parts: list[Tensor], result_type: str) -> Any:
    if result_type not in ("SparseTensor", "RaggedTensor"):
        raise ValueError("result_type must be 'RaggedTensor' or 'SparseTensor'.")
    tokens = SparseTensor(*parts)
    return tokens if result_type == "SparseTensor" else RaggedTensor.from_sparse(tokens)


@export("string_split")
def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> Any:
    """Splits each string of a vector, giving a SparseTensor with a row of tokens for each.

    Every character of the delimiter splits.
    """
    sep = arrays.either("sep", sep, "delimiter", delimiter)
    with name_scope(name, "StringSplit", [source]):
        parts = raw.StringSplit(_text(source), " " if sep is None else sep, skip_empty=skip_empty)
        return _tokens(parts, result_type)


@export("strings.split")
def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> Any:
    text = as_ragged_or_dense(arrays.either("input", input, "source", source), dtypes.string)
    if result_type == "RaggedTensor" and text.shape.ndims not in (None, 1):
        return split_v2(text, sep, maxsplit, name)
    if result_type == "SparseTensor" and text.shape.ndims not in (None, 0, 1):
        return split_v2(text, sep, maxsplit, name).to_sparse()
    with name_scope(name, "StringSplit", [text]):
        text = _text(text)
        rows = arrays.expand_dims(text, 0) if text.spec.shape == () else text
        return _tokens(raw.StringSplitV2(rows, "" if sep is None else sep, maxsplit=maxsplit), result_type)


def _per_string(input: Any, function: Callable[[Tensor], Any]) -> Any:
    """Puts each string's pieces in its place. `function` takes a vector, and gives ragged matrices."""
    text = fully_ragged(as_ragged_or_dense(input, dtypes.string))
    if isinstance(text, RaggedTensor):
        return nest.map_structure(text.with_flat_values, function(text.flat_values))
    if text.spec.rank:
        return function(text)
    return nest.map_structure(lambda pieces: pieces.values, function(arrays.expand_dims(text, 0)))


@export("compat.v2.strings.split")
def split_v2(input: Any, sep: Any = None, maxsplit: int = -1, name: str | None = None) -> Any:
    return _per_string(input, lambda rows: split(rows, sep, maxsplit, "RaggedTensor", name=name))


@export("strings.bytes_split")
def bytes_split(input: Any, name: str | None = None) -> Any:
    return _per_string(input, lambda rows: string_split(rows, "", result_type="RaggedTensor", name=name))


@export("substr")
def substr(input: Any, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    return raw.Substr(_text(input), pos, len, unit=unit, name=name)


export("strings.substr")(substr)


@export("strings.length")
def length(input: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    return raw.StringLength(_text(input), unit=unit, name=name)


@export("string_strip")
def string_strip(input: Any, name: str | None = None) -> Tensor:
    return raw.StringStrip(_text(input), name=name)


@export("strings.lower")
def lower(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    return raw.StringLower(_text(input), encoding=encoding, name=name)


@export("strings.upper")
def upper(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    return raw.StringUpper(_text(input), encoding=encoding, name=name)


@export("regex_replace")
def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    if isinstance(pattern, (str, bytes)) and isinstance(rewrite, (str, bytes)):
        texts = {"pattern": as_text(pattern), "rewrite": as_text(rewrite)}
        return raw.StaticRegexReplace(_text(input), **texts, replace_global=replace_global, name=name)
    return raw.RegexReplace(_text(input), pattern, rewrite, replace_global=replace_global, name=name)


@export("strings.regex_full_match")
def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    if isinstance(pattern, (str, bytes)):
        return raw.StaticRegexFullMatch(_text(input), pattern=as_text(pattern), name=name)
    return raw.RegexFullMatch(_text(input), pattern, name=name)


@export("strings.format")
def format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    inputs = inputs if isinstance(inputs, (list, tuple)) else [inputs]
    return raw.StringFormat(
        *inputs, template=template, placeholder=placeholder, summarize=summarize, name=name
    )


@export("encode_base64")
def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Tensor:
    return raw.EncodeBase64(_text(input), pad=pad, name=name)


@export("decode_base64")
def decode_base64(input: Any, name: str | None = None) -> Tensor:
    return raw.DecodeBase64(_text(input), name=name)


# Hashes


@export("string_to_hash_bucket_fast")
def string_to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    return raw.StringToHashBucketFast(_text(input), num_buckets=num_buckets, name=name)


@export("string_to_hash_bucket_strong")
def string_to_hash_bucket_strong(input: Any, num_buckets: int, key: Any, name: str | None = None) -> Tensor:
    return raw.StringToHashBucketStrong(_text(input), num_buckets=num_buckets, key=list(key), name=name)


@export("string_to_hash_bucket")
def string_to_hash_bucket(
    string_tensor: Any = None, num_buckets: int | None = None, name: str | None = None, input: Any = None
) -> Tensor:
    text = arrays.either("input", input, "string_tensor", string_tensor)
    return raw.StringToHashBucket(_text(text), num_buckets=num_buckets, name=name)


@export("fingerprint")
def fingerprint(data: Any, method: Any = "farmhash64", name: str | None = None) -> Tensor:
    return raw.Fingerprint(data, method, name=name)


def crossed(inputs: Any, name: str | None, **attrs: Any) -> SparseTensor:
    if not isinstance(inputs, (list, tuple)):
        raise TypeError("Inputs must be a list")

    def features(x: Tensor) -> Tensor:
        return x if x.dtype is dtypes.string else arrays.cast(x, dtypes.int64)

    given = list(map(convert_to_tensor_or_composite, inputs))
    parts = [(x.indices, features(x.values), x.dense_shape) for x in given if isinstance(x, SparseTensor)]
    flat = [part for group in zip(*parts) for part in group]
    flat += [features(x) for x in given if not isinstance(x, SparseTensor)]
    return SparseTensor(*raw.SparseCross(*flat, N=len(parts), **attrs, name=name))


@export("sparse.cross")
def cross(inputs: Any, name: str | None = None) -> SparseTensor:
    return crossed(inputs, name, hashed_output=False, num_buckets=0, hash_key=DEFAULT_KEY)


@export("sparse.cross_hashed")
def cross_hashed(
    inputs: Any, num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    return crossed(
        inputs, name, hashed_output=True, num_buckets=int(num_buckets), hash_key=hash_key or DEFAULT_KEY
    )


# Unicode


def _per_row(data: Any, function: Callable[[RaggedTensor], Any]) -> Any:
    """Replaces the last dimension. `function` takes a ragged matrix, and gives something for each row."""
    data = fully_ragged(data)
    if data.shape.ndims == 0:
        raise ValueError(f"The input must have a rank of at least 1 (at {user_line()})")
    if not isinstance(data, RaggedTensor):
        return function(RaggedTensor.from_tensor(data[None]))[0]
    return function(data) if data.ragged_rank == 1 else data.with_values(_per_row(data.values, function))


@export("strings.unicode_decode_with_offsets")
def unicode_decode_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[Any, Any]:
    def decode(text: Tensor) -> tuple[RaggedTensor, RaggedTensor]:
        splits, points, offsets = raw.UnicodeDecodeWithOffsets(
            text,
            input_encoding=input_encoding,
            errors=errors,
            replacement_char=replacement_char,
            replace_control_characters=replace_control_characters,
            name=name,
        )
        return RaggedTensor(points, splits), RaggedTensor(offsets, splits)

    return _per_string(input, decode)


@export("strings.unicode_decode")
def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    options = errors, replacement_char, replace_control_characters
    return unicode_decode_with_offsets(input, input_encoding, *options, name)[0]


@export("strings.unicode_encode")
def unicode_encode(
    input: Any,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    name: str | None = None,
) -> Tensor:
    points = as_ragged_or_dense(input, dtypes.int32)
    attrs = {"output_encoding": output_encoding, "errors": errors, "replacement_char": replacement_char}
    text = _per_row(points, lambda rows: raw.UnicodeEncode(*rows.parts(), **attrs, name=name))
    return text.to_tensor() if is_ragged(text) and not is_ragged(points) else text


@export("strings.unicode_split_with_offsets")
def unicode_split_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    name: str | None = None,
) -> tuple[Any, Any]:
    points, offsets = unicode_decode_with_offsets(input, input_encoding, errors, replacement_char, name=name)
    encode = lambda flat: unicode_encode(
        arrays.expand_dims(flat, 1), input_encoding, errors, replacement_char
    )
    return map_flat_values(encode, points), offsets


@export("strings.unicode_split")
def unicode_split(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    name: str | None = None,
) -> Any:
    return unicode_split_with_offsets(input, input_encoding, errors, replacement_char, name)[0]


@export("strings.unicode_transcode")
def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Tensor:
    return raw.UnicodeTranscode(
        _text(input),
        input_encoding=input_encoding,
        output_encoding=output_encoding,
        errors=errors,
        replacement_char=replacement_char,
        replace_control_characters=replace_control_characters,
        name=name,
    )


@export("strings.ngrams")
def ngrams(
    data: Any,
    ngram_width: Any,
    separator: str = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    widths = list(ngram_width) if isinstance(ngram_width, (list, tuple)) else [ngram_width]
    if min(widths) < 1 or (padding_width is not None and (padding_width < 1 or pad_values is None)):
        raise ValueError("ngram_width and padding_width must be positive, and the latter needs pad_values.")
    left, right = pad_values if isinstance(pad_values, (list, tuple)) else [pad_values or ""] * 2
    data = as_ragged_or_dense(data, dtypes.string)
    attrs = {
        "separator": as_text(separator),
        "ngram_widths": widths,
        "left_pad": as_text(left),
        "right_pad": as_text(right),
        "pad_width": 0 if pad_values is None else padding_width or -1,
        "preserve_short_sequences": preserve_short_sequences,
    }
    found = _per_row(data, lambda rows: RaggedTensor(*raw.StringNGrams(*rows.parts(), **attrs, name=name)))
    return found.to_tensor() if is_ragged(found) and not is_ragged(data) else found
