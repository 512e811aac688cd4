"""Ops that give serialized `Summary` messages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.formats import events, images, protos, wav
from graphkit.formats.tensor_proto import array_to_proto
from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array, Spec
from graphkit.ops.data.common import host_op, scalar
from graphkit.ops.data.decoding import parsed
from graphkit.ops.values import single

_MESSAGE = scalar(dtypes.string)
_BAD_COLOUR = np.uint8([255, 0, 0, 255])


def _summary(*values: dict[str, Any]) -> bytes:
    return protos.Summary(value=values).SerializeToString()


def _text(tag: bytes) -> str:
    with errors.as_invalid_argument(f"The tag {tag!r} is not UTF-8"):
        return tag.decode()


def _tag(tag: Array) -> str:
    return _text(single(tag, "The tag"))


def _scalar_rule(tags: Spec, values: Spec) -> Spec:
    if values.dtype.kind not in "iuf":
        raise TypeError(f"A summary needs real numbers, not {values.dtype.name}")
    return _MESSAGE()


@host_op("ScalarSummary", _scalar_rule, kinds="S")
def _scalar(xp: Backend, tags: Array, values: Array) -> bytes:
    if tags.shape != values.shape and (tags.ndim > 1 or values.ndim > 1 or tags.size != values.size):
        raise errors.InvalidArgumentError.of(
            f"tags and values not the same shape: {list(tags.shape)} != {list(values.shape)} (tag {tags})"
        )
    return _summary(
        *[{"tag": _text(tag), "simple_value": float(x)} for tag, x in zip(tags.flat, values.flat)]
    )


@host_op("HistogramSummary", _scalar_rule, kinds="S")
def _histogram(xp: Backend, tag: Array, values: Array) -> bytes:
    return _summary({"tag": _tag(tag), "histo": events.histogram(values, _tag(tag))})


def _tagged(tag: Array, kind: str, batch: Array, limit: int) -> Iterator[tuple[str, Array]]:
    for i, item in enumerate(batch[:limit]):
        yield f"{_tag(tag)}/{kind}" + (f"/{i}" if limit > 1 else ""), item


def _pixels(image: Array) -> Array:
    """Floats scaled to bytes. Zero is black, or grey if any value is negative."""
    if image.dtype == np.uint8:
        return image
    image = image.astype(np.float32)
    finite = np.isfinite(image).all(-1, keepdims=True)
    low, high = image.min(where=finite, initial=0), image.max(where=finite, initial=0)
    extent, span, offset = (max(-low, high), 127, 128) if low < 0 else (high, 255, 0)
    scale = np.float32(0 if extent < 1e-6 else span / extent)
    return np.where(finite, image * scale + offset, _BAD_COLOUR[: image.shape[-1]]).astype(np.uint8)


def _image_rule(tag: Spec, tensor: Spec, *, max_images: int) -> Spec:
    if tensor.dtype is not dtypes.uint8 and not tensor.dtype.is_floating:
        raise TypeError(f"An image summary needs uint8 or floats, not {tensor.dtype.name}")
    if max_images < 1:
        raise ValueError(f"max_outputs must be at least 1, but is {max_images}")
    return _MESSAGE()


@host_op("ImageSummary", _image_rule, kinds="S")
def _image(xp: Backend, tag: Array, tensor: Array, *, max_images: int = 3) -> bytes:
    if tensor.ndim != 4 or tensor.shape[3] not in (1, 3, 4):
        raise errors.InvalidArgumentError.of(
            f"Tensor must be 4-D with last dim 1, 3, or 4, not {shapes.show(tensor.shape)}"
        )
    size = dict(zip(("height", "width", "colorspace"), tensor.shape[1:]))
    return _summary(
        *[
            {"tag": label, "image": size | {"encoded_image_string": images.encode_png(_pixels(image))}}
            for label, image in _tagged(tag, "image", tensor, max_images)
        ]
    )


@host_op("AudioSummaryV2", _MESSAGE, kinds="S")
def _audio(xp: Backend, tag: Array, tensor: Array, sample_rate: Array, *, max_outputs: int = 3) -> bytes:
    xp.check(tensor.ndim in (2, 3), "Tensor must be 3-D or 2-D, got: {}", shapes.show(tensor.shape))
    clips, rate = np.atleast_3d(tensor), float(single(sample_rate, "sample_rate"))
    _, frames, channels = clips.shape
    xp.check(rate > 0, "sample_rate must be > 0")
    fits = 0 < channels < 2**15 and 2 * rate * channels < 2**32  # The widths of the header.
    xp.check(fits or not len(clips), f"A WAV file cannot hold {channels} channels at a sample_rate of {rate}")
    about = {
        "sample_rate": rate,
        "length_frames": frames,
        "num_channels": channels,
        "content_type": "audio/wav",
    }
    return _summary(
        *[
            {"tag": label, "audio": about | {"encoded_audio_string": wav.encode(clip, max(1, round(rate)))}}
            for label, clip in _tagged(tag, "audio", clips, max_outputs)
        ]
    )


@host_op("TensorSummaryV2", _MESSAGE, kinds="S")
def _tensor(xp: Backend, tag: Array, tensor: Array, serialized_summary_metadata: Array) -> bytes:
    metadata = parsed("SummaryMetadata", single(serialized_summary_metadata, "The metadata"))
    return _summary({"tag": _tag(tag), "tensor": array_to_proto(tensor), "metadata": metadata})


@host_op("MergeSummary", _MESSAGE, kinds="S")
def _merge(xp: Backend, *inputs: Array) -> bytes:
    from google.protobuf.message import DecodeError

    try:
        merged = protos.Summary.FromString(b"".join(item for x in inputs for item in x.flat))
    except DecodeError:
        raise errors.InvalidArgumentError.of("Could not parse one of the summary inputs") from None
    seen = set()
    for value in merged.value:
        if value.tag and value.tag in seen:
            raise errors.InvalidArgumentError.of(f"Duplicate tag {value.tag} found in summary inputs")
        seen.add(value.tag)
    return merged.SerializeToString()
