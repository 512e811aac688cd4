"""One node as a function of its arguments, on a native kernel or the reference one."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphkit.backends.cropped import Cropped, CroppedList
from graphkit.backends.lists import DeviceList, to_host
from graphkit.backends.native import library, routines
from graphkit.backends.native.routine import Call
from graphkit.compiler import kernels
from graphkit.compiler.ir import Attrs, Constant, Node, Undefined
from graphkit.compiler.native import NATIVE, Routine
from graphkit.graph import convert, dtypes, evaluation
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import OpDef, Spec
from graphkit.ops.data.pipeline.shares import Share

Datum = Any
"""What a value holds in a run: an array of NumPy's or JAX's, a list, or any resource such as a queue."""
_MOST_SIGNATURES = 128


class _NoShape(tuple[int, ...]):
    """Sizes that equal no array's, so that they find no compiled program."""

    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


class Untaken:
    """The value of a tensor whose branch was not taken. Its shape serves for zeros, as its cotangent."""

    length = 0

    def __init__(self, value: Undefined) -> None:
        self.shape = _NoShape(size if isinstance(size, int) else 0 for size in value.type.shape or ())


def on_host(datum: Datum, dtype: DType) -> Datum:
    """A value of a run as reference kernels take it."""
    if dtype.kind != "O":
        return np.asarray(datum)
    if isinstance(datum, CroppedList):
        return to_host(datum.on_host())
    return to_host(datum) if isinstance(datum, DeviceList) else datum


def typed(datum: Datum, dtype: DType) -> Datum:
    """A kernel's result in the dtype that its rule gave. What it only passed on stays where it is."""
    if type(datum) is bytes and dtype.kind == "S":
        return np.asanyarray(datum, object)
    if dtype.kind == "O" or isinstance(datum, (Untaken, Cropped, Share)) or hasattr(datum, "sharding"):
        return datum
    if dtype.kind == "S" and not (isinstance(datum, np.ndarray) and datum.dtype == object):
        return convert.string_array(datum)
    return np.asarray(datum, dtype.numpy)


def _calling(routine: Routine) -> OpDef:
    return OpDef(NATIVE.name, lambda xp, *args, **attrs: routine.run(library.NUMPY, args), NATIVE.rule)


class HostKernel:
    """Call it inside `evaluation.arithmetic()`."""

    def __init__(self, node: Node, xp: Backend, is_native: bool) -> None:
        self._node, self._xp = node, xp
        self._dtypes = [value.dtype for value in node.outputs]
        is_fixed = lambda value: isinstance(value, Constant) or value.dtype is dtypes.resource
        self._varying = [i for i, value in enumerate(node.inputs) if not is_fixed(value)]
        self._static = [i for i in node.static_inputs if i in self._varying]
        self._ops: dict[Hashable, OpDef] = {}  # For each signature that the rule has accepted.
        self._is_native = is_native and routines.covers(node.op)
        # A list only holds its elements, and a measure only looks at a shape: neither needs them in NumPy.
        self._holds_arrays = node.op.reads_shape_only or node.op.keeps_device_arrays

    def __call__(self, args: list[Datum], attrs: Attrs) -> list[Datum]:
        """May change `args`. An argument is None for a variable that the op does not read."""
        node, signature = self._node, []
        for i in self._varying:
            if type(args[i]) is not np.ndarray and args[i] is not None:
                args[i] = self._converted(args[i], node.inputs[i].dtype)
            signature.append(getattr(args[i], "shape", None))
        for i in self._static:
            signature.append(args[i].tobytes())
        op = self._ops.get(key := tuple(signature)) or self._validate(args, key)
        found = list(evaluation.run_kernel(op, args, attrs, len(self._dtypes), self._xp))
        for i, dtype in enumerate(self._dtypes):
            if type(found[i]) is not np.ndarray or found[i].dtype is not dtype.numpy:
                found[i] = typed(found[i], dtype)
        return found

    def _converted(self, datum: Datum, dtype: DType) -> Datum:
        stays = self._holds_arrays and dtype.kind != "O" and (isinstance(datum, Untaken) or datum.shape)
        return datum if stays else on_host(datum, dtype)

    def _validate(self, args: Sequence[Datum], key: Hashable) -> OpDef:
        routine = self.routine(args)
        if len(self._ops) >= _MOST_SIGNATURES:
            self._ops.clear()
        self._ops[key] = op = _calling(routine) if routine and library.load() else self._node.op
        return op

    def routine(self, args: Sequence[Datum]) -> Call | None:
        """The native routine for some arguments, if there is one. Raises if the op's rule refuses them."""
        node = self._node
        specs = [
            kernels.spec_of(value.type)
            if arg is None or value.dtype.kind == "O"
            else Spec(value.dtype, arg.shape, arg if i in node.static_inputs else None)
            for i, (value, arg) in enumerate(zip(node.inputs, args))
        ]
        kernels.validate(node, specs)
        return routines.for_arrays(node.op, args, node.attrs) if self._is_native else None
