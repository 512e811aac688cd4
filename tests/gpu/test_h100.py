"""XLA's own GPU compiler takes graphkit's programs, and makes of them what a GPU runs quickly."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
BENCH = ROOT / "scripts" / "bench"
RECORDS = sorted((ROOT / "tests" / "ops" / "records").glob("*.py"))


def named(file, decorator):
    return re.findall(rf"@{decorator}\ndef (\w+)", (BENCH / file).read_text())


@pytest.fixture(scope="session")
def compiled():
    """Gives a description of each program that `h100.py` has compiled."""
    folder = subprocess.check_output([ROOT / "scripts" / "gpu-compiler", sys.executable], text=True).strip()
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([folder, str(ROOT)]),
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={folder}/nvidia/cuda_nvcc",
    }

    def run(*words, options=()):
        command = [
            sys.executable,
            "-m",
            "graphkit",
            "run",
            *options,
            Path(__file__).with_name("h100.py"),
            *words,
        ]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-4000:]
        programs = json.loads(done.stdout.splitlines()[-1])
        assert programs and not any(program["calls to the host"] for program in programs)
        return programs

    return run


def assert_convolutions_go_to_cudnn(programs):
    assert [program["to cuDNN"] for program in programs] == [program["convolutions"] for program in programs]


@pytest.mark.parametrize("part", range(4))
def test_every_record_compiles_and_keeps_its_answers(compiled, part):
    compiled("records", *RECORDS[part::4])


@pytest.mark.parametrize("file", ["workloads.py", "full_size.py"])
def test_every_workload_is_one_program_that_never_waits_for_the_host(compiled, file):
    names = named(file, "workload")
    programs = dict(zip(names, compiled("workloads", *names), strict=True))
    assert_convolutions_go_to_cudnn(programs.values())
    assert programs["resnet" if file == "workloads.py" else "resnet50_train"]["to cuDNN"] > 20
    for name, program in programs.items():
        assert program["counted loops"] == program["loops"] == (2 if name in ("lstm", "gru") else 0), name
        assert program["runs ahead"] != (name == "policy" or name.endswith("_serve")), name


@pytest.mark.parametrize(
    "file, name",
    [("jobs.py", name) for name in named("jobs.py", "job")]
    + [("varying.py", "lstm"), ("varying.py", "mask")],
)
def test_every_job_compiles(compiled, file, name):
    assert_convolutions_go_to_cudnn(compiled("script", BENCH / file, name))


@pytest.mark.parametrize("name", ["digits", "small_steps"])
def test_an_eager_step_is_one_program_that_the_host_does_not_wait_for(compiled, name):
    (step,) = compiled("script", BENCH / "eager_jobs.py", name)
    assert step["runs ahead"] and step["to cuDNN"] == step["convolutions"]


def test_loops_are_counted_and_flags_leave_no_branch(compiled):
    flag, *loops, checked = compiled("features", "flag", "rnn", "cudnn_lstm", "checked_loop")
    assert flag["conditionals"] == 0 and flag["runs ahead"]
    assert [(x["loops"], x["counted loops"]) for x in (*loops, checked)] == [(2, 2)] * 3
    assert all(x["runs ahead"] for x in loops) and not checked["runs ahead"]


@pytest.mark.parametrize("options, want", [([], "tf32"), (["--precision", "float32"], "highest")])
def test_one_precision_rules_products_and_convolutions(compiled, options, want):
    (both,) = compiled("features", "both", options=options)
    assert both["precision of products"] == both["precision of convolutions"] == [want]
