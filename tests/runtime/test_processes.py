"""What only whole processes show."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


def run(program, **environment):
    command = [sys.executable, "-m", "graphkit", "run", PROGRAMS / program]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_seeded_program_gives_the_same_bits_with_the_disk_cache_cold_or_warm(tmp_path):
    programs = lambda: sorted(path.name for path in tmp_path.glob("graphkit/xla/*-cache"))
    cold, compiled = run("seeded.py", XDG_CACHE_HOME=str(tmp_path)), programs()
    assert len(compiled) >= 2
    assert run("seeded.py", XDG_CACHE_HOME=str(tmp_path)) == cold
    assert programs() == compiled


def test_a_forked_worker_runs_or_says_why_it_cannot():
    child, needs_xla, waits, parent = run("forking.py").splitlines()
    assert (child, parent) == ("[-6.]", "[3.]")
    assert needs_xla.startswith("UnsupportedError") and "spawn" in needs_xla
    assert waits.startswith("FailedPreconditionError") and "forked" in waits
