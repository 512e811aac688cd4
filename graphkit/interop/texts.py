"""Makes up strings that a graph may accept: images, `tf.Example`s, words and numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from graphkit.compiler.ir import Constant, Node
from graphkit.formats import images, protos
from graphkit.graph.dtypes import DType

Text = Callable[[np.random.Generator, int], bytes]
"""Makes up a string, of about some size."""
_IMAGE_DECODERS = ("DecodeJpeg", "DecodeAndCropJpeg", "DecodePng", "DecodeImage")


def _image(random: np.random.Generator, size: int) -> bytes:
    return images.encode_jpeg(random.integers(0, 256, (4 * size, 6 * size, 3), np.uint8))


def _words(random: np.random.Generator, size: int) -> bytes:
    return b" ".join(b"%d" % number for number in random.integers(0, 9, 1 + random.integers(size)))


def _number(random: np.random.Generator, size: int) -> bytes:
    return b"%d" % random.integers(2)


def _features(node: Node) -> Iterator[tuple[str, DType, int | None]]:
    """The key, dtype and length of each feature that a node parses. None is for any length."""
    attrs = node.attrs
    kinds, dense = attrs["sparse_types"], attrs["dense_shapes"]
    if node.op.name == "ParseSingleExample":
        keys = [*attrs["sparse_keys"], *attrs["dense_keys"]]
    else:
        named = node.inputs[2 : 2 + len(kinds) + len(dense)]
        keys = [x.array.item().decode(errors="replace") if isinstance(x, Constant) else "" for x in named]
    lengths = [None] * len(kinds) + [int(np.prod([n for n in shape if n and n > 0])) for shape in dense]
    return zip(keys, [*kinds, *(x.dtype for x in node.outputs[3 * len(kinds) :])], lengths)


def _examples(parsers: Sequence[Node], inner: Text) -> Text:
    def example(random: np.random.Generator, size: int) -> bytes:
        made = protos.Example()
        for key, dtype, length in (feature for node in parsers for feature in _features(node)):
            feature, count = made.features.feature[key], length or 1
            if dtype.kind == "S":
                feature.bytes_list.value[:] = [inner(random, size) for _ in range(count)]
            elif dtype.is_floating:
                feature.float_list.value[:] = random.random(count)
            else:
                feature.int64_list.value[:] = random.integers(0, 2, count)
        return made.SerializeToString(deterministic=True)

    return example


def texts_for(nodes: Sequence[Node]) -> list[Text]:
    """The kinds of string that the graph may take, the likeliest first."""
    decodes = any(node.op.name in _IMAGE_DECODERS for node in nodes)
    plain: list[Text] = [*[_image] * decodes, _words, _number]
    parsers = [node for node in nodes if node.op.name in ("ParseExample", "ParseSingleExample")]
    return [_examples(parsers, inner) for inner in plain if parsers] + plain
