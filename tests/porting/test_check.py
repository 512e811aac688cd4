"""`graphkit check`. Bigtable and Kafka stand for what graphkit lacks."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from graphkit.cli.main import main
from graphkit.porting import coverage

CLIENT = "tf.contrib.bigtable.BigtableClient"
SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Checks a folder of the given files. Returns the JSON report, with the exit status added."""

    def run(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        monkeypatch.chdir(tmp_path)
        status = main(["check", ".", "--json"])
        return {**json.loads(capsys.readouterr().out), "status": status}

    return run


def found(report, section="unsupported"):
    return [(entry.get("name", entry["reason"]), entry["file"], entry["line"]) for entry in report[section]]


def notebook(*cells):
    return json.dumps(
        {"cells": [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]}
    )


def test_supported_code_passes_and_is_not_run(check):
    code = """
        import tensorflow.compat.v1 as tf
        from tensorflow.python.ops import math_ops
        print(tf.__version__.split("."), tf.add.anything, math_ops.add, "tf.pack")  # tf.pack
        raise SystemExit(9)
    """
    report = check({"a.py": code})
    assert report == {
        "files": 1,
        "unsupported": [],
        "eager": [],
        "python2": [],
        "unreadable": [],
        "status": 0,
    }


@pytest.mark.parametrize(
    "first, use",
    [
        ("import tensorflow as tf", "tf.contrib.bigtable.BigtableClient().table"),
        ("import tensorflow.compat.v1 as t", "t.contrib.bigtable.BigtableClient.table"),
        ("import graphkit as tf", "f(x=[tf.contrib.bigtable.BigtableClient])"),
        ("import tensorflow.contrib", "class A(tensorflow.contrib.bigtable.BigtableClient): pass"),
        ("import tensorflow as tf; c = tf.contrib", "def f(): return c.bigtable.BigtableClient"),
        ("import tensorflow as tf; tf = tf.compat.v1", "tf.contrib.bigtable.BigtableClient"),
        ("import tensorflow as tf; a, b = 1, tf.contrib", "getattr(b.bigtable, 'BigtableClient')"),
        ("from tensorflow.contrib import *", "bigtable.BigtableClient"),
        ("tf = importlib.import_module('tensorflow')", "tf.contrib.bigtable.BigtableClient"),
        ("", "from tensorflow.contrib.bigtable import BigtableClient"),
        ("from lib.backend import *", "tf.contrib.bigtable.BigtableClient"),
        ("from .lib import backend", "backend.tf.contrib.bigtable.BigtableClient"),
    ],
)
def test_aliases_are_followed(check, first, use):
    files = {"a.py": f"{first}\n{use}\n", "lib/backend.py": "import tensorflow as tf\nfrom a import *"}
    report = check(files)
    assert found(report) == [(CLIENT, "a.py", 2)] and report["status"] == 1


def test_a_module_with_nothing_implemented_is_unsupported(check):
    assert found(check({"a.py": "from tensorflow.contrib import kafka"})) == [("tf.contrib.kafka", "a.py", 1)]


def test_local_variables_hide_imports(check):
    code = """
        from tensorflow import contrib
        def f(contrib): return contrib.kafka
        def g():
            contrib = []
            contrib.append([contrib.kafka for contrib in ()])
    """
    assert found(check({"a.py": code})) == []


def test_a_name_that_tensorflow_lacks_is_listed_unless_guarded_or_patched(check):
    code = """\
        import tensorflow as tf
        tf.pack([1])
        try:
            summary = tf.scalar_summary
        except AttributeError:
            summary = tf.add
        if hasattr(tf, "mul"):
            tf.mul(1, 2)
        tf.sub = tf.add
        summary(tf.sub(1, 2), tf.Variable.nothing)
    """
    assert found(check({"a.py": code})) == [("tf.pack", "a.py", 2), ("tf.Variable.nothing", "a.py", 10)]


def test_python_2_files_are_listed_and_still_searched(check):
    code = '''\
        """tf.contrib.kafka
        """
        from tensorflow import \\
            contrib as c
        table = c.bigtable  # c.kafka
        print "it's", table.BigtableClient
    '''
    report = check({"a.py": code, "b.py": "for i in xrange(3): pass", "c.py": "xrange = range\nxrange(3)"})
    assert found(report) == [("tf.contrib.bigtable", "a.py", 5), (CLIENT, "a.py", 6)]
    assert found(report, "python2") == [("print statement", "a.py", 6), ("uses xrange", "b.py", 1)]


def test_notebooks_are_read_by_cell(check):
    text = notebook(
        ("code", "%matplotlib inline\n!ls\nimport tensorflow as tf"),
        ("markdown", "tf.contrib.kafka"),
        ("code", "%%bash\necho tf.contrib.kafka"),
        ("code", "%%time\nif 1:\n    %time tf.contrib.bigtable.BigtableClient()"),
    )
    report = check({"a.ipynb": text, ".ipynb_checkpoints/a.ipynb": text})
    assert report["unsupported"] == [
        {"name": CLIENT, "file": "a.ipynb", "line": 3, "cell": 4, "reason": "not implemented"}
    ]
    assert report["unreadable"] == []


FLAGGED = """\
import argparse, os
import tensorflow as tf
tf.flags.DEFINE_bool("cloud", False, "")
tf.flags.DEFINE_string("source", "files", "")
parser.add_argument("--fast-input", action="store_true")
parser.add_argument("--local", action="store_false")
def connect(): return tf.contrib.bigtable.BigtableClient()
def helper(): return connect()
"""


@pytest.mark.parametrize(
    ("code", "only"),
    [
        ("if FLAGS.cloud: helper()", "flag"),
        ("if not FLAGS.cloud: pass\nelse: helper()", "flag"),
        ("if FLAGS.source == 'table' and ready(): helper()", "flag"),
        ("if args.fast_input: helper()", "flag"),
        ("if os.environ.get('TABLE'): helper()", "flag"),
        ("if params['table']: helper()", "flag"),
        ("class Check(tf.test.TestCase):\n  def test(self): helper()", "test"),
        ("if not FLAGS.cloud: helper()", None),
        ("if FLAGS.source == 'files': helper()", None),
        ("if args.local: helper()", None),
        ("if params['table']: pass\nelse: helper()", None),
        ("if training: helper()", None),
        ("if FLAGS.cloud: helper()\nconnect()", None),
        ("", None),
    ],
)
def test_names_behind_a_flag_are_listed_apart(check, code, only):
    report = check({"a.py": FLAGGED + code})
    assert [(entry["name"], entry.get("only")) for entry in report["unsupported"]] == [(CLIENT, only)]
    assert report["status"] == 1 and main(["check", "--blockers", "."]) == (0 if only else 1)


def test_tests_and_imports_are_listed_apart(check, capsys):
    use = f"import tensorflow as tf\ndef test_it(): {CLIENT}\n"
    files = {"a_test.py": use, "tests/b.py": use, "test_model.py": use + "test_it()"}
    report = check({**files, "d.py": "from tensorflow.contrib import kafka"})
    only = {entry["file"]: entry.get("only") for entry in report["unsupported"]}
    assert only == {"a_test.py": "test", "tests/b.py": "test", "test_model.py": None, "d.py": "import"}
    main(["check", "."])
    blocking, _, rest = capsys.readouterr().out.partition("that only tests use")
    assert "test_model.py" in blocking and "a_test.py" in rest and "1 can stop an ordinary run" in rest


def test_graphkits_own_names_are_not_flagged(check):
    code = """\
        import graphkit as tf
        from graphkit import UnsupportedError, to_flax
        from graphkit.contrib import kafka
        tf.install(), tf.export, tf.load, tf.lower, tf.OptaxOptimizer, tf.cli.main
    """
    assert found(check({"a.py": code})) == [("tf.contrib.kafka", "a.py", 3)]


def test_of_eager_use_only_version_2_is_listed(check):
    lines = "tf.enable_eager_execution()\ntf.function(f)().numpy()\ntf.compat.v1.enable_v2_behavior()"
    report = check({"a.py": f"import tensorflow as tf\n{lines}"})
    assert found(report, "eager") == found(report) == [("tf.enable_v2_behavior", "a.py", 4)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends(check, encoding, newline):
    code = newline.join(["# café", "import tensorflow as tf", CLIENT])
    assert found(check({"a.py": code.encode(encoding)})) == [(CLIENT, "a.py", 3)]


def test_broken_files_are_named_and_environments_skipped(check):
    files = {"a.py": "x = 1\ndef (", "b.ipynb": "{", "env/pyvenv.cfg": "", "env/c.py": "import tensorflow.x"}
    report = check(files)
    assert [(entry["file"], entry["line"]) for entry in report["unreadable"]] == [("a.py", 2), ("b.ipynb", 1)]
    assert found(report) == []


def test_nothing_to_read_is_an_error(check, capsys):
    assert check({"notes.txt": ""})["status"] == 2
    with pytest.raises(SystemExit):
        main(["check", "absent"])
    assert "no such file or folder: absent" in capsys.readouterr().err


def test_the_text_report_names_file_and_line(tmp_path, capsys):
    (tmp_path / "train").write_text(f"import tensorflow as tf\n{CLIENT}")
    assert main(["check", str(tmp_path / "train")]) == 1
    assert f"{tmp_path / 'train'}:2: {CLIENT} (not implemented)" in capsys.readouterr().out


def test_aliases_count_once():
    assert {"nn.conv2d_transpose", "nn.rnn_cell.LSTMCell"} <= set(coverage.distinct_names("nn"))
    layers = coverage.distinct_names("contrib.layers")
    assert "contrib.layers.conv2d" in layers and "contrib.layers.convolution2d" not in layers


def test_the_scripts_agree_with_check(tmp_path):
    listed = subprocess.check_output([sys.executable, SCRIPTS / "missing-names", "tf.contrib.bigtable"])
    assert CLIENT[3:] in listed.decode().split()
    subprocess.check_call([sys.executable, SCRIPTS / "coverage-table", tmp_path / "page.md"])
    implemented, absent, borrowing = (tmp_path / "page.md").read_text().split("## ")
    assert "| `tf.math` |" in implemented and "`tf.contrib.bigtable`" in absent
    assert "`tf.lite`" in absent and "`tf.contrib.quantization`" in borrowing


@pytest.mark.parametrize(
    "own, borrowed",
    [
        ("dtypes.float32", "lite.constants.FLOAT"),
        ("math.acos", "contrib.quantization.acos"),
        ("math.acos", "acos"),
        ("reshape", "manip.reshape"),
        ("contrib.layers.conv2d", "contrib.slim.conv2d"),
        ("contrib.framework.arg_scope", "contrib.slim.arg_scope"),
    ],
)
def test_a_borrowed_name_is_not_counted_but_passes(check, own, borrowed):
    assert own in coverage.distinct_names(own.rpartition(".")[0], deep=False)
    assert borrowed not in coverage.distinct_names(borrowed.rpartition(".")[0], deep=False)
    assert found(check({"a.py": f"import tensorflow as tf\ntf.{borrowed}"})) == []


def test_a_missing_name_is_reported_where_it_is_borrowed(check):
    assert "contrib.tpu.rewrite" not in coverage.distinct_names("contrib.tpu")
    report = check({"a.py": "import tensorflow as tf\ntf.contrib.tpu.rewrite"})
    assert found(report) == [("tf.contrib.tpu.rewrite", "a.py", 2)]


def test_a_name_that_only_refuses_is_unsupported(check):
    report = check({"a.py": "import tensorflow as tf\ntf.train.Server(tf.train.ClusterSpec({}))"})
    assert found(report) == [("tf.train.Server", "a.py", 2)]
    assert not coverage.is_implemented("contrib.predictor.from_contrib_estimator")
    assert coverage.is_implemented("distribute.Strategy")  # It cannot be made, but is the base of others.
