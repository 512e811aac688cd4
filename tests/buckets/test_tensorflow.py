"""Programs in an S3 bucket. `probe_answers.txt` is what `probe.py` prints on TensorFlow 1.15.5."""

import subprocess
import sys
from pathlib import Path

import pytest

PROBE = Path(__file__).with_name("probe.py")
GRAPHKIT = (sys.executable, "-m", "graphkit", "run")
ANSWERS = PROBE.with_name("probe_answers.txt")
# Here graphkit answers as TensorFlow does on a disk.
DIFFERENCES = {
    "put @-absent/a": '"NotFoundError"',
    "glob @/*/?": '["@/a/b", "@/a/x", "@/d/e", "@/f/g"]',
    "Copy @/absent @/z": '"NotFoundError"',
    "Rename @/absent @/z": '"NotFoundError"',
    "list @/": '["d"]',
}


@pytest.fixture
def run(bucket, s3_server, monkeypatch):
    monkeypatch.setenv("S3_ENDPOINT", s3_server.url.removeprefix("http://"))
    monkeypatch.setenv("S3_USE_HTTPS", "0")
    return lambda *command: subprocess.check_output([*command, bucket], text=True).splitlines()


def test_same_answers_as_tensorflow(run):
    recorded = (line.split(" -> ") for line in ANSWERS.read_text().splitlines())
    expected = [f"{step} -> {DIFFERENCES.get(step, answer)}" for step, answer in recorded]
    assert run(*GRAPHKIT, PROBE) == expected


@pytest.mark.reference
def test_the_answers_are_tensorflows(run, reference_python):
    assert run(reference_python("tf1"), PROBE) == ANSWERS.read_text().splitlines()


@pytest.mark.reference
def test_tensorflow_and_graphkit_take_turns_at_training(run, reference_python):
    turns = GRAPHKIT, [reference_python("tf1")], GRAPHKIT
    printed = [run(*python, PROBE.with_name("resume.py")) for python in turns]
    assert printed == [["2 4.0"], ["4 16.0"], ["6 64.0"]]
