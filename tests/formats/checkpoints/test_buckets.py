"""Checkpoints in a bucket, on a server on loopback."""

import errno
import itertools

import numpy as np
import pytest

from graphkit.formats import checkpoints, files, protos, storage
from graphkit.formats.checkpoints import open_checkpoint, write_checkpoint
from graphkit.graph.errors import OpError


def test_a_checkpoint_is_saved_listed_replaced_and_removed(any_bucket, write, tmp_path):
    prefix = f"{any_bucket}/run/m"
    for value in (1, 2):
        write(prefix, {f"only/{value}": np.full(3, value), "word": b"a"}, extra_files={".meta": b"graph"})
    checkpoints.write_state(
        f"{any_bucket}/run", protos.CheckpointState(model_checkpoint_path=prefix), None, True
    )
    assert checkpoints.read_state(f"{any_bucket}/run").model_checkpoint_path == prefix
    np.testing.assert_equal(open_checkpoint(prefix).read_many(), {"only/2": [2, 2, 2], "word": b"a"})
    write(tmp_path / "m", {"only/2": np.full(3, 2), "word": b"a"}, extra_files={".meta": b"graph"})
    assert storage.find(f"{any_bucket}/run") == ["checkpoint", *storage.find(str(tmp_path))]
    checkpoints.remove_checkpoint(prefix)
    assert storage.find(any_bucket) == ["run/checkpoint"]


@pytest.mark.slow
@pytest.mark.parametrize("format", ["orbax", "both"])
def test_a_connection_that_is_lost_at_any_write_leaves_a_whole_checkpoint(bucket, monkeypatch, format):
    prefix, seen = f"{bucket}/m", set()
    save = lambda value: write_checkpoint(prefix, {"w": value}, None, {".meta": b"%d" % value}, format=format)
    for last in itertools.count(0, 3):
        save(1)
        steps = itertools.count()

        def failing(call, steps=steps, last=last):
            def write(*paths):
                if next(steps) >= last:
                    raise OSError(errno.ECONNRESET, "Connection reset")
                call(*paths)

            return write

        with monkeypatch.context() as patch:
            for name in ("copy", "remove", "rmtree"):
                patch.setattr(storage, name, failing(getattr(storage, name)))
            try:
                save(2)
                break
            except OpError as error:
                assert "Connection reset" in error.message
        value = open_checkpoint(prefix).read("w").item()
        assert files.read_bytes(prefix + ".meta") == b"%d" % value
        seen.add(value)
    assert seen == {1, 2} and open_checkpoint(prefix).read("w") == 2
