import hashlib
import io
import pathlib
import tarfile
import zipfile

import numpy as np
import pytest

import graphkit as tf
from graphkit.graph.errors import DataLossError, UnavailableError
from graphkit.v1.keras import datasets
from tests.v1.file_probes import cifar_bytes, noise


@pytest.fixture(autouse=True)
def cache(server, tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setattr(datasets, "KERAS_URL", server.url)
    monkeypatch.setattr(datasets, "CIFAR_URL", server.url)
    return tmp_path / "datasets"


def tar_bytes(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "name, file",
    [
        ("mnist", "mnist.npz"),
        ("fashion_mnist", "fashion-mnist/train-images-idx3-ubyte.gz"),
        ("cifar100", "cifar-100-python.tar.gz"),
    ],
)
def test_a_missing_data_set_says_where_to_put_it(name, file, cache):
    with pytest.raises(UnavailableError, match=f"save it as {cache / file}"):
        getattr(tf.keras.datasets, name).load_data()


def test_cifar10_is_checked_unpacked_and_laid_out(server, monkeypatch):
    names = [f"data_batch_{number}" for number in range(1, 6)] + ["test_batch"]
    data = tar_bytes({f"cifar-10-batches-py/{name}": cifar_bytes(2, "labels") for name in names})
    server.files["cifar-10-python.tar.gz"] = data
    with pytest.raises(DataLossError, match="checksum"):
        tf.keras.datasets.cifar10.load_data()
    monkeypatch.setitem(datasets.CHECKSUMS, "cifar-10-python.tar.gz", hashlib.sha256(data).hexdigest())
    (x, y), (x_test, _) = tf.keras.datasets.cifar10.load_data()
    assert (x.shape, y.shape, y.dtype, len(x_test)) == ((10, 32, 32, 3), (10, 1), np.uint8, 2)
    assert x[3, 4, 5, 2] == noise(2, 3072)[1, 2 * 1024 + 4 * 32 + 5]


def test_a_short_file_is_named(cache):
    cache.mkdir()
    (cache / "mnist.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(DataLossError, match="mnist.npz is short or damaged"):
        tf.keras.datasets.mnist.load_data()


def test_get_file_unpacks(server, cache):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("photos/b", "2")
    server.files.update({"t": tar_bytes({"photos/a": b"1"}), "z": buffer.getvalue(), "page": b"<html>"})
    folder = pathlib.Path(tf.keras.utils.get_file("photos", server.url + "t", untar=True))
    assert tf.keras.utils.get_file("more.zip", server.url + "z", extract=True) == str(cache / "more.zip")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a": "1", "b": "2"}
    with pytest.raises(DataLossError, match="bad.zip"):
        tf.keras.utils.get_file("bad.zip", server.url + "page", extract=True)


def test_load_img_names_a_short_file(tmp_path):
    path = tmp_path / "cat.JPG"
    tf.keras.preprocessing.image.save_img(path, noise(40, 40, 4))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(OSError, match="cat.JPG"):
        tf.keras.preprocessing.image.load_img(path)


def test_a_tokenizer_survives_json():
    text = tf.keras.preprocessing.text
    tokenizer = text.Tokenizer(oov_token="?")
    tokenizer.fit_on_texts(["b a b"])
    loaded = text.tokenizer_from_json(tokenizer.to_json())
    assert loaded.texts_to_sequences(["a b c"]) == [[3, 2, 1]] and loaded.sequences_to_texts([[2]]) == ["b"]
