import pathlib
import subprocess

import numpy as np
import pytest

from graphkit.formats import checkpoints, protos
from graphkit.formats.checkpoints import table, tf_v2
from graphkit.graph import dtypes
from graphkit.graph.errors import DataLossError, NotFoundError, UnsupportedError


@pytest.mark.parametrize("name, format, type_count", [("v1", "tf-v1", 11), ("v2", "tf-v2", 15)])
def test_reads_every_dtype(written_by_tf, contents, name, format, type_count):
    reader = checkpoints.open_checkpoint(written_by_tf / name)
    types = [name.removeprefix("types/") for name in reader.variables if name.startswith("types/")]
    expected = {f"types/{t}": np.arange(6).reshape(2, 3).astype(dtypes.as_dtype(t).numpy) for t in types}
    expected.update(
        words=np.array([[b"", b"a\0"], ["é".encode(), b"x" * 200]], object),
        step=np.array(2**40),
        empty=np.zeros((0, 3), np.float32),
        minus=np.array(-5, np.int8),
        quantized=np.array([1, 2], np.int8),
    )
    assert (reader.format, len(types)) == (format, type_count)
    assert reader.variables["quantized"] == (dtypes.qint8, (2,))
    assert contents(reader.read_many()) == contents(expected)


@pytest.mark.parametrize("name", ["v1_sliced-?????-of-00002", "v2_sliced"])
def test_joins_slices_from_several_shards(written_by_tf, contents, name):
    expected = {
        "rows": np.arange(140, dtype=np.float32).reshape(70, 2),
        "columns": np.arange(10, dtype=np.int32).reshape(2, 5),
    }
    assert contents(checkpoints.open_checkpoint(written_by_tf / name).read_many()) == contents(expected)


def test_one_shard_of_a_sliced_variable_is_not_the_variable(written_by_tf):
    with pytest.raises(DataLossError, match="'rows'.*do not cover"):
        checkpoints.open_checkpoint(written_by_tf / "v1_sliced-00000-of-00002").read("rows")


def test_a_prefix_that_ends_in_a_slash(written_by_tf):
    prefix = checkpoints.read_state(written_by_tf / "nameless").model_checkpoint_path
    assert prefix == f"{written_by_tf}/nameless/"
    assert checkpoints.open_checkpoint(prefix).read("w").tolist() == [1.5, 2.5]


def test_a_missing_shard_is_named(written_by_tf):
    (written_by_tf / "v2_sliced.data-00001-of-00002").unlink()
    with pytest.raises(DataLossError, match="v2_sliced.data-00001-of-00002"):
        checkpoints.open_checkpoint(written_by_tf / "v2_sliced").read_many()


@pytest.mark.parametrize(
    "name, error, message",
    [
        ("v2.index", DataLossError, "Pass its prefix"),
        ("v2.data-00000-of-00001", DataLossError, "Pass its prefix"),
        ("nameless/checkpoint", DataLossError, "not a checkpoint file"),
        ("nameless", NotFoundError, "latest_checkpoint"),
        ("absent", NotFoundError, "absent"),
    ],
)
def test_the_wrong_path_is_explained(written_by_tf, name, error, message):
    with pytest.raises(error, match=message):
        checkpoints.open_checkpoint(written_by_tf / name)


def test_an_iterator_state_does_not_hide_the_arrays(tmp_path):
    checkpoints.write_checkpoint(tmp_path / "m", {"w": 1.5}, format="tf")
    entries = {key: value for key, value in table.Table(str(tmp_path / "m.index")).items() if key}
    entries[b"iterator"] = protos.BundleEntryProto(dtype="DT_VARIANT").SerializeToString()
    (tmp_path / "m.index").write_bytes(tf_v2.encode_index(entries, 1))
    reader = checkpoints.open_checkpoint(tmp_path / "m")
    assert reader.read("w") == 1.5
    with pytest.raises(UnsupportedError, match="iterator"):
        reader.read("iterator")


def test_writes_the_sizes_and_checksums_that_tensorflow_wrote(written_by_tf, tmp_path):
    reader = checkpoints.open_checkpoint(written_by_tf / "v2")
    order = sorted(reader.variables)
    checkpoints.write_checkpoint(
        tmp_path / "m", reader.read_many(), dtypes={"quantized": dtypes.qint8}, format="tf"
    )

    def entries(path):
        parsed = [protos.BundleEntryProto.FromString(v) for key, v in table.Table(str(path)).items() if key]
        return [(entry.dtype, entry.shape, entry.size, entry.crc32c) for entry in parsed]

    assert list(checkpoints.open_checkpoint(tmp_path / "m").variables) == order
    assert entries(tmp_path / "m.index") == entries(written_by_tf / "v2.index")


def test_snappy_literals_and_every_kind_of_copy():
    long = bytes(range(256)) + b"tail"
    compressed = b"\x9a\x02" + b"\xf4\x03\x01" + long + b"\x21\x04" + b"\x04ab" + b"\x22\x02\x00"
    compressed += b"\x1b\x13\x01\x00\x00"
    assert table._unsnappy(compressed) == long + long[:4] + b"ab" + b"ababababa" + long[:7]


COPY_THROUGH_TENSORFLOW = """
import sys
import tensorflow as tf
source, target = sys.argv[1:]
names, types = zip(*tf.train.NewCheckpointReader(source).get_variable_to_dtype_map().items())
whole = [""] * len(names)
values = tf.raw_ops.RestoreV2(prefix=source, tensor_names=names, shape_and_slices=whole, dtypes=types)
tf.Session().run(tf.raw_ops.SaveV2(prefix=target, tensor_names=names, shape_and_slices=whole, tensors=values))
"""


@pytest.mark.reference
def test_tensorflow_restores_a_bundle_bit_for_bit(tmp_path, every_kind, contents, run_python):
    script = pathlib.Path(__file__).parents[3] / "scripts" / "reference-env"
    python = subprocess.check_output([script, "tf1"], text=True).strip()
    arrays = every_kind | {f"many/{index}": np.array(index) for index in range(300)}
    checkpoints.write_checkpoint(tmp_path / "ours", arrays, format="tf")
    run_python(COPY_THROUGH_TENSORFLOW, tmp_path / "ours", tmp_path / "theirs", python=[python])
    assert contents(checkpoints.open_checkpoint(tmp_path / "theirs").read_many()) == contents(arrays)
