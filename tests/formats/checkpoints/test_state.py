import os

import pytest

from graphkit.formats import protos
from graphkit.formats.checkpoints import read_state, write_checkpoint, write_state
from graphkit.graph.errors import DataLossError


def state_of(*prefixes):
    return protos.CheckpointState(model_checkpoint_path=prefixes[-1], all_model_checkpoint_paths=prefixes)


def test_relative_prefixes_are_stored_relative_to_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("run")
    write_state("run", state_of("other/m-1", "run/é-2"))
    assert (tmp_path / "run" / "checkpoint").read_text("utf-8").splitlines() == [
        'model_checkpoint_path: "é-2"',
        'all_model_checkpoint_paths: "../other/m-1"',
        'all_model_checkpoint_paths: "é-2"',
    ]
    assert read_state("run") == state_of("run/../other/m-1", "run/é-2")


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("name", ["m", ""])
def test_a_moved_folder(tmp_path, relative, name):
    write_checkpoint(f"{tmp_path}/old/{name}", {}, format="tf")
    write_state(tmp_path / "old", state_of(f"{tmp_path}/old/{name}"), "latest", relative)
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert (str(tmp_path) in (moved / "latest").read_text()) != relative
    assert read_state(moved, "latest") == state_of(f"{moved}/{name}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("written", ["é", r"\303\251", r"C:\\runs\\é"])
def test_files_from_other_systems(tmp_path, encoding, newline, written):
    write_checkpoint(tmp_path / "é", {}, format="tf")
    text = f'# edited{newline}model_checkpoint_path: "{written}"{newline}last_preserved_timestamp: 5{newline}'
    (tmp_path / "checkpoint").write_bytes(text.encode(encoding))
    state = read_state(tmp_path)
    assert (state.model_checkpoint_path, state.last_preserved_timestamp) == (str(tmp_path / "é"), 5)


@pytest.mark.parametrize("data", [b"", b"\xff\x00", b'model_checkpoint_path: "m', b"other: 1"])
def test_a_garbled_file_is_not_taken_for_none(tmp_path, data):
    assert read_state(tmp_path) is None
    (tmp_path / "checkpoint").write_bytes(data)
    with pytest.raises(DataLossError, match="checkpoint"):
        read_state(tmp_path)


def test_a_checkpoint_named_like_the_state_file(tmp_path):
    with pytest.raises(RuntimeError, match="another name"):
        write_state(tmp_path, state_of(str(tmp_path / "checkpoint")))
