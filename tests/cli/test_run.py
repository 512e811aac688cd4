"""`graphkit run`, held against `python` itself where the two must agree."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import graphkit

RUN = ("-m", "graphkit", "run")
SHOW = """
import atexit, pickle, sys
class Thing: pass
print(sys.argv, sys.path[0], __name__, __file__, __package__, sorted(globals()))
atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Thing())))))
"""


@pytest.fixture
def python(tmp_path):
    """Writes `files` and runs Python beside them. Returns the exit status, the output and the errors."""

    def run(*arguments, files=None, search_path=()):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        entries = [*(tmp_path / entry for entry in search_path), Path(graphkit.__file__).parents[1]]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, entries))}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    "arguments, code",
    [
        (["app/tool.py", "-m", "x", "--help", "--", "--tf-version"], SHOW),
        (["-m", "app.tool", "-h", "--", "x"], SHOW),
        (["app", "x"], SHOW),
        (["app/tool.py"], "raise SystemExit(3)"),
        (["app/tool.py"], "def f():\n    1 / 0\nf()"),
        (["app/tool.py"], "def f(:"),
        (["app/tool.py"], "raise KeyboardInterrupt"),
    ],
)
def test_it_runs_a_program_as_python_does(python, arguments, code):
    files = {"app/tool.py": code, "app/__main__.py": code, "app/__init__.py": ""}
    assert python(*RUN, *arguments, files=files) == python(*arguments)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([], 2, "give a script"),
        (["absent.py"], 2, "can't open file"),
        (["-m", "absent"], 1, "No module named absent"),
        (["--tf-version", "new", "a.py"], 2, "looks like 1.12.0"),
    ],
)
def test_a_bad_command_line_is_explained(python, arguments, status, message):
    code, _, errors = python(*RUN, *arguments)
    assert code == status and message in errors and "Traceback" not in errors


def test_tensorflow_is_graphkit_even_beside_a_real_one(python):
    script = """
        import importlib.util
        import graphkit, tensorflow as tf, tensorflow.compat.v1 as v1, tensorflow.contrib.slim as slim
        from tensorflow.python.ops.math_ops import add
        assert tf is v1 is graphkit and slim is graphkit.contrib.slim and add is tf.add
        assert importlib.util.find_spec("tensorflow") and not importlib.util.find_spec("tensorflow.nothing")
        try:
            import tensorflow.ir
        except ImportError:
            print(tf.__version__)
    """
    files = {"a.py": script, "site/tensorflow/__init__.py": "raise SystemExit('the real one')"}
    assert python(*RUN, "a.py", files=files, search_path=["site"])[:2] == (0, "1.15.5\n")


def test_install_refuses_once_the_real_one_is_imported(python):
    code = "import tensorflow, graphkit; graphkit.install()"
    assert "already imported" in python("-c", code, files={"tensorflow.py": ""})[2]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, workers were never forked.")
def test_workers_are_forked_unless_the_script_chooses_otherwise(python):
    script = """
        import multiprocessing, sys
        if sys.argv[1:]:
            multiprocessing.set_start_method(sys.argv[1])
        else:
            multiprocessing.Process(target=lambda: print("inherited")).start()
        print(multiprocessing.get_start_method(), file=sys.stderr)
    """
    assert python(*RUN, "a.py", files={"a.py": script}) == (0, "inherited\n", "fork\n")
    assert python(*RUN, "a.py", "spawn") == (0, "", "spawn\n")


def test_contrib_loads_without_the_modules_that_windows_lacks(python):
    script = """
        import sys
        sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios"]))
        import tensorflow as tf
        tf.contrib.layers.flatten, tf.contrib.memory_stats.MaxBytesInUse
    """
    assert python(*RUN, "a.py", files={"a.py": script}) == (0, "", "")


def test_children_get_the_alias_its_options_and_their_own_sitecustomize(python):
    script = """
        import multiprocessing, subprocess, sys
        import numpy, sitecustomize, tensorflow as tf

        def show():
            print(tf.__version__, tf.VERSION, numpy.float is float, sitecustomize.MINE, flush=True)

        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=show)
            child.start()
            child.join()
            subprocess.run([sys.executable, "-c", "import a; a.show()"])
    """
    files = {"a.py": script, "site/sitecustomize.py": "MINE = 7"}
    result = python(*RUN, "--tf-version", "1.12.0", "a.py", files=files, search_path=["site"])
    assert result == (0, "1.12.0 1.12.0 True 7\n" * 2, "")


def test_legacy_names_come_back(python):
    script = """
        import collections, fractions, inspect, time
        import numpy as np
        from PIL import Image, ImageFont
        assert np.int is int and np.Inf == float("inf") and np.product([2, 3]) == 6
        assert np.asscalar(np.array([4])) == 4 and np.asfarray([1], int).dtype == np.float64
        assert np.reshape(np.array([-1, 256], np.uint8), newshape=(1, 2)).tolist() == [[255, 0]]
        assert np.array([1, 2], np.uint8).tostring() == bytes([1, 2])
        assert np.fromstring(bytes([1, 2]), np.uint8).tolist() == np.fromstring("1 2", sep=" ").tolist()
        assert isinstance([], collections.Iterable) and fractions.gcd(4, 6) == 2 and time.clock() > 0
        assert inspect.getargspec(lambda a, **b: 0).keywords == "b"
        assert Image.ANTIALIAS == Image.LANCZOS and ImageFont.load_default().getsize("ab")[0] > 0
    """
    assert python(*RUN, "a.py", files={"a.py": script}) == (0, "", "")


def test_scipy_has_its_old_names(python):
    script = """
        from scipy.sparse.linalg.eigen.arpack import eigsh
        import numpy as np, scipy.misc, scipy.ndimage, scipy.sparse

        matrix = scipy.sparse.csr_matrix(np.diag([1.0, 2.0, 5.0]))
        assert np.isclose(eigsh(matrix, 1)[0][0], 5) and matrix.A[1, 1] == 2
        scipy.misc.imsave("a.png", [[-1.0, 0.0, 1.0]])
        assert scipy.ndimage.imread("a.png").tolist() == [[0, 128, 255]] and scipy.misc.comb(4, 2) == 6
    """
    status, _, errors = python(*RUN, "a.py", files={"a.py": script})
    assert status == 0, errors


def test_a_latex_preamble_may_be_a_list(python):
    script = (
        "import matplotlib as m; m.rcParams['pgf.preamble'] = ['a', 'b']; print(m.rcParams['pgf.preamble'])"
    )
    assert python(*RUN, "a.py", files={"a.py": script})[:2] == (0, "a\nb\n")


def test_an_array_of_one_element_is_a_number(python):
    script = """
        import numpy as np, pytest

        assert "%.1f %d" % (np.array([1.5]), np.array([[2]])) == "1.5 2" and float(np.matrix(3)) == 3
        with pytest.raises(TypeError):
            float(np.ones(2))
        with pytest.raises(TypeError, match="immutable"):
            np.ndarray.other = 1
    """
    assert python(*RUN, "a.py", files={"a.py": script}) == (0, "", "")


def test_ragged_rows_make_an_array_of_objects_but_no_tensor(python):
    script = """
        import numpy as np, pytest, tensorflow as tf

        pairs = np.array([(np.ones(3), np.ones(2))] * 4)
        assert (pairs.shape, pairs.dtype) == ((4, 2), object) and np.asarray([[1], []]).shape == (2,)
        for make in (lambda rows: np.array(rows, float), tf.constant):
            with pytest.raises(ValueError):
                make([[1], []])
    """
    assert python(*RUN, "a.py", files={"a.py": script}) == (0, "", "")


def test_installed_packages_get_the_old_numpy_if_they_use_tensorflow(python, tmp_path):
    code = "import numpy as np\ndef make(x): return np.array(x, copy=False)\n"
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/new.py").write_text(code)
    (tmp_path / "site-packages/old.py").write_text(code + "import tensorflow as tf\n")
    script = f"""
        import random, sys, numpy as np, pytest
        sys.path.append({str(tmp_path / "site-packages")!r})
        import new, old

        assert old.make([1, 2]).tolist() == [1, 2] and old.make([[1], []]).dtype == object
        with pytest.raises(ValueError):
            new.make([1, 2])
        assert np.cast["int8"](2.5) == 2 and sorted(random.sample(set("ab"), 2)) == ["a", "b"]
    """
    assert python(*RUN, "a.py", files={"a.py": script}) == (0, "", "")


def test_legacy_names_can_be_left_out(python):
    files = {"a.py": "import collections, numpy; print(hasattr(collections, 'Set'), hasattr(numpy, 'Inf'))"}
    assert python(*RUN, "--no-legacy-names", "a.py", files=files)[1] == "False False\n"


@pytest.mark.slow
def test_orbax_flax_and_tensorboard_are_not_disturbed(python):
    script = """
        import os
        import numpy as np, tensorflow as tf
        import orbax.checkpoint as ocp
        from flax import nnx
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
        from tensorboard.compat.proto import event_pb2
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        ocp.PyTreeCheckpointer().save(os.path.abspath("saved"), {"a": np.arange(3)})
        assert ocp.PyTreeCheckpointer().restore(os.path.abspath("saved"))["a"].tolist() == [0, 1, 2]
        assert nnx.Linear(2, 3, rngs=nnx.Rngs(0))(np.ones((1, 2))).shape == (1, 3)
        writer = EventFileWriter("logs")
        writer.add_event(event_pb2.Event(summary={"value": [{"tag": "loss", "simple_value": 2}]}))
        writer.close()
        assert EventAccumulator("logs").Reload().Scalars("loss")[0].value == 2
    """
    status, _, errors = python(*RUN, "a.py", files={"a.py": script})
    assert status == 0, errors


def test_imp_loads_files_and_packages(python):
    script = """
        import imp, sys
        settings = imp.load_source("settings", "one.cfg")
        assert imp.load_source("settings", "two.py") is settings is sys.modules["settings"]
        assert (settings.a, settings.b) == (1, 2)
        assert imp.load_module("other", *imp.find_module("two", ["."])).b == 2
        assert imp.load_module("box", *imp.find_module("box")).inner.c == 3
    """
    files = {"one.cfg": "a = 1", "two.py": "b = 2", "box/__init__.py": "from . import inner"}
    status, _, errors = python(*RUN, "a.py", files={"a.py": script, "box/inner.py": "c = 3", **files})
    assert status == 0, errors


@pytest.mark.reference
@pytest.mark.parametrize("start", [(*RUN, "a.py"), ("-c", "import graphkit; graphkit.install(); import a")])
def test_an_installed_tensorflow_is_never_loaded(python, reference_python, tmp_path, start):
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    packages = subprocess.check_output([reference_python("tf2"), "-c", ask], text=True).strip()
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "tensorflow").symlink_to(Path(packages, "tensorflow"))
    script = """
        import sys
        import tensorflow.compat.v1 as tf
        from tensorflow.core.framework import graph_pb2
        w = tf.Variable(2.0)
        with tf.Session() as session:
            session.run(w.initializer)
            tf.train.Saver().save(session, "saved/model")
            tf.summary.FileWriter("logs", session.graph).close()
        files = [str(vars(module).get("__file__")) for module in list(sys.modules.values())]
        print(tf.__version__, [file for file in files if "real/tensorflow" in file])
    """
    status, output, errors = python(*start, files={"a.py": script}, search_path=["real"])
    assert (status, output) == (0, "1.15.5 []\n"), errors
