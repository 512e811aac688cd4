import gzip

import numpy as np
import pytest
from tensorflow.contrib.learn.python.learn.datasets import base
from tensorflow.examples.tutorials.mnist import input_data

from graphkit.graph.errors import DataLossError, UnavailableError
from tests.v1.file_probes import idx_bytes, noise, put_idx_set


def test_mnist_files_may_be_unpacked_or_come_from_a_mirror(server, tmp_path):
    put_idx_set(tmp_path)
    packed, moved = tmp_path / "t10k-images-idx3-ubyte.gz", tmp_path / "t10k-labels-idx1-ubyte.gz"
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(gzip.decompress(packed.read_bytes()))
    server.files[moved.name] = moved.read_bytes()
    packed.unlink()
    moved.unlink()
    data = input_data.read_data_sets(tmp_path, dtype=np.uint8, validation_size=0, source_url=server.url)
    np.testing.assert_array_equal(data.test.images, noise(3, 2, 2).reshape(3, 4))
    assert server.requests == [moved.name]


def test_missing_and_mismatched_mnist_files_are_named(server, tmp_path):
    with pytest.raises(UnavailableError, match="train-images-idx3-ubyte.gz.*t10k-labels-idx1-ubyte.gz"):
        input_data.read_data_sets(tmp_path, source_url=server.url)
    put_idx_set(tmp_path)
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(idx_bytes(noise(6)))
    with pytest.raises(DataLossError, match="train-labels.*6 labels for 7 images"):
        input_data.read_data_sets(tmp_path, source_url=server.url)


@pytest.mark.parametrize(
    "text, line", [("3,1\n1,0\n2,1\n", 1), ("2,1\n1,0\nx,1\n", 3), ("2,1\n1,0\n1,2,1\n", 3)]
)
def test_a_bad_table_names_its_line(text, line, tmp_path):
    (tmp_path / "iris.csv").write_text(text)
    with pytest.raises(ValueError, match=f"iris.csv, line {line}:"):
        base.load_csv_with_header(tmp_path / "iris.csv", int, float)
