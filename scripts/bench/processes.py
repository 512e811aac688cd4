"""The figures that need whole processes, graphkit and TensorFlow 1.15.5 taking turns.

python processes.py TF1_PYTHON [varying] [threads] [startup] [scaling] [memory]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
ENGINES = [[sys.executable, "-m", "graphkit", "run"], [sys.argv[1]]]
PATIENCE = 200


def run(engine, script, *arguments, cache=None, timeout=None):
    """The script's last line, and the clock before and after it. The compile cache starts empty."""
    with tempfile.TemporaryDirectory() as empty:
        environment = dict(os.environ, XDG_CACHE_HOME=cache or empty, PYTHONDONTWRITEBYTECODE="")
        start = time.time()
        done = subprocess.run(
            [*engine, HERE / script, *arguments],
            env=environment,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        end = time.time()
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1]), start, end


def row(name, ours, theirs):
    print(f"{name:34}{ours:10.2f}{theirs:10.2f}{ours / theirs:8.2f}", flush=True)


def varying():
    for name in ("lstm", "mask"):
        rounds = [[run(engine, "varying.py", name) for engine in ENGINES] for _ in range(3)]
        ours, theirs = (loss for loss, _, _ in rounds[0])
        if abs(ours - theirs) > 2e-3 * abs(theirs):
            sys.exit(f"{name}: the losses differ: {ours}, {theirs}")
        row(
            f"varying {name}, s",
            *[statistics.median(end - start for _, start, end in runs) for runs in zip(*rounds)],
        )


def threads():
    for label, *rates in zip(
        ("one thread", "two threads"), *[run(e, "probe.py", "threads")[0] for e in ENGINES]
    ):
        row(f"images a second on {label}", *rates)


def startup():
    for name in ("regression", "mnist_cnn", "lstm", "transformer"):
        with tempfile.TemporaryDirectory() as cache:
            rounds = [
                [run(e, "probe.py", "first_step", name, cache=cache) for e in ENGINES] for _ in range(4)
            ][1:]
        row(
            f"second start of {name}, s",
            *[statistics.median(end - start for end, start, _ in runs) for runs in zip(*rounds)],
        )


def scaling():
    for arguments in (["chain", "2000"], ["chain", "20000"], ["bert"]):
        found = [run(ENGINES[0], "probe.py", *arguments)[0]]
        try:
            found.append(run(ENGINES[1], "probe.py", *arguments, timeout=PATIENCE)[0])
        except subprocess.TimeoutExpired:
            print(f"TensorFlow had not finished {' '.join(arguments)} after {PATIENCE} s")
            found.append([float("nan")] * 3)
        for phase, *seconds in zip(("build", "differentiate", "first run"), *found):
            row(f"{' '.join(arguments)}: {phase}, s", *seconds)


def memory():
    for name in (
        "resnet",
        "transformer",
        "embedding",
        "resnet50_serve",
        "resnet50_train",
        "bert_train",
        "unet_train",
    ):
        row(f"peak of {name}, MB", *[run(engine, "probe.py", "peak", name)[0] for engine in ENGINES])
    for name, label in (("steps", "100,000 steps"), ("shapes", "1,000 shapes")):
        early, late = run(ENGINES[0], "probe.py", name)[0]
        print(
            f"graphkit's peak over {label}: {early:.0f} MB after a tenth, {late:.0f} MB at the end",
            flush=True,
        )


print(f"{'':34}{'graphkit':>10}{'TF 1.15':>10}{'ratio':>8}")
for part in sys.argv[2:] or ["varying", "threads", "startup", "scaling", "memory"]:
    globals()[part]()
