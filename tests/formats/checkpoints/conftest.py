import functools
import pathlib
import shutil
import subprocess
import sys

import numpy as np
import pytest

from graphkit.formats import checkpoint_format, checkpoints
from graphkit.graph import dtypes

HERE = pathlib.Path(__file__).parent


@pytest.fixture(autouse=True)
def as_under_a_plain_import(monkeypatch):
    monkeypatch.setattr(checkpoint_format, "current", "orbax")


@pytest.fixture(params=checkpoint_format.FORMATS)
def write(request):
    return functools.partial(checkpoints.write_checkpoint, format=request.param)


@pytest.fixture
def written_by_tf(tmp_path):
    """A copy of what scripts/record_checkpoints.py wrote."""
    return shutil.copytree(HERE / "written_by_tf", tmp_path / "tf")


@pytest.fixture
def every_kind():
    """Random bit patterns of each dtype, NaNs included, and the odd shapes."""
    rng = np.random.default_rng(0)
    arrays = {
        f"types/{dtype.name}": rng.integers(0, 256, (2, 3 * dtype.size), np.uint8).view(dtype.numpy)
        for dtype in dtypes.BASE_TYPES
        if dtype.kind in "iufc"
    }
    return arrays | {
        "flags": np.array([True, False]),
        "step": np.array(2**40 + 1),
        "zeros": np.zeros((2, 2), np.float32),
        "strided": np.arange(6.0).reshape(2, 3).T,
        "empty": np.zeros((0, 3), np.float32),
        "word": np.array(b"", object),
        "words": np.array([[b"", b"a\0"], [b"\xff", b"x" * 200]], object),
        "no_words": np.zeros(0, object),
    }


@pytest.fixture
def contents():
    """Turns named arrays into a value that is equal only for the same dtypes, shapes and bits."""

    def describe(arrays):
        return {
            name: (array.dtype, array.shape, array.tolist() if array.dtype == object else array.tobytes())
            for name, array in arrays.items()
        }

    return describe


@pytest.fixture
def run_python():
    """Runs a program in a new process that can import graphkit, and returns the finished process."""

    def run(program, *arguments, python=(sys.executable,)):
        command = [*python, "-c", program, *map(str, arguments)]
        done = subprocess.run(command, cwd=HERE.parents[2], capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done

    return run
