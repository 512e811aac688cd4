"""How several processes start, keep in step and end."""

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

ROOT = Path(__file__).parents[2]
PROGRAM = Path(__file__).with_name("programs") / "in_step.py"


def two_processes(folder, action, *arguments, python=(), seeds=("", ""), limit=55):
    """Each process's exit status, output and errors, from a network namespace that holds only loopback."""
    script = "ip link set lo up\n"
    for i, seed in enumerate(seeds):
        words = ["env", "--default-signal=INT", f"PYTHONHASHSEED={seed}", "timeout", "-sKILL", limit]
        words += [sys.executable, *python, "-m", "graphkit", "run", "--coordinator", "127.0.0.1:7777"]
        words += ["--processes", 2, "--process-id", i, PROGRAM, action, folder, *arguments]
        script += f"({shlex.join(map(str, words))} >{i}.out 2>{i}.err; echo $? >{i}.status) &\n"
    environment = dict(os.environ, JAX_PLATFORMS="cpu", PYTHONPATH=str(ROOT), PYTHONUNBUFFERED="")
    subprocess.run(["unshare", "-rn", "bash", "-c", script + "wait"], env=environment, cwd=folder, check=True)
    statuses, outputs, errors = (
        [(folder / f"{i}.{kind}").read_text() for i in range(2)] for kind in ("status", "out", "err")
    )
    assert "137\n" not in statuses, f"A process hung: {errors}"
    return [*map(int, statuses)], outputs, errors


def last_lines(outputs):
    return [json.loads(output.splitlines()[-1]) for output in outputs]


@pytest.mark.slow
def test_processes_agree_on_the_order_of_sets_and_on_their_checkpoints(tmp_path):
    statuses, outputs, errors = two_processes(tmp_path, "agree", python=["-W", "ignore::BytesWarning"])
    assert statuses == [0, 0], errors
    first, second = last_lines(outputs)
    assert first == second
    assert first[1:] == [["model-1", "model-2", "ckpt-2", "ckpt-3"], ["ignore::BytesWarning"]]


@pytest.mark.slow
def test_the_users_hash_seed_is_kept_and_must_be_one(tmp_path):
    statuses, outputs, errors = two_processes(tmp_path, "agree", seeds=["7", "7"])
    assert statuses == [0, 0], errors
    words = [sys.executable, "-c", "print(*set('abcdefghijklmnopqrstuvwxyz'), sep='', end='')"]
    want = subprocess.check_output(words, env=dict(os.environ, PYTHONHASHSEED="7"), text=True)
    assert [letters for letters, *_ in last_lines(outputs)] == [want, want]
    statuses, _, errors = two_processes(tmp_path, "agree", seeds=["7", ""])
    assert statuses == [1, 1] and all("PYTHONHASHSEED" in text for text in errors)


@pytest.mark.slow
@pytest.mark.parametrize(
    "culprit, deed, status, message",
    [
        (1, "raise KeyError('lost')", 1, "KeyError: 'lost'"),
        (0, "sys.exit(3)", 3, ""),
        (1, "signal.raise_signal(signal.SIGINT)", 130, "KeyboardInterrupt"),
    ],
)
def test_one_failure_ends_all_processes_with_their_output(tmp_path, culprit, deed, status, message):
    statuses, outputs, errors = two_processes(tmp_path, "fail", culprit, deed)
    assert statuses[culprit] == status and all(statuses) and message in errors[culprit]
    assert all("began" in output for output in outputs)
    assert (tmp_path / f"log.{culprit}").read_text() == "began and left"


@pytest.mark.slow
def test_a_thread_does_not_keep_a_failed_process(tmp_path):
    deed = "threading.Thread(target=time.sleep, args=[600]).start(); sys.exit('gave up')"
    statuses, _, errors = two_processes(tmp_path, "fail", 1, deed)
    assert all(statuses) and "gave up" in errors[1] and (tmp_path / "log.1").read_text() == "began"


@pytest.mark.slow
def test_a_process_that_has_finished_fails_with_one_that_has_not(tmp_path):
    statuses, outputs, _ = two_processes(tmp_path, "end_alone", 0, "1 / 0")
    assert all(statuses) and all("began" in output for output in outputs)


@pytest.mark.slow
def test_process_0_may_go_on_alone_for_longer_than_a_heartbeat_may_take(tmp_path):
    deed = f"time.sleep({cluster.HEARTBEAT_SECONDS + 5}); sys.exit(0)"
    statuses, _, errors = two_processes(tmp_path, "end_alone", 0, deed, limit=120)
    assert statuses == [0, 0], errors


@pytest.mark.slow
def test_sigterm_in_one_process_stops_all_at_one_step_though_they_seldom_ask(tmp_path):
    statuses, outputs, errors = two_processes(tmp_path, "terminate")
    assert statuses == [143, 143], errors
    (steps, asked), other = last_lines(outputs)
    assert other == [steps, asked] and 300 < steps <= 320 and asked < steps / 2
    assert tf.train.load_variable(str(tmp_path), "global_step") == steps


@pytest.mark.parametrize("own, others, gap", [(0.001, 0.001, 20), (0.001, 0.2, 5), (3, 3, 1), (0.001, 3, 1)])
def test_a_poll_asks_about_once_a_second_of_the_slowest_clock(monkeypatch, own, others, gap):
    step, asked = 0, [0]

    def of_all(numbers):
        asked.append(step)
        return np.array([numbers, [step >= 100, round(1000 * others * (asked[-1] - asked[-2]))]])

    monkeypatch.setattr(cluster, "size", 2)
    monkeypatch.setattr(cluster, "_of_all", of_all)
    monkeypatch.setattr(cluster.time, "monotonic", lambda: step * own)
    poll, step = cluster.Poll(), 1
    while not poll.anyone(False):
        step += 1
    assert 100 <= step < 100 + gap and np.diff(asked).max() == gap
    assert poll.anyone(False)  # Hooks ask twice.


def slurm(tasks, local, visible, node=0, **others):
    place = {"STEP_TASKS_PER_NODE": tasks, "LOCALID": local, "NODEID": node, **others}
    return {f"SLURM_{key}": value for key, value in place.items()} | {"CUDA_VISIBLE_DEVICES": visible}


@pytest.mark.parametrize(
    "environment, want",
    [
        (slurm("1(x2)", 0, "0,1,2,3"), [0, 1, 2, 3]),
        (slurm("4(x2)", 2, "0,1,2,3"), [2]),
        (slurm("4(x2),2", 1, "4,5,6,7", node=2), [2, 3]),
        (slurm("4(x2)", 3, "3", GPUS_PER_TASK=1), [0]),
        (slurm("2", 1, "2,3", GPUS_PER_TASK="a100:2"), [0, 1]),
        (slurm("2", 1, "2,3", GPUS_ON_NODE=4), [0, 1]),
        (slurm("2", 1, "0,1", GPUS_PER_TASK=1, GPUS_ON_NODE=2), [1]),
        (slurm("1", 0, "0,1") | {"OMPI_COMM_WORLD_LOCAL_RANK": 1, "OMPI_COMM_WORLD_LOCAL_SIZE": 2}, [1]),
        (slurm("2", 1, ""), None),
        (slurm("2", 1, "0,1") | {"JAX_LOCAL_DEVICE_IDS": 0}, None),
    ],
)
def test_a_task_takes_its_share_of_the_visible_gpus(monkeypatch, environment, want):
    import jax

    def initialize(*_, local_device_ids, **__):
        raise InterruptedError(local_device_ids)

    monkeypatch.setattr(os, "environ", {key: str(value) for key, value in environment.items()})
    monkeypatch.setattr(cluster, "set_jax_default", lambda *_: None)
    monkeypatch.setattr(cluster.imports, "configure", lambda *_: None)
    monkeypatch.setattr(jax.distributed, "initialize", initialize)
    with pytest.raises(InterruptedError) as stop:
        cluster.join(None, None, None)
    assert stop.value.args == (want,)


@pytest.mark.parametrize(
    "status, restarts, requeues", [(143, 0, True), (143, 20, False), (1, 0, False), (0, 0, False)]
)
def test_the_slurm_job_queues_itself_again_after_sigterm(tmp_path, status, restarts, requeues):
    for name, ending in (("srun", status), ("scontrol", 0)):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@"\nexit {ending}\n')
        (tmp_path / name).chmod(0o755)
    job = {"SLURM_JOB_ID": "5", "SLURM_CPUS_PER_TASK": "8", "SLURM_RESTART_COUNT": str(restarts)}
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", **job}
    done = subprocess.run(
        ["bash", ROOT / "scripts/slurm.sbatch"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == status and "--cpus-per-task=8" in done.stdout
    assert ("scontrol requeue 5" in done.stdout) == requeues


@pytest.mark.slow
def test_each_process_reads_its_share_of_a_pipeline_and_gets_the_results_of_one(tmp_path):
    words = [sys.executable, "-m", "graphkit", "run", PROGRAM, "share", tmp_path]
    count, labels, losses = json.loads(subprocess.check_output(words))
    statuses, outputs, errors = two_processes(tmp_path, "share")
    assert statuses == [0, 0], errors
    first, second = last_lines(outputs)
    # Each makes all of the batch that it fetches, 4 or 3 rows of five more, and half of the last.
    assert (count, first[0], second[0]) == (46, 7 + 5 * 4 + 2, 7 + 5 * 3 + 2)
    assert first[1] == second[1] == labels and first[2] == second[2]
    np.testing.assert_allclose(first[2], losses, 1e-5)


@pytest.mark.slow
def test_an_element_that_fails_in_one_process_fails_its_step_in_all(tmp_path):
    statuses, outputs, errors = two_processes(tmp_path, "share", 22)
    assert statuses == [0, 0], errors
    (*_, first), (*_, second) = last_lines(outputs)
    assert first == second and len(first) == 6 and sum(loss is True for loss in first) == 2
