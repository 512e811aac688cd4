"""The parsers against answers that scripts/record_file_answers.py took from TensorFlow 1.15.5."""

import base64
import json
import pathlib
import zlib

import numpy as np
import pytest

from graphkit.formats import csv, events, images, protos, tfrecord
from graphkit.graph.errors import InvalidArgumentError

ANSWERS = json.loads(pathlib.Path(__file__).with_name("tf_answers.json").read_text())


def outcome(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except InvalidArgumentError:
        return "InvalidArgumentError"


@pytest.mark.parametrize("name", ANSWERS["images"])
def test_images_decode_to_the_same_pixels(name):
    data, function, cases = ANSWERS["images"][name]
    wrong = []
    for options, want in cases:
        got = outcome(getattr(images, function), base64.b64decode(data), **options)
        if isinstance(got, str) != isinstance(want, str):
            wrong.append((options, want))
        elif not isinstance(got, str) and [list(got.shape), zlib.crc32(got.tobytes())] != want:
            wrong.append((options, want))
    assert wrong == []


def test_csv_fields():
    for line, answers in ANSWERS["fields"].items():
        for quotes, want in zip((True, False), answers):
            got = outcome(csv.split_fields, line.encode(), b",", quotes)
            fields = None if isinstance(got, str) else [field.decode() or "?" for field in got] or None
            assert fields == want, (line, quotes)


@pytest.mark.parametrize("dtype", ANSWERS["numbers"])
def test_csv_numbers(dtype):
    def read(text):
        return csv.decode_records(text.encode(), [np.array([], dtype)], b";")[0].item()

    assert {text: str(outcome(read, text)) for text in ANSWERS["numbers"][dtype]} == ANSWERS["numbers"][dtype]


@pytest.mark.parametrize("values, want", ANSWERS["histograms"])
def test_histograms(values, want):
    got, want = events.histogram(np.array(values)), protos.HistogramProto.FromString(base64.b64decode(want))
    assert (got.sum, got.sum_squares) == pytest.approx((want.sum, want.sum_squares), rel=1e-14)
    got.sum, got.sum_squares = want.sum, want.sum_squares
    assert got == want


@pytest.mark.parametrize("compression", ANSWERS["records"])
def test_records(compression, tmp_path):
    (tmp_path / "r").write_bytes(base64.b64decode(ANSWERS["records"][compression]))
    assert list(tfrecord.read_records(tmp_path / "r", compression)) == [b"first", b"", b"\0" * 40]
