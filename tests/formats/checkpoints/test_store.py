import json
import os
import pathlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from graphkit.formats import checkpoints
from graphkit.formats.checkpoints import open_checkpoint, write_checkpoint
from graphkit.graph import dtypes
from graphkit.graph.errors import AlreadyExistsError, DataLossError, NotFoundError, UnsupportedError

SAMPLES = pathlib.Path(__file__).parents[3] / "checkpoints" / "samples"


def plain_orbax(folder):
    import orbax.checkpoint as ocp

    return ocp.PyTreeCheckpointer().restore(folder)


def test_every_dtype_and_shape(tmp_path, every_kind, contents, write):
    arrays = every_kind | {"deep": np.ones((1,) * 40), "quantized": np.array([3], np.int8)}
    write(tmp_path / "m", arrays, dtypes={"quantized": dtypes.qint8})
    reader = open_checkpoint(tmp_path / "m")
    values = reader.read_many()
    assert contents(values) == contents(arrays)
    assert all(value.flags.writeable for value in values.values())
    assert reader.variables["quantized"] == (dtypes.qint8, (1,))


def test_no_variables(tmp_path, write):
    write(tmp_path / "m", {})
    assert open_checkpoint(tmp_path / "m").read_many() == {}


def test_plain_orbax_opens_it_by_variable_name(tmp_path, every_kind, contents):
    arrays = {name: array for name, array in every_kind.items() if array.size and array.dtype != object}
    arrays |= {name: np.array(1.5) for name in ["dense/kernel", "dense/kernel/Adam", "block/0/w", "w:0"]}
    write_checkpoint(tmp_path / "m", arrays)
    assert contents(plain_orbax(tmp_path / "m")) == contents(arrays)


def test_names_that_are_no_paths(tmp_path):
    names = ["b", "b/", "B", "b/0", "b//c", "", "..", "../up", "/root", "é", "a\0", "n" * 999, "a.b", "a/b"]
    names += ["_METADATA", "graphkit.json", "b/.zarray", "a[1]", "it's", "b~1", "~empty", "v/.ATTRIBUTES/X"]
    names += ["checkpoint", "x.__lock", "a\n"]
    arrays = {name: index for index, name in enumerate(names)}
    write_checkpoint(tmp_path / "m", arrays)
    assert open_checkpoint(tmp_path / "m").read_many() == arrays
    assert sorted(plain_orbax(tmp_path / "m").values()) == list(arrays.values())
    assert sorted(os.listdir(tmp_path)) == ["m", "m.index"]


@pytest.mark.parametrize(
    "prefix", ["m", "./m", "a b/é [1]*?#%20", "new/", "new/.", "a/b/m-1", "\udcff/m", "n" * 230]
)
def test_odd_relative_paths_and_a_moved_folder(tmp_path, monkeypatch, write, prefix):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    for value in (1, 2):
        write(prefix, {"w": value}, extra_files={".meta": b"graph"})
    monkeypatch.chdir((tmp_path / "here").rename(tmp_path / "there"))
    assert open_checkpoint(prefix).read("w") == 2
    assert checkpoints.checkpoint_mtime(prefix) == os.path.getmtime(prefix + ".index")
    assert pathlib.Path(prefix + ".meta").read_bytes() == b"graph"
    checkpoints.remove_checkpoint(prefix)
    assert not checkpoints.checkpoint_exists(prefix)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_metadata(tmp_path, write):
    metadata = {"config": {"units": [1, 2], "name": "é", "rate": float("inf")}, "none": None}
    write(tmp_path / "m", {}, metadata)
    reader = open_checkpoint(tmp_path / "m")
    assert (reader.metadata, reader.variables) == (metadata, {})


def test_missing_names_are_listed_together_with_near_matches(tmp_path):
    write_checkpoint(tmp_path / "m", {"dense/kernel": 1, "step": 2})
    with pytest.raises(NotFoundError, match=r"dense_1/kernel .*nearest: dense/kernel\)\nKey other "):
        open_checkpoint(tmp_path / "m").read_many(["dense_1/kernel", "step", "other"])


@pytest.mark.parametrize(
    "arguments, error",
    [
        (dict(arrays={"w": None}), TypeError),
        (dict(arrays={1: 1}), TypeError),
        (dict(arrays={"w": 1.0}, dtypes={"w": "qint8"}), TypeError),
        (dict(arrays={}, extra_files={".index": b""}), ValueError),
    ],
)
def test_bad_arguments_lose_nothing(tmp_path, write, arguments, error):
    write(tmp_path / "m", {"w": 1})
    with pytest.raises(error):
        write(tmp_path / "m", **arguments)
    assert open_checkpoint(tmp_path / "m").read("w") == 1


@pytest.mark.parametrize("inside_a_checkpoint", [False, True])
def test_other_files_at_the_prefix_are_never_deleted(tmp_path, write, inside_a_checkpoint):
    if inside_a_checkpoint:
        write_checkpoint(tmp_path / "m", {"w": 0})
    (tmp_path / "m" / "logs").mkdir(parents=True)
    (tmp_path / "m" / "notes.txt").write_text("mine")
    for value in (1, 2):
        write(tmp_path / "m", {"w": value})
        assert open_checkpoint(tmp_path / "m").read("w") == value
    checkpoints.remove_checkpoint(tmp_path / "m")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["logs", "m", "notes.txt"]


def test_a_save_with_nowhere_to_go_is_refused(tmp_path):
    for name in ("m", "m.orbax"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(AlreadyExistsError, match="m.orbax"):
        write_checkpoint(tmp_path / "m", {"w": 1})
    checkpoints.remove_checkpoint(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]


def test_saving_over_a_link_leaves_its_target(tmp_path):
    write_checkpoint(tmp_path / "m-1", {"w": 1})
    (tmp_path / "best").symlink_to("m-1")
    assert open_checkpoint(tmp_path / "best").read("w") == 1
    write_checkpoint(tmp_path / "best", {"w": 2})
    assert [open_checkpoint(tmp_path / name).read("w") for name in ("m-1", "best")] == [1, 2]


def test_a_bundle_that_tensorflow_saves_later_wins(written_by_tf):
    write_checkpoint(written_by_tf / "m", {"step": 1})
    for suffix in (".index", ".data-00000-of-00001"):
        shutil.copy(written_by_tf / f"v2{suffix}", written_by_tf / f"m{suffix}")
    assert open_checkpoint(written_by_tf / "m").read("step") == 2**40


def test_threads_may_save_to_one_prefix(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: write_checkpoint(tmp_path / "m", {"a": value, "b": value}), range(8)))
    reader = open_checkpoint(tmp_path / "m")
    assert reader.read("a") == reader.read("b")


def test_a_save_within_a_save_does_not_wait_for_itself(tmp_path, monkeypatch):
    fsync = os.fsync

    def as_a_signal_handler(descriptor):
        monkeypatch.setattr(os, "fsync", fsync)
        write_checkpoint(tmp_path / "inner", {"w": 2})

    monkeypatch.setattr(os, "fsync", as_a_signal_handler)
    write_checkpoint(tmp_path / "outer", {"w": 1})
    assert [open_checkpoint(tmp_path / name).read("w") for name in ("outer", "inner")] == [1, 2]


def test_a_reader_never_mixes_two_saves(tmp_path):
    write_checkpoint(tmp_path / "m", {"w": 1})
    reader = open_checkpoint(tmp_path / "m")
    write_checkpoint(tmp_path / "m", {"w": 2})
    with pytest.raises(DataLossError, match="another save has replaced it"):
        reader.read("w")


@pytest.mark.parametrize("prefix", ["v1/model", "v2/model", "v2/both", "v2/both/"])
def test_the_sample_of_each_version_opens(prefix):
    folder = SAMPLES / prefix[:2]
    assert checkpoints.read_state(folder).model_checkpoint_path == str(folder / "model")
    reader = open_checkpoint(f"{SAMPLES}/{prefix}")
    assert {name: (value.dtype.name, value.tolist()) for name, value in reader.read_many().items()} == {
        "dense/kernel": ("float32", [[1.5, -2], [0.25, 8]]),
        "dense/kernel/Adam": ("bfloat16", [0.5, 3]),
        "global_step": ("int64", 2**40),
        "words": ("object", [b"one", b""]),
        "empty": ("float32", []),
    }
    assert reader.metadata == {"note": f"format version {prefix[1]}"}
    assert plain_orbax(SAMPLES / prefix)["global_step"] == 2**40


def test_a_save_over_version_1_even_after_its_crash(tmp_path, write):
    shutil.copytree(SAMPLES / "v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / ".model.saving").mkdir()
    (tmp_path / "model").rename(tmp_path / ".model.saving" / "previous")
    assert open_checkpoint(tmp_path / "model").read("global_step") == 2**40
    write(tmp_path / "model", {"w": 1})
    assert open_checkpoint(tmp_path / "model").read_many() == {"w": 1}
    assert not list(tmp_path.glob(".*"))


def test_a_newer_version_is_refused(tmp_path):
    shutil.copytree(SAMPLES / "v1" / "model", tmp_path / "m")
    (tmp_path / "m" / "graphkit.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(UnsupportedError, match="format version 3.*Upgrade graphkit"):
        open_checkpoint(tmp_path / "m")


SAVE_FROM_ODD_PLACES = """
import atexit, logging, os, sys, warnings
import ml_dtypes, numpy as np
from graphkit.formats.checkpoints import write_checkpoint

def save(name):
    write_checkpoint(os.path.join(sys.argv[1], name), {"a/w": np.ones(2, ml_dtypes.bfloat16), "a": 7})

atexit.register(save, "at_exit")
save("first")
assert not logging.root.handlers and "tensorflow" not in sys.modules
logging.basicConfig(level=logging.INFO)
logging.getLogger("jax").setLevel(logging.WARNING)
save("logged")
warnings.simplefilter("ignore")
if os.fork() == 0:
    save("forked")
    os._exit(0)
os.wait()
"""


def test_saves_quietly_and_where_orbax_cannot_run(tmp_path, run_python):
    assert run_python(SAVE_FROM_ODD_PLACES, tmp_path).stderr == ""
    for name in ("first", "logged", "forked", "at_exit"):
        for values in (open_checkpoint(tmp_path / name).read_many(), plain_orbax(tmp_path / name)):
            assert {key: value.tolist() for key, value in values.items()} == {"a": 7, "a/w": [1, 1]}
