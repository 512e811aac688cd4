"""Old code is rewritten for the habits that NumPy's arrays have lost. The answers are those of NumPy 1.18."""

import array
import ast
import logging
import math
import textwrap

import numpy as np
import pytest

import graphkit as tf
from graphkit.porting.legacy import loading, old_code
from graphkit.v1.platform.old_numpy import rewriting


def run(source, **names):
    names = {"np": np, "one": np.array([[1.5]]), "two": np.ones(2), **names}
    exec(loading.compile_source(textwrap.dedent(source), "old.py"), names)
    return names.get("result")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("result = np.array([1, 2], np.uint8).tostring()", b"\1\2"),
        ("result = np.eye(2, 1, dtype=np.uint8).T.tostring(order='F')", b"\1\0"),
        ("result = np.uint8(3).tostring() + np.ndarray.tostring(np.uint8([4]))", b"\3\4"),
        ("write = np.uint8([5]).tostring; result = write()", b"\5"),
        ("result = [float(one), int(one), complex(one), np.float(one)]", [1.5, 1, 1.5, 1.5]),
        ("result = float(np.matrix(3)) + float(one * 2 + 1)", 7.0),
        ("result = list(map(float, [one, '2']))", [1.5, 2.0]),
        ("result = list(map(pow, *[[2, 3], [2, 2]]))", [4, 9]),
        ("import math as m; result = m.pow(one, one * 0 + 2)", 2.25),
        ("from math import *; result = [floor(one), fsum(one[0]), isnan(one)]", [1, 1.5, False]),
        ("result = np.arange(one).tolist()", [0.0, 1.0]),
        ("result = '%.2f %d %s %r' % (one, one, one, one[0])", "1.50 1 [[1.5]] array([1.5])"),
        ("form = '%.1f'; result = form % one + '%(a)d' % {'a': one}", "1.51"),
        ("a = np.zeros(2); a[0] = one; a[1] += one[0]; result = a.tolist()", [1.5, 1.5]),
        ("a = np.zeros((1, 2), int); a[0][0] = one; a[0][1] += one * 2; result = a.tolist()", [[1, 3]]),
        ("a = np.zeros(3); a[0] = a[1] = one; a[2], _ = one, 0; result = a.tolist()", [1.5] * 3),
        ("class C:\n  a = np.zeros(1)\n  a[0] = one\nC.a[0] *= one\nresult = C.a.tolist()", [2.25]),
    ],
)
def test_what_old_numpy_took(source, expected):
    assert run(source) == expected


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("float(two)", TypeError),
        ("'%f' % two", TypeError),
        ("'%d %d' % (one,)", TypeError),
        ("two[0] = np.ones(2)", ValueError),
        ("[].tostring()", AttributeError),
    ],
)
def test_what_it_refused(source, error):
    with pytest.raises(error):
        run(source)


def test_all_else_gets_the_array_as_it_is():
    source = """
        class Own:
            tostring = "own"
        def float(x):
            return x
        rows, table, objects, square = [0], {}, np.empty(1, object), np.full((1, 1, 1), 2.0)
        rows[0] = table["a"] = one
        objects[0] = one
        square[0] @= one
        kept = [float(one), rows[0], table["a"], objects[0]]
        result = [all(x is one for x in kept), Own().tostring, (one % two).tolist(), square.item()]
    """
    assert run(source) == [True, "own", [[0.5, 0.5]], 3.0]


def test_operands_are_evaluated_once_and_in_order():
    source = """
        result, a = [], np.zeros(2)
        def note(name, value):
            result.append(name)
            return value
        note(1, a)[note(2, 0)] = note(0, one)
        note(3, a)[note(4, 0)] += note(5, one)
        a[note(7, 1)] = note(6, one)
        note(8, "%f") % note(9, one)
    """
    assert run(source) == list(range(10))


def test_autograph_converts_rewritten_code_which_stays_tolerant(tmp_path):
    source = """
        import tensorflow as tf

        def f(x):
            a, state = np.zeros(1), {"rows": [tf.constant(0.0)]}
            a[0] = one
            if x > float(one):
                state["rows"][0] = x + len(a.tostring()) + int(one) + math.floor(one)
            return state["rows"][0] + a[0], "%d" % one
    """
    path, names = tmp_path / "old.py", {"np": np, "math": math, "one": np.array([1.5])}
    path.write_text(textwrap.dedent(source))
    exec(loading.compile_source(path.read_text(), str(path)), names)
    x = tf.placeholder(tf.float32, [])
    y, text = tf.autograph.to_graph(names["f"])(x)
    assert [tf.Session().run(y, {x: value}) for value in (1, 2)] == [1.5, 13.5] and text == "1"


def test_a_log_message_takes_an_array_of_one_element():
    assert logging.makeLogRecord({"msg": "%.1f", "args": (np.array([math.pi]),)}).getMessage() == "3.1"


def test_a_module_that_uses_numba_is_left_alone():
    source = "from numba import njit\nint(x)"
    assert ast.unparse(rewriting.rewrite(ast.parse(source))) == source


def test_a_sum_too_long_to_rewrite_still_runs():
    assert run("result = " + "+".join(["a"] * 1500), a=1) == 1500


def test_numpys_own_type_is_unchanged():
    assert not hasattr(np.ndarray, "tostring") and type(np.ndarray.__float__) is type(array.array.__len__)


def test_an_installed_package_is_old_from_its_first_import_of_tensorflow(monkeypatch):
    monkeypatch.setattr(old_code, "packages", set())
    is_old = lambda name, source: old_code.is_old_module(name, f"/lib/site-packages/{name}.py", source)
    assert not is_old("p.a", b"def f():\n    import tensorflow") and is_old("p.b", b"x.tostring()")
    assert is_old("p.c", b"from tensorflow.contrib import slim") and is_old("p.d", b"")
    assert not is_old("q", b"import tensorflow_like")
