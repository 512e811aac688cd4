"""A kill, an error or a full disk during a save leaves the earlier checkpoint or the new one."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from graphkit.formats.checkpoints import open_checkpoint, write_checkpoint, write_tf_checkpoint
from graphkit.graph.errors import ResourceExhaustedError


def value_at(prefix):
    values = open_checkpoint(prefix).read_many()
    assert values["a"] == values["b"]
    return values["a"].item()


def before_each_change(monkeypatch, action):
    """Calls `action` before each system call that changes what a reader could find."""

    def wrap(call):
        def wrapped(*arguments, **keywords):
            action()
            return call(*arguments, **keywords)

        return wrapped

    for name in ("rename", "replace", "unlink", "rmdir"):
        monkeypatch.setattr(os, name, wrap(getattr(os, name)))


def into_a_folder(prefix, arrays):
    os.makedirs(prefix)
    write_checkpoint(prefix, arrays)


def with_a_stray_file(prefix, arrays):
    write_checkpoint(prefix, arrays)
    (prefix / "notes.txt").write_text("mine")


each_start = pytest.mark.parametrize(
    "first", [write_checkpoint, write_tf_checkpoint, into_a_folder, with_a_stray_file]
)
each_writer = pytest.mark.parametrize("second", [write_checkpoint, write_tf_checkpoint])


@each_start
@each_writer
def test_a_crash_between_any_two_steps(tmp_path, monkeypatch, first, second):
    first(tmp_path / "live" / "m", {"a": 1, "b": 1})
    copies = []
    with monkeypatch.context() as patch:
        before_each_change(
            patch, lambda: copies.append(shutil.copytree(tmp_path / "live", tmp_path / str(len(copies))))
        )
        second(tmp_path / "live" / "m", {"a": 2, "b": 2})
    seen = [value_at(folder / "m") for folder in [*copies, tmp_path / "live"]]
    assert seen == sorted(seen) and set(seen) == {1, 2}
    for folder in copies[:6]:
        second(folder / "m", {"a": 3, "b": 3})
        assert value_at(folder / "m") == 3
        assert not list(folder.glob(".*"))


@each_start
@each_writer
def test_an_error_at_any_step(tmp_path, monkeypatch, first, second):
    first(tmp_path / "start" / "m", {"a": 1, "b": 1})
    for failing in range(6):
        prefix = shutil.copytree(tmp_path / "start", tmp_path / str(failing)) / "m"
        steps = itertools.count()

        def fail(steps=steps, failing=failing):
            if next(steps) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            before_each_change(patch, fail)
            try:
                second(prefix, {"a": 2, "b": 2})
                allowed = {2}
            except ResourceExhaustedError:
                allowed = {1, 2}
        assert value_at(prefix) in allowed


FILL_A_SMALL_DISK = """
import os, subprocess, sys
import numpy as np, pytest
from graphkit.formats import checkpoints
from graphkit.graph.errors import ResourceExhaustedError

subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", sys.argv[1]], check=True)
os.chdir(sys.argv[1])
for write in (checkpoints.write_checkpoint, checkpoints.write_tf_checkpoint):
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
        checkpoints.write_checkpoint(prefix, {name: np.full(50_000, step) for name in "abc"})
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
