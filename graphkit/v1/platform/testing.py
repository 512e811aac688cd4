"""tf.test.TestCase: absl's test case, with sessions and assertions on arrays."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import inspect
import operator
import random
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from graphkit.graph import devices, errors, nest, stacks
from graphkit.graph.composite import Composite
from graphkit.graph.graph import executing_eagerly, reset_default_graph
from graphkit.graph.tensor import Operand
from graphkit.runtime.session import Session
from graphkit.v1.api import export, export_lazy
from graphkit.v1.tensors.modes import enable_eager_execution
from graphkit.v1.tensors.random import set_random_seed

_SEED = 87654321


@export("test.get_temp_dir")
@functools.cache
def get_temp_dir() -> str:
    """A folder that is removed when the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@export("test.main")
def main(argv: list[str] | None = None) -> Any:
    """Runs the tests of the main module, and exits with their result."""
    return importlib.import_module("absl.testing.absltest").main(**({} if argv is None else {"argv": argv}))


@export("python.eager.test.main")
def eager_main(argv: list[str] | None = None) -> Any:
    enable_eager_execution()
    return main(argv)


def _eager_value(leaf: Any) -> Any:
    if callable(leaf):
        return nest.map_structure(_eager_value, leaf())
    if isinstance(leaf, Composite):
        return leaf.value_of(list(map(_eager_value, leaf.parts())))
    return None if leaf is None else leaf.numpy()


def _bound(relation: Callable[[Any, Any], Any]) -> Callable[..., None]:
    def check(self: _Additions, a: Any, comparison_target: Any) -> None:
        values = self._array(a)
        self._require(
            relation(values, comparison_target), f"Not all {relation.__name__} {comparison_target}: {values}"
        )

    return check


class _Additions:
    """Joined to absl's class only on first use, because importing that one defines flags."""

    _cached_session: Session | None = None
    _temp_dir: str | None = None
    addCleanup: Callable[..., None]
    skipTest: Callable[..., None]

    def setUp(self) -> None:
        super().setUp()  # type: ignore[misc]
        stacks.graphs.stack.clear()
        reset_default_graph()
        random.seed(_SEED)
        np.random.seed(_SEED)
        set_random_seed(_SEED)

    def get_temp_dir(self) -> str:
        self._temp_dir = self._temp_dir or tempfile.mkdtemp(dir=get_temp_dir())
        return self._temp_dir

    # Sessions

    def session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Session:
        return Session(graph=graph, config=config)

    @contextlib.contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Session]:
        """One session for the whole test."""
        if self._cached_session is None:
            self._cached_session = self.session(graph, config)
            self.addCleanup(self._cached_session.close)
        if graph not in (None, self._cached_session.graph):
            raise ValueError("The cached session belongs to another graph; use self.session(graph)")
        with self._cached_session.graph.as_default(), self._cached_session.as_default():
            yield self._cached_session

    def test_session(
        self, graph: Any = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Any:
        if vars(self).get("_testMethodName") == "test_session":
            self.skipTest("A helper whose name looks like a test's")
        return (self.cached_session if graph is None else self.session)(graph, config)

    def evaluate(self, tensors: Any) -> Any:
        if executing_eagerly():
            return nest.map_structure(_eager_value, tensors)
        if (session := stacks.sessions.top()) is not None:
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    # Assertions

    def _array(self, value: Any) -> np.ndarray:
        is_symbolic = lambda item: isinstance(item, Operand) and not getattr(item, "is_eager", False)
        run = [self.evaluate(item) if is_symbolic(item) else item for item in nest.flatten(value)]
        return np.asarray(nest.pack_sequence_as(value, run))

    def _require(self, ok: Any, message: str, msg: str | None = None) -> None:
        if not np.all(ok):
            raise AssertionError(f"{message} {msg or ''}")

    def _pairs(self, a: Any, b: Any, msg: str | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Arrays of equal shape, from two values that may be dictionaries or uneven lists."""
        if isinstance(a, Mapping) or isinstance(b, Mapping):
            a, b = (value._asdict() if hasattr(value, "_asdict") else value for value in (a, b))
            both = isinstance(a, Mapping) and isinstance(b, Mapping)
            self._require(both and a.keys() == b.keys(), f"The keys differ: {a} and {b}", msg)
            parts = [(a[key], b[key]) for key in a]
        elif isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)) and not all(map(np.isscalar, a)):
            self._require(len(a) == len(b), f"The lengths differ: {len(a)} and {len(b)}", msg)
            parts = list(zip(a, b))
        else:
            a, b = self._array(a), self._array(b)
            self._require(a.shape == b.shape, f"The shapes differ: {a.shape} and {b.shape}", msg)
            parts = []
            yield a, b
        for left, right in parts:
            yield from self._pairs(left, right, msg)

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        for left, right in self._pairs(a, b, msg):
            np.testing.assert_allclose(left, right, rtol, atol, err_msg=msg or "")

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: str | None = None,
    ) -> None:
        by_type = {"float16": (half_rtol, half_atol), "bfloat16": (bfloat16_rtol, bfloat16_atol)}
        by_type["float32"] = by_type["complex64"] = (float_rtol, float_atol)
        a, b = self._array(a), self._array(b)
        loosest = np.max([(rtol, atol), *(by_type.get(side.dtype.name, (0, 0)) for side in (a, b))], axis=0)
        self.assertAllClose(a, b, loosest[0], loosest[1], msg)

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        for left, right in self._pairs(a, b, msg):
            np.testing.assert_array_equal(left, right, err_msg=msg or "")

    def _assert_fails(self, check: Callable[..., None], a: Any, b: Any, **options: Any) -> None:
        try:
            check(a, b, **options)
        except AssertionError:
            return
        raise AssertionError(f"The values agree: {a} and {b}")

    def assertNotAllClose(self, a: Any, b: Any, **kwargs: Any) -> None:
        self._assert_fails(self.assertAllClose, a, b, **kwargs)

    def assertNotAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        self._assert_fails(self.assertAllEqual, a, b, msg=msg)

    def assertNear(self, f1: Any, f2: Any, err: float, msg: str | None = None) -> None:
        self.assertAllClose(np.ravel(f1), np.ravel(f2), 0, err, msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: str | None = None) -> None:
        self.assertNear(farray1, farray2, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: str | None = None) -> None:
        distance = np.linalg.norm(self._array(ndarray1) - self._array(ndarray2))
        self._require(distance < err, f"The arrays are {distance} apart", msg)

    assertAllGreater = _bound(operator.gt)
    assertAllGreaterEqual = _bound(operator.ge)
    assertAllLess = _bound(operator.lt)
    assertAllLessEqual = _bound(operator.le)

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        values = self._array(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(values, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(values, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        strangers = np.setdiff1d(self._array(target), list(expected_set))
        self._require(not strangers.size, f"{strangers} are not in {expected_set}")

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        found = self._array(target).dtype
        self._require(found == expected_dtype, f"The dtype is {found}, not {expected_dtype}")

    def assertShapeEqual(self, np_array: Any, tf_tensor: Any, msg: str | None = None) -> None:
        self.assertAllEqual(np_array.shape, tf_tensor.shape.as_list(), msg)

    def assertDeviceEqual(self, device1: Any, device2: Any, msg: str | None = None) -> None:
        first, second = (devices.merged("", device or "") for device in (device1, device2))
        self._require(first == second, f"The devices differ: {first} and {second}", msg)

    def assertProtoEquals(
        self, expected_message_maybe_ascii: Any, message: Any, msg: str | None = None
    ) -> None:
        from google.protobuf import text_format

        expected = expected_message_maybe_ascii
        if isinstance(expected, (str, bytes)):
            expected = text_format.Merge(expected, type(message)())
        self._require(expected == message, f"The messages differ:\n{expected}\nand\n{message}", msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(
        self, exception_type: Any, expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        wanted = expected_err_re_or_predicate
        try:
            yield
        except exception_type as error:
            matches = wanted(error) if callable(wanted) else re.search(wanted, str(error))
            self._require(bool(matches), f"{error!r} does not match {wanted}")
        else:
            raise AssertionError(f"{exception_type.__name__} was not raised")

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)


def _test_case() -> type:
    base = importlib.import_module("absl.testing.absltest").TestCase
    # Names that unittest dropped in Python 3.12.
    old = {
        "assertEquals": base.assertEqual,
        "assertItemsEqual": base.assertCountEqual,
        "assertRaisesRegexp": base.assertRaisesRegex,
        "assertRegexpMatches": base.assertRegex,
    }
    shown = {
        "__doc__": "A `unittest` case with sessions, and assertions on arrays such as `assertAllClose`.",
        # absl's constructor only forwards its arguments.
        "__signature__": inspect.signature(importlib.import_module("unittest").TestCase),
    }
    return type("TestCase", (_Additions, base), old | shown)


export_lazy("test.TestCase", _test_case)
export_lazy("test.mock", lambda: importlib.import_module("unittest.mock"))
