"""Damaged files give DataLossError or the right values: never wrong ones, and never another error."""

import contextlib
import json
import random
import shutil

import numpy as np
import pytest

from graphkit.formats import checkpoints, protos
from graphkit.formats.checkpoints import manifest, open_checkpoint, table, tf_v2
from graphkit.graph.errors import DataLossError, UnsupportedError


def mutated(rng, data):
    start = rng.randrange(len(data) + 1)
    patch = rng.choice([b"", b"\0", b"\xff" * 9 + b"\x01", b"\xff" * 7, rng.randbytes(1), rng.randbytes(3)])
    return data[:start] + patch + data[start + rng.choice([0, 1, len(patch)]) :]


def test_any_flip_or_truncation_in_our_folder_is_found(tmp_path):
    checkpoints.write_checkpoint(tmp_path / "m", {"dense/w": np.arange(300.0), "words": [b"a", b"bc"]})
    rng = random.Random(0)
    for path in (tmp_path / "m").rglob("*"):
        data = path.read_bytes() if path.is_file() else b""
        for position in rng.sample(range(len(data)), min(len(data), 20)):
            flipped = data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]
            for damaged in (flipped, data[:position]):
                path.write_bytes(damaged)
                with pytest.raises(DataLossError, match=str(path.relative_to(tmp_path))):
                    open_checkpoint(tmp_path / "m").read_many()
            path.write_bytes(data)


def test_damage_to_one_variable_spares_the_others(tmp_path):
    checkpoints.write_checkpoint(tmp_path / "m", {"a": 1, "b": 2})
    shutil.rmtree(tmp_path / "m" / "a")
    reader = open_checkpoint(tmp_path / "m")
    assert reader.read("b") == 2
    with pytest.raises(DataLossError, match="variable 'a'"):
        reader.read("a")


def test_an_index_without_its_folder(tmp_path):
    checkpoints.write_checkpoint(tmp_path / "m", {"a": 1})
    shutil.rmtree(tmp_path / "m")
    with pytest.raises(DataLossError, match="folder"):
        open_checkpoint(tmp_path / "m")


def test_a_save_over_a_damaged_checkpoint_works(tmp_path):
    checkpoints.write_checkpoint(tmp_path / "m", {"a": 1})
    (tmp_path / "m" / "graphkit.json").write_text("{")
    checkpoints.write_checkpoint(tmp_path / "m", {"a": 2})
    assert open_checkpoint(tmp_path / "m").read("a") == 2


@pytest.mark.parametrize(
    "name, prefix",
    [("v1", "v1"), ("v2.index", "v2"), ("v2.data-00000-of-00001", "v2"), ("v2_sliced.index", "v2_sliced")],
)
def test_damaged_tensorflow_files(written_by_tf, contents, name, prefix):
    expected = contents(open_checkpoint(written_by_tf / prefix).read_many())
    data, rng, found = (written_by_tf / name).read_bytes(), random.Random(0), 0
    for _ in range(200):
        (written_by_tf / name).write_bytes(rng.choice([mutated(rng, data), data[: rng.randrange(len(data))]]))
        try:
            assert contents(open_checkpoint(written_by_tf / prefix).read_many()) == expected
        except DataLossError as error:
            assert name in str(error)
            found += 1
    assert found > 150


def assert_consistent_or_refused(prefix):
    with contextlib.suppress(DataLossError, UnsupportedError):
        reader = open_checkpoint(prefix)
        for name, value in reader.read_many().items():
            assert (value.dtype, value.shape) == (
                reader.variables[name].dtype.numpy,
                reader.variables[name].shape,
            )


@pytest.mark.parametrize("name", ["v1", "v1_sliced-00000-of-00002", "v2.index", "v2_sliced.index"])
def test_fuzzed_entries_with_good_checksums(written_by_tf, name):
    entries, rng = dict(table.Table(str(written_by_tf / name)).items()), random.Random(0)
    prefix = name.removesuffix(".index").replace("-00000-", "-?????-")
    for _ in range(400):
        key = rng.choice(list(entries))
        (written_by_tf / name).write_bytes(table.encode(entries | {key: mutated(rng, entries[key])}))
        assert_consistent_or_refused(written_by_tf / prefix)


def test_fuzzed_blocks(written_by_tf):
    rng, refused = random.Random(0), 0
    block = (written_by_tf / "v2.index").read_bytes()[:500] + bytes(4)
    for _ in range(1000):
        for parse in (lambda data: list(table._entries(data)), table._unsnappy):
            try:
                parse(rng.choice([mutated(rng, block), rng.randbytes(rng.randrange(12))]))
            except ValueError:
                refused += 1
    assert refused > 1000


def test_fuzzed_manifests_with_good_checksums(tmp_path):
    checkpoints.write_checkpoint(tmp_path / "m", {"w": [1.0, 2.0], "s": [b"a"]}, stands_alone=True)
    path = tmp_path / "m" / "graphkit.json"
    text = path.read_text()
    junk = [None, -1, 7, 1e400, "", "x", "../m.index", "/dev/zero", "string", [], [2**62], [-1], [[]], {}]
    for variable in (None, "w", "s"):
        for field in json.loads(text)["variables"][variable] if variable else json.loads(text):
            for value in junk:
                fields = json.loads(text)
                (fields["variables"][variable] if variable else fields)[field] = value
                path.write_text(json.dumps(fields | {"crc32c": manifest.checksum(fields)}))
                assert_consistent_or_refused(tmp_path / "m")


@pytest.mark.parametrize("text, size", [("[" * 100_000, None), ("{}", 1 << 30)], ids=["nested", "oversized"])
def test_a_manifest_past_the_limits(tmp_path, text, size):
    checkpoints.write_checkpoint(tmp_path / "m", {"w": 1.0})
    with open(tmp_path / "m" / "graphkit.json", "w") as file:
        file.write(text)
        file.truncate(size)
    with pytest.raises(DataLossError, match="graphkit.json (is damaged|has .* bytes, and the limit)"):
        open_checkpoint(tmp_path / "m")


@pytest.mark.parametrize("dtype, size", [("DT_FLOAT", 4 << 40), ("DT_FLOAT", 8), ("DT_STRING", 8)])
def test_a_huge_claimed_shape_allocates_nothing(tmp_path, dtype, size):
    checkpoints.write_checkpoint(tmp_path / "m", {"w": 1.0}, format="tf")
    entry = protos.BundleEntryProto(dtype=dtype, shape={"dim": [{"size": 1 << 40}]}, size=size)
    (tmp_path / "m.index").write_bytes(tf_v2.encode_index({b"w": entry.SerializeToString()}, 1))
    with pytest.raises(DataLossError, match="'w'"):
        open_checkpoint(tmp_path / "m").read("w")
