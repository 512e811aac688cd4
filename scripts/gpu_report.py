"""Holds graphkit to TensorFlow's recorded answers on the GPU, times it beside Flax, and writes a report."""

import argparse
import collections
import concurrent.futures
import importlib.metadata
import json
import os
import platform
import queue
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import device_cases

SCRIPTS = Path(__file__).resolve().parent
NETWORKS = (
    "resnet50_train,mobilenet_train,bert_train,unet_train,atari_train,language_model,"
    "resnet50_serve,mobilenet_serve,bert_serve"
)
GIGABYTES_PER_CASE, GIGABYTES_PER_NETWORK = 2, 8
ROUNDS = 5


class Worker:
    """A script under `graphkit run` that answers lines. It is killed at the deadline."""

    def __init__(self, script, deadline, scratch, *options, share=None):
        """With a `share` of the GPU's memory it takes that at once, as scripts do. Otherwise it grows."""
        environment = dict(
            os.environ, XLA_PYTHON_CLIENT_PREALLOCATE="true" if share else "false", XDG_CACHE_HOME=scratch
        )
        environment.update({"XLA_CLIENT_MEM_FRACTION": str(share)} if share else {})
        environment.pop("XLA_PYTHON_CLIENT_MEM_FRACTION", None)
        self._log = tempfile.TemporaryFile("w+", errors="replace")
        self._process = subprocess.Popen(
            [sys.executable, "-m", "graphkit", "run", *options, str(SCRIPTS / script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=tempfile.mkdtemp(dir=scratch),
            env=environment,
            text=True,
            errors="replace",
        )
        self._timer = threading.Timer(deadline - time.monotonic(), self._process.kill)
        self._timer.daemon = True
        self._timer.start()

    def ask(self, *words):
        """The answer, or None if the process has ended."""
        try:
            print(json.dumps(words), file=self._process.stdin, flush=True)
        except BrokenPipeError:
            return None
        return next(
            (json.loads(line[6:]) for line in self._process.stdout if line.startswith("reply ")), None
        )

    def close(self):
        """Its last words."""
        self._timer.cancel()
        self._process.kill()
        self._process.wait()
        self._log.seek(0)
        return " ".join(self._log.read().split())[-300:]


def ask_driver(fields, *options):
    words = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", *options]
    words += ["-i", os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


def describe_machine():
    """A line about the machine, and the GPU's gigabytes or None."""
    probe = "import jax; d = jax.devices()[0]; print(d.platform); print(d.device_kind)"
    environment = dict(os.environ, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    kind, device = subprocess.check_output(
        [sys.executable, "-c", probe], env=environment, text=True
    ).splitlines()
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("jax", "flax"))
    line = f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}"
    if kind != "gpu":
        return f"JAX finds NO GPU, so this ran on the CPU. {line}.", None
    driver, megabytes = ask_driver("driver_version,memory.free").communicate()[0].split(",")
    return f"{device}, driver {driver}, {line}.", int(megabytes) / 1024


def run_cases(pattern, workers, deadline, scratch):
    """The report's lines, and whether all cases passed."""
    cases = [case for case in device_cases.listed() if pattern in f"{case[1].stem}-{case[2]}"]
    waiting, found = queue.SimpleQueue(), {}
    for case in [*cases, *[None] * workers]:
        waiting.put(case)

    def work():
        start = lambda: Worker("device_cases.py", deadline, scratch, "--precision", "float32")
        worker = start()
        while (case := waiting.get()) and time.monotonic() < deadline:
            if reply := worker.ask(str(case[1]), case[2]):
                found[case] = reply
            elif time.monotonic() < deadline:
                found[case], worker = ("failed", f"the process ended: {worker.close()}"), start()
        worker.close()

    with concurrent.futures.ThreadPoolExecutor(workers) as pool:
        for future in [pool.submit(work) for _ in range(workers)]:
            future.result()
    results = {case: found.get(case, ("not reached", None)) for case in cases}
    outcomes = "passed", "failed", "skipped", "not reached"
    counts = collections.Counter((case[0], outcome) for case, (outcome, _) in results.items())
    lines = table(["", *outcomes], [[k, *(counts[k, o] for o in outcomes)] for k in device_cases.FOLDERS])
    lines += [""] + [
        f"- {c[1].stem}, {c[2]}: {outcome}: {why}" for c, (outcome, why) in results.items() if why
    ]
    return lines, all(outcome in ("passed", "skipped") for outcome, _ in results.values())


def busy_share(worker, way):
    """The driver's figure: the share of the time in which a kernel runs. It averages over up to a second."""
    worker.ask("time", "graphkit", way, 1.0)
    samples = ask_driver("utilization.gpu", "--loop-ms=100")
    worker.ask("time", "graphkit", way, 0.8)
    samples.terminate()
    shares = [int(word) for word in samples.communicate()[0].split() if word.isdigit()]
    return f"{statistics.median(shares):.0f}%" if shares else ""


def time_networks(names, workers, deadline, scratch, has_gpu):
    """Several networks compile at once. Each is timed alone, and its two sides take turns."""
    rows, ratios, faults = [], collections.defaultdict(list), []
    for first in range(0, len(names), workers):
        group = {
            name: Worker("bench/against_flax.py", deadline, scratch, share=0.75 / workers)
            for name in names[first:][:workers]
        }
        with concurrent.futures.ThreadPoolExecutor(workers) as pool:
            built = list(pool.map(Worker.ask, group.values(), ["build"] * workers, group))
        for (name, worker), ways in zip(group.items(), built):
            for way in ways or ():
                rounds = [
                    [worker.ask("time", side, way, 0.1) for side in ("graphkit", "flax")]
                    for _ in range(ROUNDS)
                ]
                if all(map(all, rounds)):
                    ours, theirs = map(statistics.median, zip(*rounds))
                    ratios[way].append(theirs / ours)
                    figures = [f"{x:.2f}" for x in (1000 * ours, 1000 * theirs, theirs / ours)]
                    rows.append([name, way, *figures, busy_share(worker, way) if has_gpu else ""])
            is_whole, words = worker.ask("end"), worker.close()
            if not is_whole:
                faults.append(f"- {name}: " + (words if time.monotonic() < deadline else "ran out of time"))
    lines = table(["Network", "Fetches", "graphkit, ms", "Flax, ms", "Speed over Flax's", "GPU busy"], rows)
    means = [f"{statistics.geometric_mean(found):.2f} fetching {way}" for way, found in ratios.items()]
    return [*lines, "", f"Geometric mean: {', '.join(means)}.", *faults], not faults


def table(head, rows):
    return ["| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows)]


def main():
    parser = argparse.ArgumentParser("check-gpu", description=__doc__)
    parser.add_argument("--report", default="gpu-report.md", metavar="FILE", help="default: %(default)s")
    parser.add_argument("--cases", default="", metavar="TEXT", help="only cases with this in FILE-NAME")
    parser.add_argument("--networks", default=NETWORKS, metavar="A,B", help="workloads of scripts/bench")
    parser.add_argument("--seconds", type=float, default=570, help="what is not done by then is listed")
    args, start = parser.parse_args(), time.monotonic()
    machine, gigabytes = describe_machine()
    fitting = lambda share: max(1, int(min(os.cpu_count(), (gigabytes or share) / share)))
    scratch = tempfile.mkdtemp()
    try:
        names = list(filter(None, args.networks.split(",")))
        timings, are_timed = time_networks(
            names, fitting(GIGABYTES_PER_NETWORK), start + 0.6 * args.seconds, scratch, bool(gigabytes)
        )
        middle = time.monotonic()
        cases, have_passed = run_cases(args.cases, fitting(GIGABYTES_PER_CASE), start + args.seconds, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    lines = ["# graphkit on this device", "", machine, ""]
    lines += [f"## Warm steps beside hand-written Flax ({middle - start:.0f} s)", "", *timings, ""]
    lines += [f"## TensorFlow 1.15.5's answers, in float32 ({time.monotonic() - middle:.0f} s)", "", *cases]
    Path(args.report).write_text("\n".join(lines) + "\n")
    print("\n".join(lines), f"\nThis is in {args.report}.")
    return 0 if are_timed and have_passed else 1


if __name__ == "__main__":
    sys.exit(main())
