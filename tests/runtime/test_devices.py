"""Placement, batches split across devices, and several processes, on virtual CPU devices."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import cluster
from graphkit.runtime.devices import Devices

PROGRAMS = Path(__file__).with_name("programs")
ENVIRONMENT = dict(os.environ, JAX_PLATFORMS="cpu", PYTHONPATH=str(Path(__file__).parents[2]))


def command(program, *arguments, options=()):
    return [sys.executable, "-m", "graphkit", "run", *options, str(PROGRAMS / program), *map(str, arguments)]


def run(program, *arguments, options=(), cwd=None):
    words = command(program, *arguments, options=options)
    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, timeout=600, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]), done.stderr


@pytest.mark.slow
def test_four_devices_follow_one_and_each_holds_a_quarter_of_the_batch():
    (one, _), (four, _) = run("networks.py"), run("networks.py", options=["--devices", "4"])
    for name in ("cnn", "lstm", "normalized"):
        np.testing.assert_allclose(four[name]["losses"], one[name]["losses"], 1e-4)
        np.testing.assert_allclose(four[name]["sums"], one[name]["sums"], 1e-4, 1e-5)
        program = four[name]["program"]
        assert "f32[4,36]" in program and "f32[16,36]" not in program and "all-reduce" in program


def test_towers_run_on_their_own_devices_or_fall_back_with_one_warning():
    placed, quiet = run("towers.py", "/cpu:1", "/cpu:2")
    absent, warned = run("towers.py", "/gpu:0", "/gpu:1")
    assert sorted(placed["devices"]) == ["/device:CPU:1", "/device:CPU:2"]
    assert absent["devices"] == ["/device:CPU:0"]
    np.testing.assert_allclose(placed["losses"], absent["losses"], 1e-5)
    assert placed["losses"][-1] < placed["losses"][0]
    assert (quiet.count("Such nodes run on"), warned.count("Such nodes run on")) == (0, 1)


def test_nodes_that_tensorflow_places_only_in_a_session_are_beside_their_variable():
    with tf.device(lambda op: "/device:CPU:0" if op.type == "VariableV2" else "/device:GPU:1"):
        table = tf.get_variable("table", [5, 2], use_resource=True)
        rows = tf.gather(table, [0])
        nodes = [table.initial_value, rows, tf.gather_nd(table, [[0]]), table.sparse_read([0])]
        nodes += [table.assign_add(table), tf.raw_ops.ResourceGather(table.handle, [0], tf.float32)]
    assert {node.device for node in nodes} == {"/device:CPU:0"}


def test_a_variable_with_no_device_and_its_slots_stay_out_of_the_optimizers_block():
    w = tf.Variable([1.0], name="w")
    with tf.device("/gpu:7"):
        step = tf.train.MomentumOptimizer(tf.placeholder(tf.float32), 0.9).minimize(w * w)
    assert {op.device for op in step.graph.get_operations() if "update_w" in op.name} == {""}
    tf.Session().run(tf.global_variables_initializer())


def test_an_absent_device_is_an_error_unless_placement_is_soft():
    with tf.device("/gpu:7"):
        y = tf.constant(1.0) + 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="GPU:7"):
        tf.Session().run(y)
    assert tf.Session(config=tf.ConfigProto(allow_soft_placement=True)).run(y) == 2


def test_devices_are_listed_and_placement_is_logged(capsys):
    session = tf.Session(config=tf.ConfigProto(log_device_placement=True, device_count={"GPU": 0}))
    session.run(tf.add(1, 2, name="sum"))
    assert "sum: (Add): /job:localhost/replica:0/task:0/device:CPU:0" in capsys.readouterr().err
    assert {device.device_type for device in session.list_devices()} == {"CPU"}


@pytest.mark.usefixtures("as_on_a_gpu")
def test_prefetched_batches_reach_the_device_before_the_step(monkeypatch):
    import jax

    monkeypatch.setattr(Devices, "takes_input_ahead", True)
    rows = np.arange(6 * 4096, dtype=np.float32).reshape(6, 4096)
    batch = tf.data.Dataset.from_tensor_slices(rows).batch(2).prefetch(1).make_one_shot_iterator().get_next()
    session, total = tf.Session(), tf.matmul(batch, tf.ones([4096, 1]))
    (sent,) = session.plan(batch, {})[0].run({})
    assert isinstance(sent, jax.Array) and np.array_equal(sent, rows[:2])
    np.testing.assert_allclose(session.run(total)[:, 0], rows[2:4].sum(1), 1e-5)
    assert np.array_equal(session.run(batch), rows[4:])
    with pytest.raises(tf.errors.OutOfRangeError):
        session.run(total)


@pytest.mark.usefixtures("on_either_device")
def test_running_out_of_memory_raises_resource_exhausted():
    x = tf.placeholder(tf.float32, [None, 1])
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.Session().run(tf.matmul(x, x, transpose_b=True), {x: np.ones((10**7, 1))})


def test_profile_names_compiles_plans_and_scopes(tmp_path):
    _, report = run(
        "towers.py", "/cpu:0", "/cpu:0", options=["--profile", "--compile", "always"], cwd=tmp_path
    )
    assert "first run" in report and "towers.py:" in report and "host steps" in report
    assert "compiled whole, as it holds MatMul" in report
    assert list(tmp_path.glob("graphkit-profile/**/perfetto_trace.json.gz"))


def test_profile_names_the_executors_ops(tmp_path):
    _, report = run("towers.py", "/cpu:0", "/cpu:0", options=["--profile"], cwd=tmp_path)
    assert "op by op, as its runs at these shapes have not repaid" in report and "MatMul at " in report


@pytest.mark.slow
def test_checkpoints_move_between_device_counts(tmp_path):
    subprocess.run(
        command("resumable.py", tmp_path / "a", "--die", options=["--devices", "4"]), env=ENVIRONMENT
    )
    (resumed, _), (whole, _) = run("resumable.py", tmp_path / "a"), run("resumable.py", tmp_path / "b")
    assert resumed["first"] == 10
    np.testing.assert_allclose(resumed["weights"], whole["weights"], 1e-3, 1e-5)


def two_processes(folder, *of_second):
    """Each process's exit status and last line, from a network namespace that holds only loopback."""
    script = "ip link set lo up\n"
    for i, extra in enumerate([(), of_second]):
        options = ["--coordinator", "127.0.0.1:7777", "--processes", "2", "--process-id", str(i)]
        out = shlex.quote(f"{folder}.{i}")
        words = shlex.join(command("resumable.py", folder, *extra, options=options))
        script += f"({words} >{out}.out 2>{out}.err; echo $? >{out}.status) &\n"
    limit = 4 * cluster.HEARTBEAT_SECONDS
    subprocess.run(
        ["unshare", "-rn", "bash", "-c", script + "wait"], env=ENVIRONMENT, timeout=limit, check=True
    )
    read = lambda i, kind: Path(f"{folder}.{i}.{kind}").read_text()
    return [
        (int(read(i, "status")), (read(i, "out") or read(i, "err")).strip().splitlines()[-1:])
        for i in range(2)
    ]


@pytest.mark.slow
def test_two_processes_survive_a_kill_and_resume_to_the_same_weights(tmp_path):
    assert all(status != 0 for status, _ in two_processes(tmp_path / "killed", "--die"))
    resumed, whole = two_processes(tmp_path / "killed"), two_processes(tmp_path / "whole")
    assert [status for status, _ in resumed + whole] == [0] * 4, resumed + whole
    found = [json.loads(line) for _, (line,) in resumed + whole]
    assert [result["first"] for result in found] == [10, 10, 0, 0]
    assert all(result["weights"] == found[0]["weights"] for result in found)
    np.testing.assert_allclose(
        found[0]["weights"], run("resumable.py", tmp_path / "one")[0]["weights"], 1e-3, 1e-5
    )
    assert len(list((tmp_path / "whole").glob("events.*"))) == 1
