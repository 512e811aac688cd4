"""`graphkit verify`, against a recording that TensorFlow 1.15.5 made."""

import ast
import json
import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from graphkit.cli.main import main
from graphkit.porting.verify.comparison import Expected
from graphkit.porting.verify.recording import Recording
from graphkit.porting.verify.replay import Replay
from graphkit.porting.verify.report import Outcome

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SAMPLE = ROOT / "checkpoints" / "samples" / "recording-v1"
RECORDING = SAMPLE / "recording.zip"


class Stopped(BaseException):
    pass


def stop():
    raise Stopped


@pytest.fixture
def verify(tmp_path):
    """Replays the sample on a copy of its script, with some text replaced. Returns the report."""

    def replayed(*edits, recording=RECORDING, original=SAMPLE / "train.py"):
        text = original.read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        script = tmp_path / "port.py"
        script.write_text(text)
        replay = Replay(Recording(recording), stop, 1e-4)
        with replay.watching(str(script)), pytest.raises((Stopped, SystemExit)):
            runpy.run_path(str(script), run_name="__main__")
        return replay.report()

    return replayed


def rewritten(path, change):
    with zipfile.ZipFile(RECORDING) as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        change(manifest)
        for name in old.namelist():
            new.writestr(name, json.dumps(manifest) if name == "manifest.json" else old.read(name))
    return path


def graphkit(*arguments):
    command = [sys.executable, "-m", "graphkit", *map(str, arguments)]
    return subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )


def test_the_command_agrees_on_an_unseeded_script_and_stops_it():
    done = graphkit("verify", RECORDING, SAMPLE / "train.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("AGREES with TensorFlow") and "Replayed 4 of 4" in done.stdout
    rows = [line.split()[:5] for line in done.stdout.splitlines()]
    assert ["fetch", "loss:0", "agrees", "in", "3"] in rows
    assert ["variable", "w", "agrees", "in", "4"] in rows


@pytest.mark.parametrize(
    ("edits", "run", "tensor", "line"),
    [
        ([("* 0.5", "* 0.51")], 2, "Tanh:0", 8),
        ([("* 0.5", "* 0.51"), ("import numpy", "# Two more\n# lines.\nimport numpy")], 2, "Tanh:0", 10),
        ([("hidden, 0.25", "hidden, 0.3")], 2, "dropout/", 11),
        ([("tf.square", "tf.abs")], 2, "loss:0", 13),
        ([("0.001", "0.00102")], 2, "variable w", 15),
        ([("normal([3, 4])", "normal([3, 4], stddev=2)")], 1, "variable w", 7),
        ([('"!"', '"?"')], 2, "shout:0", 16),
        ([("uniform([4])", "uniform([1])")], 2, "RandomUniform:0", 12),
    ],
)
def test_a_planted_difference_is_named_with_its_line(verify, edits, run, tensor, line):
    report = verify(*edits)
    verdict = str(report).partition("Replayed")[0]
    assert report.status == 1
    assert verdict.startswith(f"DIFFERENT. Run {run},")
    assert tensor in verdict
    assert f"port.py:{line}" in verdict.partition("built at ")[2].split()[0]


def test_an_eager_script_is_refused(tmp_path):
    (tmp_path / "eager.py").write_text("import tensorflow as tf\ntf.enable_eager_execution()")
    done = graphkit("verify", RECORDING, tmp_path / "eager.py")
    assert done.returncode == 2 and "eager execution" in done.stderr


def test_an_update_that_does_not_happen_here_differs(verify):
    report = verify(("minimize(loss, step)", "minimize(loss)"))
    assert report.status == 1
    assert "global_step:0: it is 0 here and 1 in TensorFlow" in str(report)
    assert report.rows["variable", "global_step"].outcomes[Outcome.DIFFERS] == 3


@pytest.mark.parametrize("edit", [("session.run([train", "raise SystemExit  # "), (", shout]", "]")])
def test_what_was_not_compared_is_not_agreement(verify, edit):
    report = verify(edit)
    assert report.status == 2
    assert "AGREES" not in str(report)


@pytest.mark.parametrize(("moment", "outcome"), [("after", "agrees in 3"), ("before", "a race with")])
def test_a_read_that_races_with_an_update_may_see_either_value(verify, tmp_path, moment, outcome):
    def read_at(manifest):
        for run in manifest["runs"][1:]:
            run["fetches"][1]["value"] = run["variables"][1][moment]

    report = verify(recording=rewritten(tmp_path / "raced.zip", read_at))
    assert report.status == 0
    assert outcome in next(line for line in str(report).splitlines() if "global_step:0" in line)


@pytest.mark.parametrize(("rate", "status"), [("0.1", 0), ("0.11", 1)])
def test_a_learning_rate_may_read_the_step_after_its_increment(verify, rate, status):
    recording, script = HERE / "racing_rate.zip", HERE / "programs" / "racing_rate.py"
    report = verify(("rate = 0.1", f"rate = {rate}"), recording=recording, original=script)
    assert report.status == status
    assert status or report.rows["variable", "dense/kernel"].outcomes[Outcome.RACED]


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ([np.nan, np.inf, 1], [np.nan, np.inf, 1.00001], True),
        ([np.nan, 1], [1, 1], False),
        ([1, 1], [np.inf, 1], False),
        ([-1e9, 1, 1.01], [-1e9, 1, 1], False),
        ([1e-8], [2e-8], False),
        ([1, 1], [1], False),
    ],
)
def test_comparison(ours, theirs, same):
    assert (Expected(np.float32(theirs), 1e-4).mismatch(np.float32(ours)) is None) == same


def test_bad_recordings_are_refused(tmp_path):
    with pytest.raises(ValueError, match="version 2, which needs a newer graphkit"):
        Recording(rewritten(tmp_path / "new.zip", lambda manifest: manifest.update(version=2)))
    content = RECORDING.read_bytes()
    for damaged in (b"", content[:-100], content[:200] + b"damage" + content[206:]):
        (tmp_path / "bad.zip").write_bytes(damaged)
        with pytest.raises(ValueError, match="not a recording, or is damaged"):
            Recording(tmp_path / "bad.zip")


def test_the_recorder_stands_alone_on_python_36(capsys):
    assert main(["verify", "--recorder"]) == 0
    tree = ast.parse(capsys.readouterr().out, feature_version=(3, 6))
    names = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    packages = {name.partition(".")[0] for name in names}
    assert packages - (sys.stdlib_module_names - {"__future__"}) == {"numpy", "tensorflow"}


@pytest.mark.reference
@pytest.mark.parametrize("script", sorted(HERE.glob("programs/*.py")), ids=lambda p: p.stem)
def test_programs_agree_with_tensorflow(reference_python, tmp_path, script):
    recorder, recording = tmp_path / "recorder.py", tmp_path / "recording.zip"
    recorder.write_text(graphkit("verify", "--recorder").stdout)
    options = ["--runs", "150", "--seed", "0"]
    subprocess.run([reference_python("tf1"), recorder, *options, recording, script], check=True)
    done = graphkit("verify", recording, script)
    assert done.returncode == 0, done.stdout + done.stderr
