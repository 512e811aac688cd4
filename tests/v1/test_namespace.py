"""The tree of modules, on made-up API packages in a fresh process where a test must control the exports."""

import copy
import importlib
import inspect
import pickle
import pkgutil
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

import pytest

import graphkit as tf
from graphkit.v1 import api, api_packages, names, namespace


@pytest.fixture
def with_packages(tmp_path):
    """Runs code against a copy of the namespace whose API packages hold only the given files."""

    def run(files, code):
        package = Path(tf.__file__).parent
        ignored = shutil.ignore_patterns("__pycache__", *api_packages.PACKAGES)
        shutil.copytree(package / "v1", tmp_path / "graphkit/v1", ignore=ignored)
        shutil.copytree(package / "graph", tmp_path / "graphkit/graph")
        shutil.copy(package / "__init__.py", tmp_path / "graphkit")
        for name, text in files.items():
            file = tmp_path / "graphkit/v1" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            (file.parent / "__init__.py").touch()
            file.write_text("from graphkit.v1.api import *\n" + text)
        program = "import sys\nimport graphkit as tf\n" + textwrap.dedent(code)
        done = subprocess.run(
            [sys.executable, "-E", "-c", program], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    return run


def test_one_export_gives_every_alias_and_an_explicit_one_wins(with_packages):
    files = {
        "tensors/a.py": "export_value('math.add', 'add'); export_value('float32', 'f32')",
        "contrib/deep/a.py": "export_value('contrib.layers.flatten', 'group')",
        "contrib/deep/b.py": "export_value('contrib.slim.flatten', 'own')",
    }
    with_packages(
        files,
        """
        from graphkit.python.ops import gen_math_ops, math_ops
        assert tf.add == tf.compat.v1.add == tf.compat.v2.add == math_ops.add == gen_math_ops.add == 'add'
        assert tf.dtypes.float32 == 'f32'
        assert tf.contrib.layers.python.layers.layers.flatten == 'group'
        assert tf.contrib.slim.flatten == 'own'
        assert repr(tf.subtract) == '<unsupported tf.subtract>'
        """,
    )


def test_packages_and_lazy_values_load_only_when_needed(with_packages):
    files = {
        "nn/a.py": "export_value('nn.relu', 1)",
        "layers/a.py": "export_lazy('GraphDef', lambda: []); export_lazy('NodeDef', lambda: 1 / 0)",
        "keras/a.py": "export_value('keras.layers.Dense', 3)",
    }
    with_packages(
        files,
        """
        def loaded():
            return [name for name in ('nn', 'layers', 'keras') if 'graphkit.v1.' + name in sys.modules]
        assert tf.keras.layers and loaded() == []
        assert tf.keras.layers.Dense == 3 and loaded() == ['keras']
        assert tf.nn.relu == 1 and loaded() == ['nn', 'keras']
        assert tf.GraphDef is tf.core.framework.graph_pb2.GraphDef
        """,
    )


def test_new_names_and_whole_modules_can_be_exported(with_packages):
    files = {"platform/a.py": "import math; export_value('flags', math); export_value('keras.new.thing', 5)"}
    with_packages(
        files,
        """
        from graphkit.keras.new import thing
        from graphkit.app.flags import sqrt
        assert thing == 5 and sqrt(4) == 2 and 'new' in dir(tf.keras)
        """,
    )


def test_importing_graphkit_imports_nothing_heavy():
    code = "import graphkit, sys; print({'jax', 'orbax', 'flax', 'h5py', 'PIL', 'scipy'} & set(sys.modules))"
    root = Path(tf.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "set()\n"


def test_exporting_a_name_twice_is_an_error(monkeypatch):
    monkeypatch.setattr(api, "exports", {})
    assert api.export("a.b")(len) is api.export("a.b")(len) is len
    with pytest.raises(ValueError, match="tf.a.b is exported twice: as builtins.len and as builtins.abs"):
        api.export("a.b")(abs)
    with pytest.raises(ValueError, match="no 'tf.' in front"):
        api.export_value("tf.add", 1)


def test_no_export_is_hidden_by_another_or_by_a_package():
    namespace.load_all()
    paths = {}
    for name, value in api.exports.items():
        assert paths.setdefault(names.canonical(name), value) is value, name
    roots = names.children("") | {path.partition(".")[0] for path in paths}
    assert roots & (namespace.own_packages() | set(tf._OWN_NAMES)) == {"compiler"}
    own = {found.name for found in pkgutil.iter_modules(tf.compiler.__path__)}
    assert not own & names.children("compiler")


def test_a_missing_name_imports_and_raises_when_used():
    from graphkit.contrib.bigtable import BigtableClient

    class Mine(BigtableClient):
        def __init__(self):
            pass

    assert not isinstance(1, BigtableClient)
    assert pickle.loads(pickle.dumps(BigtableClient)) is BigtableClient
    for use in (BigtableClient, Mine, lambda: BigtableClient.table, lambda: BigtableClient * 2):
        with pytest.raises(tf.UnsupportedError, match=r"bigtable.*BigtableClient.*test_namespace.py:\d+"):
            use()


def test_a_name_that_tensorflow_never_had_is_an_ordinary_error():
    assert not hasattr(tf, "pack") and not hasattr(tf.nn, "nothing")
    with pytest.raises(ImportError):
        from graphkit.python.ops import nothing  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("graphkit.contrib.nothing")


def test_modules_behave_as_modules():
    import graphkit.compat.v1 as v1
    import graphkit.contrib.slim as slim

    assert v1 is tf and slim is tf.contrib.slim and tf.app.flags is tf.flags
    assert tf.__version__ == tf.VERSION == "1.15.5" and tf.keras.__version__ == "2.2.4-tf"
    assert {"relu", "rnn_cell"} <= set(dir(tf.nn))
    assert copy.deepcopy(tf.nn) is pickle.loads(pickle.dumps(tf.nn)) is tf.nn
    scope = {}
    exec("from graphkit import *", scope)
    assert scope["nn"] is tf.nn and scope["matmul"] is tf.matmul and "install" not in scope


def test_a_function_still_hides_the_module_of_its_name_after_an_import():
    from graphkit.contrib.framework.python.ops.arg_scope import arg_scope

    assert tf.contrib.framework.python.ops.arg_scope is arg_scope


def test_attributes_can_be_patched():
    original = tf.nn.relu
    with mock.patch("graphkit.nn.relu", "patched"):
        assert tf.compat.v1.nn.relu == "patched"
    assert tf.nn.relu is original


def run_aliased(code, text=None):
    program = "import graphkit, importlib, sys; graphkit.install()\n" + textwrap.dedent(code)
    root = Path(tf.__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=root, input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_every_package_that_tensorflow_installs_imports():
    run_aliased(
        """
        import tensorflow as tf
        import tensorflow.compiler.xla.xla_data_pb2 as xla_data
        import tensorflow.lite.python.lite, tensorflow.tools.graph_transforms
        from tensorflow._api.v1 import nn
        from tensorflow.compiler import tf2xla
        from tensorflow.python.keras.api._v1.keras import layers
        from tensorflow_core.python.ops import math_ops
        from tensorflow_estimator import estimator
        from tensorflow_estimator.python.estimator.model_fn import EstimatorSpec
        from tensorflow.python.ops.rnn import rnn_cell_impl
        sys.modules["keras"] = tf.keras
        from keras.layers import Dense
        assert rnn_cell_impl.GRUCell is tf.nn.rnn_cell.GRUCell and Dense is layers.Dense
        assert nn is tf.nn and layers is tf.keras.layers and math_ops.matmul is tf.matmul
        assert estimator is tf.estimator and EstimatorSpec is estimator.EstimatorSpec
        assert graphkit.compiler is sys.modules["graphkit.compiler"] and "tensorflow_estimator" not in dir(tf)
        try:
            import tensorflow.compiler.ir
        except ModuleNotFoundError:
            pass
        else:
            sys.exit("graphkit's own module was imported twice")
        """
    )


@pytest.mark.reference
def test_every_file_of_the_real_package_has_a_module(reference_python):
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    site = Path(subprocess.check_output([reference_python("tf1"), "-c", ask], text=True).strip())
    files = [*site.glob("tensorflow_core/**/*.py"), *site.glob("tensorflow_estimator/**/*.py")]
    modules = [".".join(file.relative_to(site).with_suffix("").parts) for file in files]
    modules = [name.removesuffix(".__init__") for name in modules]
    modules += [name.replace("tensorflow_core", "tensorflow") for name in modules]
    assert len(files) > 2000
    run_aliased(
        """
        failed = []
        for name in sys.stdin.read().split():
            try:
                importlib.import_module(name)
            except ImportError:
                failed.append(name)
        assert not failed, failed
        """,
        " ".join(modules),
    )


def test_a_name_that_tensorflow_lacks_loads_no_more_of_the_api():
    code = "import graphkit, sys; print(hasattr(graphkit, 'nope'), 'graphkit.v1.keras' in sys.modules)"
    root = Path(tf.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-E", "-c", code], cwd=root) == b"False False\n"


def test_names_that_tensorflow_lacks_are_exported_only_where_they_are_looked_for():
    namespace.load_all()
    paths = map(names.canonical, api.exports)
    added = [path for path in paths if not (names.is_object(path) or names.is_module(path))]
    # The package with the dtypes is always loaded.
    assert added and not [p for p in added if not (p.startswith(api_packages.EXTENDED) or p.endswith("_ref"))]


def test_no_layer_puts_methods_on_the_classes_of_another():
    """The import contracts cannot see that, and the lower layer would come to depend on it."""

    def layer(thing):
        parts = (getattr(thing, "__module__", None) or "").split(".")
        is_own = parts[0] == "graphkit" and len(parts) > 1 and namespace.is_own(parts[1])
        return is_own and tuple(parts[: 3 if parts[1] == "v1" else 2])

    def is_above(upper, lower):
        order = [("graphkit", "v1", package) for package in api_packages.PACKAGES]
        return upper in order and (lower not in order or order.index(upper) > order.index(lower))

    namespace.load_all()
    modules = [module for name, module in sys.modules.items() if name.startswith("graphkit.")]
    classes = {x for module in modules for x in vars(module).values() if type(x) is type and layer(x)}
    patched = [
        f"{cls.__name__}.{name}"
        for cls in classes
        for name, member in vars(cls).items()
        if inspect.isfunction(function := member.fget if isinstance(member, property) else member)
        and is_above(layer(function), layer(cls))
    ]
    assert tf.Tensor in classes and not patched
