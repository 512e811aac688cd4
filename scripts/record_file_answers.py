"""Records what TensorFlow 1.15.5 does with files. Run it with that TensorFlow's Python.

It writes tests/v1/file_answers.json, from tests/v1/file_probes.py, and tests/formats/tf_answers.json.
"""

import base64
import io
import json
import os
import struct
import sys
import tempfile
import zlib

import numpy as np
import tensorflow as tf
from PIL import Image

TESTS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "tests")
sys.path.insert(0, os.path.join(TESTS, "v1"))
import file_probes  # noqa: E402
from file_probes import noise, outcome, plain  # noqa: E402

NUMBERS = [
    " 1 ",
    "+1",
    "-0",
    "007",
    "1.",
    ".5",
    "1e3",
    "1e",
    "1_0",
    "0x1F",
    "-inf",
    "Infinity",
    "NaN",
    "1e99",
]
NUMBERS += ["2147483648", "-2147483648", "9223372036854775808", " ", "1,5", "\ufeff1", "1\r", "1 2", "--1"]


def text(data):
    return base64.b64encode(data).decode()


def png(colour_type, depth, transparent=False):
    """A PNG of a kind that Pillow may be unable to write."""
    row = (4 * {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type] * depth + 7) // 8
    rows = noise(2, row) % 8 if (colour_type, depth) == (3, 8) else noise(2, row)
    chunks = [b"IHDR" + struct.pack(">IIBB3x", 4, 2, depth, colour_type)]
    if colour_type == 3:
        chunks.append(b"PLTE" + noise(16, 3).tobytes())
    if transparent:
        first = rows[0, : 3 if colour_type else 1].astype(">u2").tobytes()
        chunks.append(b"tRNS" + (noise(6).tobytes() if colour_type == 3 else first))
    chunks += [b"IDAT" + zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes()), b"IEND"]
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def saved(pixels, kind, mode=None, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels, mode).save(buffer, kind, **options)
    return buffer.getvalue()


def image_answers(run):
    kinds = [
        (0, 1),
        (0, 2),
        (0, 8),
        (0, 16),
        (2, 8),
        (2, 16),
        (3, 4),
        (3, 8),
        (4, 8),
        (4, 16),
        (6, 8),
        (6, 16),
    ]
    kinds += [(0, 8, True), (2, 8, True), (3, 8, True)]
    png_options = [{"channels": c, "dtype": t} for c in (0, 1, 3, 4) for t in ("uint8", "uint16")]
    cases = [("png %s" % (kind,), png(*kind), "decode_png", png_options) for kind in kinds]
    jpeg_options = [
        {"channels": 0},
        {"channels": 1},
        {"channels": 3},
        {"channels": 4},
        {"ratio": 2},
        {"ratio": 8},
    ]
    jpeg_options += [{"dct_method": "INTEGER_ACCURATE"}, {"fancy_upscaling": False}]
    for name, data in [
        ("grey", saved(noise(5, 7), "JPEG", optimize=True)),
        ("4:4:4", saved(noise(5, 7, 3), "JPEG", subsampling=0, optimize=True)),
        ("4:2:2", saved(noise(9, 18, 3), "JPEG", subsampling=1, optimize=True)),
        ("4:2:0", saved(noise(19, 17, 3), "JPEG", subsampling=2, optimize=True)),
        ("4:2:0 even", saved(noise(6, 8, 3), "JPEG", subsampling=2, progressive=True)),
        ("CMYK", saved(noise(5, 7, 4), "JPEG", "CMYK", optimize=True)),
    ]:
        cases.append(("jpeg " + name, data, "decode_jpeg", jpeg_options))
    second = [Image.fromarray(noise(2, 3, 3)[::-1])]
    cases.append(
        ("gif", saved(noise(2, 3, 3), "GIF", save_all=True, append_images=second), "decode_gif", [{}])
    )
    cases += [("bmp %d" % c, saved(noise(2, 3, c), "BMP"), "decode_bmp", [{}]) for c in (3, 4)]
    cases.append(("bmp 1", saved(noise(2, 3), "BMP"), "decode_bmp", [{}]))

    def decoded(function, data, options):
        return run(getattr(tf.image, function)(data, **options))

    answers = {}
    for name, data, function, option_sets in cases:
        results = [outcome(decoded, function, data, options) for options in option_sets]
        results = [r if isinstance(r, str) else [r.shape, zlib.crc32(r.tobytes())] for r in results]
        answers[name] = [text(data), function, list(zip(option_sets, results))]
    return answers


def csv_answers(run):
    record = tf.placeholder(tf.string)
    random = np.random.RandomState(0)
    lines = {"".join(random.choice(list('aab,,,""\r\n '), random.randint(7))) for _ in range(400)}
    answers = {}
    for quotes in (True, False):
        decoders = [tf.decode_csv(record, [["?"]] * count, use_quote_delim=quotes) for count in range(1, 9)]
        for line in sorted(lines):
            found = [outcome(run, decoder, {record: line}) for decoder in decoders]
            fields = [[field.decode() for field in each] for each in found if not isinstance(each, str)]
            answers.setdefault(line, []).append(fields[0] if fields else None)
    numbers = {}
    for dtype in ("int32", "int64", "float32", "float64"):
        (number,) = tf.decode_csv(record, [tf.constant([], dtype)], ";")
        numbers[dtype] = {each: str(plain(outcome(run, number, {record: each}))) for each in NUMBERS}
    return answers, numbers


def record_files():
    answers = {}
    for compression in ("", "GZIP", "ZLIB"):
        with tf.io.TFRecordWriter("records", compression) as writer:
            for record in (b"first", b"", b"\0" * 40):
                writer.write(record)
        with open("records", "rb") as file:
            answers[compression] = text(file.read())
    return answers


def format_answers():
    with tf.Graph().as_default(), tf.Session() as session:
        arrays = [[], [0.0], [1e-12, -1e-13, 1.1e-12, 3e20, -1e30], [1.0, 1.0, 1.05, 1.2, -7.5, 0.0]]
        summaries = [
            session.run(tf.summary.histogram("h", tf.constant(values, tf.float64))) for values in arrays
        ]
        histograms = [tf.Summary.FromString(each).value[0].histo.SerializeToString() for each in summaries]
        answers = {"histograms": list(zip(arrays, map(text, histograms))), "records": record_files()}
        answers["fields"], answers["numbers"] = csv_answers(session.run)
        answers["images"] = image_answers(session.run)
    return answers


def use_local_cache():
    """Keras would replace the probes' small files with downloads, since their checksums differ."""

    def local_file(name, origin, cache_subdir="datasets", **options):
        return os.path.join(cache_subdir, name)

    for name in "mnist fashion_mnist cifar10 cifar100 imdb reuters boston_housing".split():
        file_probes.internal(tf, "python.keras.datasets." + name).get_file = local_file


def in_empty_folder(function, *args):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        return plain(function(*args))


def write(path, answers):
    lines = ["%s: %s" % (json.dumps(name), json.dumps(value)) for name, value in answers.items()]
    with open(os.path.join(TESTS, path), "w") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    use_local_cache()
    write("v1/file_answers.json", {name: in_empty_folder(f, tf) for name, f in file_probes.PROBES.items()})
    write("formats/tf_answers.json", in_empty_folder(format_answers))
