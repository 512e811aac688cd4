"""`probe.py` in an S3 bucket. `probe_answers.txt` is what it prints on TensorFlow 1.15.5, against moto."""

import subprocess
import sys
from pathlib import Path

import pytest

PROBE = Path(__file__).with_name("probe.py")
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
def probe(bucket, s3_server, monkeypatch):
    monkeypatch.setenv("S3_ENDPOINT", s3_server.url.removeprefix("http://"))
    monkeypatch.setenv("S3_USE_HTTPS", "0")
    return lambda *python: subprocess.check_output([*python, PROBE, bucket], text=True).splitlines()


def test_same_answers_as_tensorflow(probe):
    recorded = (line.split(" -> ") for line in ANSWERS.read_text().splitlines())
    expected = [f"{step} -> {DIFFERENCES.get(step, answer)}" for step, answer in recorded]
    assert probe(sys.executable, "-m", "graphkit", "run") == expected


@pytest.mark.reference
def test_the_answers_are_tensorflows(probe, reference_python):
    assert probe(reference_python("tf1")) == ANSWERS.read_text().splitlines()
