"""`graphkit run`, held against `python` itself where the two must agree."""

import os
import subprocess
import sys
import textwrap
from importlib import metadata
from pathlib import Path

import pytest

import graphkit
from graphkit.backends.native import library
from graphkit.cli.main import build_parser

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


def test_old_code_is_rewritten_however_it_is_loaded(python, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    old = (
        "import numpy as np\nprint(int(np.array([7])), end='', flush=True)\n"
        + "# Long enough to cache.\n" * 200
    )
    script = """
        import imp, importlib.util, multiprocessing, runpy, subprocess, sys
        import numpy as np

        def work():
            print(int(np.array([8])), flush=True)

        if __name__ == "__main__":
            import old
            imp.load_source("other", "old.py")
            spec = importlib.util.spec_from_file_location("third", "old.py")
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
            runpy.run_path("old.py")
            subprocess.run([sys.executable, "-u", "old.py"])
            subprocess.run([sys.executable, "-m", "old"])
            child = multiprocessing.get_context("spawn").Process(target=work)
            child.start()
            child.join()
    """
    assert python(*RUN, "a.py", files={"a.py": script, "old.py": old})[:2] == (0, "7777778\n")
    assert not (tmp_path / "__pycache__").exists()

    entries = list((tmp_path / "cache").rglob("*.bytecode"))
    assert entries and python(*RUN, "-m", "old", files={"old.py": old.replace("7", "6")})[:2] == (0, "6")
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:40])
    assert python(*RUN, "-m", "old")[:2] == (0, "6")


def test_a_rewritten_lambda_layer_loads_without_the_alias(python, monkeypatch):
    save = """
        import tensorflow as tf

        scale = tf.keras.layers.Lambda(lambda x: x * int(x.shape[1]), input_shape=[2])
        tf.keras.Sequential([scale]).save("model.h5")
    """
    load = """
        import graphkit, numpy

        print(graphkit.keras.models.load_model("model.h5", safe_mode=False).predict(numpy.ones((1, 2))))
    """
    monkeypatch.delenv("GRAPHKIT_ALIAS")
    assert python(*RUN, "save.py", files={"save.py": save, "load.py": load})[0] == 0
    assert python("load.py")[:2] == (0, "[[2. 2.]]\n")


def test_a_notebooks_cells_are_rewritten(python, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    script = """
        from IPython.core.interactiveshell import InteractiveShell

        shell = InteractiveShell.instance()
        shell.run_cell("import graphkit, numpy as np; graphkit.install()")
        shell.run_cell("print(float(np.ones(1)), np.uint8([65]).tostring())")
    """
    monkeypatch.delenv("GRAPHKIT_ALIAS")
    assert python("a.py", files={"a.py": script})[:2] == (0, "1.0 b'A'\n")


@pytest.mark.parametrize(
    ("words", "folder", "printed"),
    [
        (["--profile", "a.py", "--profile", "a.py"], "graphkit-profile", "['--profile', 'a.py']"),
        (["--profile", "my/trace", "--compile", "never", "a.py"], "my/trace", "[]"),
        (["--profile=app", "-m", "a", "--profile", "a.py"], "app", "['--profile', 'a.py']"),
        (["--profile", "app", "x"], "graphkit-profile", "['x']"),
    ],
)
def test_a_profile_takes_a_folder_or_goes_straight_on_to_the_program(
    words, folder, printed, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app").mkdir()
    for name in ("a.py", "app/__main__.py"):
        (tmp_path / name).touch()
    args = build_parser().parse_args(["run", *words])
    assert (args.profile, str(((args.module or []) + args.script)[1:])) == (folder, printed)


def test_a_profile_is_written_to_its_folder_and_jax_stays_out_of_the_log(python, tmp_path):
    script = """
        import logging, tensorflow as tf

        logging.basicConfig(level=logging.INFO)
        x = tf.placeholder(tf.float32)
        tf.Session().run(tf.matmul(x, x), {x: [[1.0]]})
    """
    status, _, errors = python(
        *RUN, "--compile", "always", "--profile", "out", "a.py", files={"a.py": script}
    )
    assert status == 0 and "jax" not in errors.lower() and "TPU" not in errors.upper()
    assert list((tmp_path / "out").rglob("*.json.gz")) and not (tmp_path / "graphkit-profile").exists()
    assert "not a folder" in python(*RUN, "--profile=a.py/out", "a.py")[2]


def test_the_version_names_jax_the_device_and_the_kernels(python, monkeypatch):
    status, printed, _ = python("-m", "graphkit", "--version")
    assert status == 0 and metadata.version("jax") in printed and metadata.version("graphkit-xla") in printed
    assert "CPU" in printed and f"native, {library.levels()[0]}" in printed
    monkeypatch.setenv("GRAPHKIT_KERNELS", "xla")
    assert "XLA's, as GRAPHKIT_KERNELS asks" in python("-m", "graphkit", "--version")[1]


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
