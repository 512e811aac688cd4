"""What `graphkit run` sets for the whole process."""

import os
import subprocess
import sys
import zipfile

import pytest

from graphkit.runtime import disk_cache

STEP = """
import sys
import jax
import tensorflow as tf

x = tf.placeholder(tf.float32, [1, 1])
y = tf.matmul(x, tf.Variable([[3.0]]))
sess = tf.Session()
sess.run(tf.global_variables_initializer())
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
print(sess.run(y, {x: [[2.0]]}).item(), any("cache_hits" in event for event in events))
if sys.argv[1:]:
    tf.train.Saver().save(sess, sys.argv[1])
    events.clear()
    sess.run(y, {x: [[2.0]]})
    print(events)
"""


CHECKED = """
import tensorflow as tf
from graphkit.backends.xla import executable

traced, emitter = [], executable.Emitter
executable.Emitter = lambda xp: traced.append(1) or emitter(xp)
x, i = tf.placeholder(tf.float32, [64, 64]), tf.placeholder(tf.int32, [])
w = tf.Variable(tf.eye(64))
row = tf.gather(tf.linalg.cholesky(tf.matmul(x, w.assign_add(w))), i, name="row")
sess, feed = tf.Session(), {x: [[2 * (j == k) for j in range(64)] for k in range(64)]}
sess.run(w.initializer)
print(sess.run(row, {**feed, i: 0})[0], len(traced))
try:
    sess.run(row, {**feed, i: 70})
except tf.errors.InvalidArgumentError as error:
    print(error.op.name, "70" in error.message, sess.run(w)[0, 0])
"""


TRAINING = """
import jax
import tensorflow as tf

x, w = tf.placeholder(tf.float32, [1, 1]), tf.Variable([[3.0]])
y = tf.matmul(x, w)
step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.nn.dropout(y, rate=0.5))
sess, events = tf.Session(), []
sess.run(w.initializer)
jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
for fetch in [y, step, step] * 2:
    sess.run(fetch, {x: [[2.0]]})
print(sum("backend_compile" in event for event in events))
"""


@pytest.fixture
def start(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}

    def run(cache, *arguments, script=STEP):
        (path := tmp_path / "step.py").write_text(script)
        command = [sys.executable, "-m", "graphkit", "run", "--compile", "always", path, *arguments]
        return subprocess.check_output(command, env=environment | {"XDG_CACHE_HOME": str(cache)}, text=True)

    return run


def test_each_program_is_compiled_once_whatever_gave_its_arguments(start, tmp_path):
    assert start(tmp_path, script=TRAINING) == "2\n"


def test_a_second_start_traces_nothing_and_reports_failures_alike(start, tmp_path):
    assert start(tmp_path, script=CHECKED) == "2.0 1\nrow True 4.0\n"
    assert start(tmp_path, script=CHECKED) == "2.0 0\nrow True 4.0\n"
    assert start(tmp_path, script=CHECKED.replace("assign_add(w)", "assign_add(7 * w)")).startswith("4.0 1")


@pytest.mark.slow
def test_a_second_start_compiles_nothing_and_damaged_entries_are_replaced(start, tmp_path):
    assert [start(tmp_path), start(tmp_path)] == ["6.0 False\n", "6.0 True\n"]
    folder = tmp_path / "graphkit" / "xla"
    for pattern, damage in [
        ("*", lambda data: data[:100]),
        ("*-cache", lambda data: data[:100] + bytes(20) + data[120:]),
    ]:
        for entry in folder.glob(pattern):
            entry.write_bytes(damage(entry.read_bytes()))
        assert [start(tmp_path), start(tmp_path)] == ["6.0 False\n", "6.0 True\n"]
        assert [zipfile.ZipFile(trace).testzip() for trace in folder.glob("*.zip")] == [None]


def test_a_full_cache_loses_its_oldest_files_and_keeps_the_gpus_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(disk_cache, "_MOST_BYTES", 250)
    folder = disk_cache.own_folder()
    (folder / "xla_gpu_per_fusion_autotune_cache_dir").mkdir()
    (folder / "gone-cache").symlink_to("nowhere")
    for age, name in enumerate(["a-cache", "b-cache", "c-cache", "xla_gpu_per_fusion_autotune_cache_dir"]):
        if name.endswith("-cache"):
            (folder / name).write_bytes(bytes(100))
        os.utime(folder / name, (10 - age, 10 - age))
    assert disk_cache.own_folder() == folder
    assert sorted(path.name[0] for path in folder.iterdir() if path.exists()) == ["a", "b", "x"]
    disk_cache.remove_damaged(folder)
    assert not (folder / "a-cache").exists()


def test_a_cache_folder_that_cannot_be_made_only_costs_time(start, tmp_path):
    assert start(tmp_path / "step.py") == "6.0 False\n"


def test_the_first_save_leaves_compiled_steps_alone(start, tmp_path):
    assert start(tmp_path, tmp_path / "model").splitlines()[-1] == "[]"
