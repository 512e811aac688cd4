"""A kill, an error or a full disk during a save leaves the earlier checkpoint or the new one."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from graphkit.formats.checkpoint_format import FORMATS
from graphkit.formats.checkpoints import open_checkpoint, tf_v2, write_checkpoint
from graphkit.graph.errors import ResourceExhaustedError


def save(prefix, value, format):
    arrays = {"a": value, f"only/{value}": value}
    write_checkpoint(prefix, arrays, extra_files={".meta": b"%d" % value}, format=format)


def value_at(prefix):
    """The meta graph is read as a program would read it."""
    value = int(prefix.with_suffix(".meta").read_bytes())
    assert open_checkpoint(prefix).read_many() == {"a": value, f"only/{value}": value}
    return value


def before_each_change(monkeypatch, action):
    """Calls `action` before each system call that changes what a reader could find."""

    def wrap(call):
        def wrapped(*arguments, **keywords):
            action()
            return call(*arguments, **keywords)

        return wrapped

    for name in ("rename", "replace", "unlink", "remove", "rmdir"):
        monkeypatch.setattr(os, name, wrap(getattr(os, name)))


@pytest.fixture(params=["disk", "mounted bucket"])
def file_system(request, monkeypatch):
    def refusing(call):
        def rename(source, *arguments, **keywords):
            if os.path.isdir(source):
                raise OSError(errno.ENOTSUP, "Operation not supported")
            return call(source, *arguments, **keywords)

        return rename

    for name in ("rename", "replace") if request.param == "mounted bucket" else ():
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@pytest.fixture(params=[*FORMATS, "into a folder", "with a stray file"])
def start(request, tmp_path):
    prefix = tmp_path / "start" / "m"
    if request.param == "into a folder":
        os.makedirs(prefix)
    save(prefix, 1, request.param if request.param in FORMATS else "orbax")
    if request.param == "with a stray file":
        (prefix / "notes.txt").write_text("mine")
    return prefix


each_format = pytest.mark.parametrize("format", FORMATS)


@each_format
def test_a_crash_between_any_two_steps(tmp_path, monkeypatch, file_system, start, format):
    had_bundle, copies = start.with_suffix(".data-00000-of-00001").exists(), []
    with monkeypatch.context() as patch:
        before_each_change(
            patch, lambda: copies.append(shutil.copytree(start.parent, tmp_path / str(len(copies))))
        )
        save(start, 2, format)
    seen = [value_at(folder / "m") for folder in [*copies, start.parent]]
    assert seen == sorted(seen) and set(seen) == {1, 2}
    for folder in copies if had_bundle and format != "orbax" else ():
        as_in_tensorflow = tf_v2.BundleReader("", lambda suffix, folder=folder: f"{folder}/m{suffix}")
        assert len(set(map(int, as_in_tensorflow.read_many().values()))) == 1
    for folder, value in [*zip(copies, seen)][:24]:
        with pytest.raises(ValueError, match="cannot hold"):  # It finishes or undoes the save before it.
            write_checkpoint(folder / "m", {"": 0}, format="tf")
        assert value_at(folder / "m") == value and not list(folder.glob(".*"))
        if value == 2 and format != "tf":
            assert len(list(folder.glob("m*/only/*"))) == 1
    save(copies[2] / "m", 3, format)
    assert value_at(copies[2] / "m") == 3


@each_format
def test_an_error_at_any_step(tmp_path, monkeypatch, start, format):
    for failing in range(8):
        prefix = shutil.copytree(start.parent, tmp_path / str(failing)) / "m"
        steps = itertools.count()

        def fail(steps=steps, failing=failing):
            if next(steps) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            before_each_change(patch, fail)
            try:
                save(prefix, 2, format)
                allowed = {2}
            except ResourceExhaustedError:
                allowed = {1, 2}
        assert value_at(prefix) in allowed


def test_files_that_are_copied_over_a_crashed_save_win(tmp_path, monkeypatch):
    copies = []
    for name, value in [("live/m", 1), ("other", 3)]:
        save(tmp_path / name, value, "tf")
    with monkeypatch.context() as patch:
        before_each_change(
            patch, lambda: copies.append(shutil.copytree(tmp_path / "live", tmp_path / str(len(copies))))
        )
        save(tmp_path / "live" / "m", 2, "tf")
    for folder in copies:
        for suffix in (".index", ".data-00000-of-00001"):
            shutil.copy(tmp_path / f"other{suffix}", folder / f"m{suffix}")
        assert open_checkpoint(folder / "m").read("a") == 3


FILL_A_SMALL_DISK = """
import os, subprocess, sys
import numpy as np, pytest
from graphkit.formats import checkpoints
from graphkit.graph.errors import ResourceExhaustedError

subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", sys.argv[1]], check=True)
os.chdir(sys.argv[1])
for format in ("orbax", "tf", "both"):
    write = lambda *arguments: checkpoints.write_checkpoint(*arguments, format=format)
    write("m", {"w": 1})
    before = os.listdir()
    for arrays in ({"w": np.ones(100_000)}, {f"w{i}": np.ones(500) for i in range(100)}):
        with pytest.raises(ResourceExhaustedError, match="No space"):
            write("m", arrays)
        assert sorted(os.listdir()) == sorted(before), os.listdir()
        assert checkpoints.open_checkpoint("m").read("w") == 1

checkpoints.write_checkpoint("m", {"w": 1})
with pytest.raises(OSError), open("filler", "wb") as file:
    file.write(bytes(1 << 20))
checkpoints.remove_checkpoint("m")
assert os.listdir() == ["filler"]
"""


def test_a_full_disk(tmp_path, run_python):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs a private mount namespace")
    assert run_python(FILL_A_SMALL_DISK, tmp_path, python=[*private, sys.executable]).stderr == ""


KILL_AT_RANDOM = """
import itertools, os, random, signal, sys, time
import numpy as np
import orbax.checkpoint  # Imported once, and first used in each child.

folder = sys.argv[1]

def save_for_ever(step, pipe):
    for step in itertools.count(step):
        prefix = f"{folder}/m-{step // 3}"  # Two saves in three overwrite.
        arrays = {name: np.full(50_000, step) for name in "abc"}
        format = ("orbax", "tf", "both")[step // 2 % 3]
        checkpoints.write_checkpoint(prefix, arrays, None, {".meta": b"%d" % step}, format=format)
        checkpoints.write_state(folder, protos.CheckpointState(model_checkpoint_path=prefix))
        os.write(pipe, b"%d\\n" % step)
        checkpoints.remove_checkpoint(f"{folder}/m-{step // 3 - 1}")

from graphkit.formats import checkpoints, protos
from graphkit.formats.checkpoints import orbax_writer
protos.CheckpointState
rng, step = random.Random(0), 0
for _ in range(100):
    readable, writable = os.pipe()
    child = os.fork()
    if child == 0:
        orbax_writer._forked.clear()
        save_for_ever(step + 1, writable)
    os.close(writable)
    with open(readable) as finished:
        first = finished.readline()
        time.sleep(rng.uniform(0, 0.05))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        last = int([first, *finished][-1])
    latest = checkpoints.read_state(folder).model_checkpoint_path
    (step,) = np.unique(list(checkpoints.open_checkpoint(latest).read_many("abc").values())).tolist()
    assert step in (last, last + 1), (step, last)
    assert int(open(latest + ".meta").read()) == step
    print(step)
"""


@pytest.mark.slow
def test_a_hundred_kills(tmp_path, run_python):
    assert len(set(run_python(KILL_AT_RANDOM, tmp_path).stdout.split())) == 100


INTERRUPT_AT_RANDOM = """
import random, signal, sys
import numpy as np
from graphkit.formats import checkpoints

def save(value):
    checkpoints.write_checkpoint(sys.argv[1], {f"w{i}": np.full(20_000, value) for i in range(20)})

save(0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
rng = random.Random(0)
for step in range(1, 41):
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.001, 0.1), 5)
        while True:
            save(-1)
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
        save(step)
    print(*np.unique(list(checkpoints.open_checkpoint(sys.argv[1]).read_many().values())))
"""


@pytest.mark.slow
def test_a_save_straight_after_an_interrupted_one(tmp_path, run_python):
    assert run_python(INTERRUPT_AT_RANDOM, tmp_path / "m").stdout.split() == list(map(str, range(1, 41)))
