"""What the recorded cases cannot hold: Python's own answers, source lines, refusals and costs."""

import difflib
import importlib.util
import inspect
import shlex
import subprocess
import sys
import textwrap
import traceback
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import graphkit
from graphkit.v1.autograph import status
from graphkit.v1.autograph.conversion import converted

Feature = tf.autograph.experimental.Feature
COUNT = 0


def value_of(function, argument):
    x = tf.placeholder(tf.int32, np.shape(argument))
    y = tf.function(function)(x)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(y, {x: argument})


def loaded(path, text):
    path.write_text(textwrap.dedent(text))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def item_in_a_loop(n):
    items = {"k": 1}
    for _ in range(n):
        items["k"] *= 2
    return items["k"]


def nonlocal_in_a_branch(n):
    total = n

    def add():
        nonlocal total
        if n > 2:
            total = total + 5

    add()
    return total


def chained_comparison(n):
    return 1 if 0 < n < 3 else 2


def number_as_condition(n):
    return 5 if n - 4 else 6


def loop_with_else(n):
    found = -1
    for i in range(n):
        if i > 2:
            found = i
            break
    else:
        found = 100
    return found


def named_exception(n):
    try:
        {}["key"]
    except KeyError as error:
        if n > 2:
            n += len(error.args[0])
    return n


def builtins_as_names(n):
    dict, tuple = 2, 3
    if n > 2:
        n = max(*[dict, tuple], **{"key": abs})
    return n


def class_inside(n):
    class Inner(Private):
        def __call__(self, m):
            if m > 0:
                m = super().__call__(m) + number_as_condition(m)
            return m

    return Inner()(n) if n > 0 else n


class Private:
    __step = 3

    def __call__(self, n):
        __limit = 2
        if n > __limit:
            n += self.__step
        return n


@pytest.mark.parametrize("n", [1, 4])
@pytest.mark.parametrize(
    "function",
    [
        item_in_a_loop,
        nonlocal_in_a_branch,
        chained_comparison,
        number_as_condition,
        loop_with_else,
        named_exception,
        builtins_as_names,
        class_inside,
        Private(),
    ],
)
def test_the_graph_gives_what_python_gives(function, n):
    assert value_of(function, n) == function(n)


def test_enumerate_of_a_tensor():
    def weighted(xs):
        total = 0
        for i, x in enumerate(xs, 1):
            if x > 6:
                break
            total += i * x
        for i, x in enumerate(range(xs[0], 8)):
            total += i * x
        return total

    assert value_of(weighted, [3, 5, 7, 2]) == weighted([3, 5, 7, 2])


def test_assignments_in_a_loop_over_a_dataset_that_breaks():
    v = tf.Variable(0, dtype=tf.int64)

    def f(n):
        for x in tf.data.Dataset.range(9):
            v.assign(v * 10 + x)
            if x > 2:
                break
        return v + 0

    assert value_of(f, 0) == 123


def test_a_loop_s_limit():
    def f(n):
        i = 0
        while i < n:
            tf.autograph.experimental.set_loop_options(maximum_iterations=3)
            i += 1
        return i

    assert value_of(f, 9) == 3


def test_python_s_scopes_are_kept():
    def f(flag):
        global COUNT
        late, stage = 1, "start"
        read = lambda: late
        try:
            if flag:
                late, stage, COUNT = 2, "inside", 7
                int("x")
            stage = "end"
        except ValueError:
            return read(), stage

    assert converted(f)(True) == (2, "inside")
    assert COUNT == 7


def test_a_variable_without_a_value_raises_as_in_python():
    def f(flag):
        if flag:
            y = 1
        return y

    with pytest.raises(UnboundLocalError):
        converted(f)(False)


@pytest.mark.parametrize(
    ("module", "use"),
    [
        (textwrap, lambda m: m.shorten(inspect.getdoc(difflib), 99) + m.dedent("  a\n   b")),
        (shlex, lambda m: m.split("a 'b c' \\\"d # e", comments=True)),
        (difflib, lambda m: m.get_close_matches("appel", ["ape", "apple", "peach"])),
    ],
)
@pytest.mark.filterwarnings("ignore:AutoGraph cannot")
def test_plain_python_keeps_its_meaning(module, use, tmp_path):
    copy = loaded(tmp_path / "own_copy.py", Path(module.__file__).read_text())
    assert converted(use)(copy) == use(module)


def test_nodes_and_errors_name_the_user_s_lines():
    def f(x):
        for _ in tf.range(x):
            if x > 0:
                x = tf.negative(x, name="marked")
        if x > 1:
            raise KeyError("mine")
        return x

    first = f.__code__.co_firstlineno
    with pytest.raises(KeyError) as raised:
        tf.function(f)(tf.constant(1))
    last = traceback.extract_tb(raised.tb)[-1]
    assert (last.filename, last.lineno) == (__file__, first + 5)
    ops = tf.get_default_graph().get_operations()
    lines = {op.type: op.source for op in ops if op.type in ("While", "Cond", "Neg")}
    assert lines == {kind: (__file__, first + n) for n, kind in enumerate(["While", "Cond", "Neg"], 1)}


def test_lambdas_that_share_a_line():
    pair = lambda x: 1 if x > 0 else 2, lambda x: (lambda x: 3 if x > 0 else 4)(-x)
    assert [value_of(f, 1) for f in pair] == [1, 4]


def test_a_function_that_reads_its_frame_is_left_alone():
    assert converted(lambda a, b=2: dict(locals()))(1) == {"a": 1, "b": 2}


def test_what_cannot_be_converted_warns_and_runs():
    def f(x):
        if (y := x + 1) > 0:
            return y

    with pytest.warns(UserWarning, match=":="):
        assert converted(f)(1) == 2


def test_a_file_that_changed_after_its_import_is_not_trusted(tmp_path):
    module = loaded(tmp_path / "edited.py", "def f(x):\n    return abs(x) + 1\n")
    (tmp_path / "edited.py").write_text("def f(x):\n    return abs(x) + 200\n")
    assert converted(module.f)(1) == 2


@pytest.mark.parametrize("feature", [Feature.ALL, Feature.LISTS, Feature.AUTO_CONTROL_DEPS])
def test_features_that_are_refused(feature):
    with pytest.raises(graphkit.UnsupportedError):
        tf.autograph.to_graph(item_in_a_loop, experimental_optional_features=feature)


def test_to_graph_needs_a_function_with_source():
    with pytest.raises(tf.contrib.autograph.AutoGraphError, match="source"):
        tf.autograph.to_graph(eval("lambda x: x"))
    with pytest.raises(graphkit.UnsupportedError):
        tf.autograph.to_graph(Private)


def test_verbosity_and_trace(capsys, monkeypatch):
    monkeypatch.setattr(status, "_verbosity", {})
    tf.autograph.set_verbosity(2, alsologtostdout=True)
    converted(lambda x: tf.autograph.trace("seen", x) if x else None)(1)
    text = capsys.readouterr().out
    assert "if_exp" in text and text.endswith("seen 1\n")


def test_a_py_func_s_callees_are_not_converted():
    def depth():
        return np.int64(sys._getframe(1).f_code.co_name == "_call")

    data = tf.data.Dataset.range(1).map(lambda x: tf.py_func(lambda _: depth(), [x], tf.int64))
    with tf.Session() as session:
        assert session.run(data.make_one_shot_iterator().get_next()) == 0


def test_python_conditions_in_dataset_functions_and_layers_do_not_load_malt(tmp_path):
    (tmp_path / "program.py").write_text(
        textwrap.dedent("""
        import sys
        import tensorflow as tf

        tf.flags.DEFINE_bool("flip", True, "")
        FLAGS, SIZES = tf.flags.FLAGS, {"side": 4}

        def prepare(features, mode, scale=None):
            training = mode == tf.estimator.ModeKeys.TRAIN
            for key, value in features.items():
                if value.dtype == tf.int64 and scale is None:
                    features[key] = tf.cast(value, tf.float32)
            if training and FLAGS.flip and SIZES["side"] > 2:
                for _ in range(len(SIZES)):
                    features["x"] = -features["x"]
            return features

        class Stack(tf.keras.layers.Layer):
            def call(self, x, training=None):
                for layer in self.parts:
                    x = layer(x)
                return x * 2 if training else x

        tf.data.Dataset.range(3).map(lambda x: prepare({"x": x}, "train"))
        stack = Stack()
        stack.parts = [tf.keras.layers.Dense(2)]
        stack(tf.ones([1, 2]), training=tf.placeholder(tf.bool, []))
        assert "malt" not in sys.modules
        tf.data.Dataset.range(3).map(lambda x: x if x > 0 else -x)
        assert "malt" in sys.modules
        """)
    )
    done = subprocess.run(
        [sys.executable, "-m", "graphkit", "run", tmp_path / "program.py"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
