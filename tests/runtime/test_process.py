"""What `graphkit run` sets for the whole process."""

import os
import subprocess
import sys

import pytest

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


@pytest.fixture
def start(tmp_path):
    (tmp_path / "step.py").write_text(STEP)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}

    def run(cache, *arguments):
        command = [sys.executable, "-m", "graphkit", "run", tmp_path / "step.py", *arguments]
        return subprocess.check_output(command, env=environment | {"XDG_CACHE_HOME": str(cache)}, text=True)

    return run


def test_a_second_start_compiles_nothing_and_a_damaged_cache_only_costs_time(start, tmp_path):
    assert [start(tmp_path), start(tmp_path)] == ["6.0 False\n", "6.0 True\n"]
    for entry in (tmp_path / "graphkit" / "xla").iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert start(tmp_path) == "6.0 False\n"


def test_a_cache_folder_that_cannot_be_made_only_costs_time(start, tmp_path):
    assert start(tmp_path / "step.py") == "6.0 False\n"


def test_the_first_save_leaves_compiled_steps_alone(start, tmp_path):
    assert start(tmp_path, tmp_path / "model").splitlines()[-1] == "[]"
