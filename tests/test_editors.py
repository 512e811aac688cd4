"""Editors and type checkers see the API, through the stubs in graphkit/_stubs."""

import importlib.util
from pathlib import Path

import jedi
import pytest

from graphkit.porting import coverage
from graphkit.v1 import names

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    """Jedi at the end of some lines, in a project of the user's."""
    jedi.settings.cache_directory = tmp_path_factory.mktemp("jedi")
    project = jedi.Project(tmp_path_factory.mktemp("project"), added_sys_path=[ROOT])
    environment = jedi.InterpreterEnvironment()
    return lambda code: jedi.Script(
        f"import graphkit as tf\n{code}", project=project, environment=environment
    )


def test_the_stubs_are_those_of_the_exports():
    spec = importlib.util.spec_from_file_location("write_stubs", ROOT / "scripts" / "write_stubs.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    files = [path for path in script.FOLDER.rglob("*") if path.is_file()]
    stored, written = {path.relative_to(script.FOLDER): path.read_text() for path in files}, script.stubs()
    stale = [path for path in stored | written if stored.get(path) != written.get(path)]
    assert not stale, "Run scripts/write_stubs.py"


@pytest.mark.parametrize(
    ("code", "offered", "absent"),
    [
        ("tf.nn.", "conv2d relu softmax dynamic_rnn rnn_cell", "quantized_conv2d"),
        ("tf.", "placeholder float32 Session keras contrib install to_flax", "enable_v2_behavior"),
        ("tf.compat.v1.train.", "AdamOptimizer Saver Example", "Server"),
        ("tf.keras.layers.", "Dense LSTM Rescaling", "Any"),
        ("tf.contrib.slim.", "conv2d arg_scope learning", "array_ops"),
        ("tf.app.flags.", "DEFINE_string FLAGS", "Any"),
        ("tf.Session().", "run close graph", "nope"),
        ("tf.nn.relu(0).", "get_shape eval dtype", "nope"),
    ],
)
def test_jedi_completes(editor, code, offered, absent):
    found = {completion.name for completion in editor(code).complete()}
    assert found >= set(offered.split()) and absent not in found


@pytest.mark.parametrize(
    ("name", "parameter", "words"),
    [
        ("nn.conv2d", "strides", "filter"),
        ("nn.relu", "features", "max(features, 0)"),
        ("train.AdamOptimizer", "beta1", "Adam"),
        ("ConfigProto", "gpu_options", "settings"),
        ("export", "path", "SavedModel"),
    ],
)
def test_jedi_shows_parameters_and_docstrings(editor, name, parameter, words):
    signature = editor(f"tf.{name}(").get_signatures()[0]
    assert parameter in [found.name for found in signature.params]
    completions = editor(f"tf.{name}").complete()
    assert words in completions[0].docstring(raw=True)


def test_jedi_finds_the_most_used_names(editor):
    lines = (ROOT / "tests" / "v1" / "most_used_names.txt").read_text().splitlines()
    public = [name for name in lines if name[0] != "#" and names.is_public(name)]
    wanted = [name for name in public if coverage.judge(name).status is coverage.Status.IMPLEMENTED]
    script = editor("\n".join(f"tf.{name}" for name in wanted))
    lost = [name for line, name in enumerate(wanted, 2) if not script.goto(line, len(name) + 3)]
    assert len(wanted) > 250 and not lost
