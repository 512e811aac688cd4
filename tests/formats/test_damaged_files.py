"""Damaged input gives the right data or an error that names the file: never other data, never a crash."""

import gzip
import io
import os
import pickle
import random
import struct
import tracemalloc

import numpy as np
import pytest

from graphkit.formats import arrays, csv, events, idx, images, tfrecord
from graphkit.graph.errors import DataLossError, InvalidArgumentError
from tests.v1.file_probes import cifar_bytes, idx_bytes, noise


def mutants(data, count=250):
    """Copies with a flipped bit, an overwritten byte, a gap or a missing end."""
    rng = random.Random(len(data))
    for _ in range(count):
        at = rng.randrange(1, min(len(data), rng.choice([200, len(data)])))
        middle = rng.choice([bytes([data[at] ^ 1 << rng.randrange(8)]), rng.randbytes(1), b"", None])
        yield data[:at] if middle is None else data[:at] + middle + data[at + 1 :]


def survivors(path, data, read):
    """What `read` returns for the mutants that it accepts."""
    results, refused = [], 0
    for mutant in mutants(data):
        path.write_bytes(mutant)
        try:
            results.append(read(path))
        except DataLossError as error:
            assert path.name in str(error)
            refused += 1
    assert refused > 50
    return results


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records(compression, tmp_path):
    path, records = tmp_path / "train.tfrecord", [b"alpha", b"gamma", b"", bytes(range(90))]
    with tfrecord.RecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    for got in survivors(path, path.read_bytes(), lambda p: list(tfrecord.read_records(p, compression))):
        assert got == (records if compression else records[: len(got)])


@pytest.mark.parametrize("compress", [False, True])
def test_a_false_record_length_allocates_nothing(compress, tmp_path):
    length = struct.pack("<Q", 1 << 60)
    data = length + struct.pack("<I", tfrecord.masked_crc(length)) + b"rest"
    (tmp_path / "r").write_bytes(gzip.compress(data) if compress else data)
    with pytest.raises(DataLossError, match="truncated record at 0"):
        list(tfrecord.read_records(tmp_path / "r", "GZIP" if compress else ""))


def test_records_stream_in_bounded_memory(tmp_path):
    with tfrecord.RecordWriter(tmp_path / "r", "GZIP", level=1) as writer:
        for _ in range(300):
            writer.write(bytes(100_000))
    tracemalloc.start()
    total = sum(map(len, tfrecord.read_records(tmp_path / "r", "GZIP")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 30_000_000 and peak < 3_000_000


def test_a_dropped_writer_finishes_its_file_and_gzip_files_concatenate(tmp_path):
    path = tmp_path / "r"
    tfrecord.RecordWriter(path, "GZIP").write(b"kept")
    path.write_bytes(path.read_bytes() * 2)
    assert list(tfrecord.read_records(path, "GZIP")) == [b"kept", b"kept"]
    with pytest.raises(DataLossError, match="compression_type='GZIP'"):
        list(tfrecord.read_records(path))


def test_idx(tmp_path):
    array = noise(4, 3, 2)
    for got in survivors(tmp_path / "images.gz", gzip.compress(idx_bytes(array), mtime=0), idx.read):
        np.testing.assert_array_equal(got, array)
    for got in survivors(tmp_path / "images", idx_bytes(array), idx.read):
        assert got.shape == array.shape


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(save, tmp_path):
    array, buffer = np.asfortranarray(noise(3, 4).astype(">f4")), io.BytesIO()
    save(buffer, x=array)
    for (got,) in survivors(tmp_path / "set.npz", buffer.getvalue(), lambda p: arrays.read_npz(p, ["x"])):
        np.testing.assert_array_equal(got, array)


def test_cifar(tmp_path):
    for got, labels in survivors(tmp_path / "batch", cifar_bytes(1, "labels"), arrays.read_cifar):
        assert got.shape == (1, 3, 32, 32) and labels.shape == (1,)


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_pickles_of_plain_data(protocol, tmp_path):
    (tmp_path / "p").write_bytes(
        pickle.dumps({"a": [noise(2, 3).T.astype(">i2"), np.int64(5), b""]}, protocol)
    )
    array, number, empty = arrays.read_pickle(tmp_path / "p")["a"]
    assert (array.tolist(), number, empty) == (noise(2, 3).T.tolist(), 5, b"")


def test_a_python_2_pickle(tmp_path):
    (tmp_path / "p").write_bytes(
        b"\x80\x02}U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x02\x85"
        b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x02\x07\xfftbs."
    )
    assert arrays.read_pickle(tmp_path / "p")[b"data"].tolist() == [7, 255]


def test_pickles_run_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "batch").write_bytes(pickle.dumps({"data": Trap()}))
    np.savez(tmp_path / "set.npz", x=np.array([Trap()]))
    with pytest.raises(DataLossError, match="batch.*mkdir"):
        arrays.read_cifar(tmp_path / "batch")
    with pytest.raises(DataLossError, match="set.npz.*mkdir"):
        arrays.read_npz(tmp_path / "set.npz", ["x"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "bmp"])
def test_images(kind):
    pixels = noise(9, 8, 3)
    data, refused = getattr(images, f"encode_{kind}")([pixels] if kind == "gif" else pixels), 0
    for mutant in mutants(data, 120):
        try:
            got = images.decode(mutant, 3)
        except InvalidArgumentError:
            refused += 1
        else:
            assert got.shape[2] == 3 and (kind != "png" or (got == pixels).all())
    assert refused > 20


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_round_trip(channels, dtype):
    pixels = np.random.RandomState(0).randint(0, 65536, (channels, 5, 3)).astype(dtype).T
    np.testing.assert_array_equal(images.decode(images.encode_png(pixels), dtype=dtype), pixels, strict=True)


def test_lossy_and_animated_round_trips():
    flat = np.full((2, 8, 8, 3), [[[[200, 40, 90]]], [[[0, 255, 7]]]], np.uint8)
    np.testing.assert_array_equal(images.decode_gif(images.encode_gif(flat)), flat)
    np.testing.assert_allclose(images.decode(images.encode_jpeg(flat[0])), flat[0].astype(int), atol=2)
    with pytest.raises(InvalidArgumentError, match="2 frames"):
        images.decode(images.encode_gif(flat))


def test_csv_rows_as_spreadsheets_save_them(tmp_path):
    (tmp_path / "t.csv").write_bytes(b'\xef\xbb\xbf"a",b\r\n"x\r\n""y""",\rlast,1\n\n')
    rows = [(1, [b"a", b"b"]), (2, [b'x\r\n"y"', b""]), (4, [b"last", b"1"]), (5, [b""])]
    assert list(csv.read_rows(tmp_path / "t.csv")) == rows


def test_csv_errors_name_the_line(tmp_path):
    refused = 0
    for mutant in mutants(b'a,"b,c"\n1,"2""3"\r\n"x\ny",z\n'):
        (tmp_path / "t.csv").write_bytes(mutant)
        try:
            list(csv.read_rows(tmp_path / "t.csv"))
        except InvalidArgumentError as error:
            refused += "t.csv, line " in str(error) or pytest.fail(str(error))
    assert refused > 20


def test_csv_columns():
    defaults = [np.array([7], np.int32), np.array([], object)]
    numbers, words = csv.decode_records(
        [[b"NA,x,a"], [b"2,x,b"]], defaults, na_value=b"NA", select_cols=[0, 2]
    )
    assert (numbers.tolist(), words.tolist()) == ([[7], [2]], [[b"a"], [b"b"]])
    with pytest.raises(InvalidArgumentError, match="Field 1 is required but missing in record 1"):
        csv.decode_records([b"1,a", b"1,"], defaults)


@pytest.mark.parametrize("value, word", [(np.nan, "Nan"), (-np.inf, "Infinity")])
def test_a_histogram_refuses_what_is_not_finite(value, word):
    with pytest.raises(InvalidArgumentError, match=f"{word} in summary histogram for: weights"):
        events.histogram([1.0, value], "weights")
