"""Values that a session keeps between runs, each under a handle."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from graphkit.formats.text import as_text
from graphkit.graph import dtypes, errors
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Array, Spec
from graphkit.ops import rules
from graphkit.ops.data.common import scalar, stateful_op
from graphkit.ops.values import single

_numbers = itertools.count()


class _Kept(dict[str, Array]):
    close = dict.clear

    def __missing__(self, handle: str) -> Array:
        raise errors.InvalidArgumentError.of(f"The session keeps no tensor under the handle '{handle}'")


class TensorHandle:
    """What a run gives for `tf.get_session_handle`. Its value dies with it, unless `get_raw_handle` ran."""

    def __init__(self, handle: str, kept: _Kept) -> None:
        self.handle, self._kept, self._owns = handle, kept, True

    def _require_owned(self) -> None:
        if not self._owns:
            raise TypeError(f"The tensor {self.handle} was deleted, or given up by get_raw_handle()")

    def eval(self) -> Any:
        self._require_owned()
        return np.array(self._kept[self.handle])[()]

    def delete(self) -> None:
        self._require_owned()
        self.__del__()
        self._owns = False

    def get_raw_handle(self) -> str:
        self._owns = False
        return self.handle

    def __del__(self) -> None:
        if self._owns:
            self._kept.pop(self.handle, None)

    def __str__(self) -> str:
        return self.handle


def _kept(xp: Backend) -> _Kept:
    return xp.resource("session tensors", _Kept)


@stateful_op("GetSessionHandleV2", scalar(dtypes.resource))
def _keep(xp: Backend, value: Array) -> TensorHandle:
    handle = f"{xp.node.name};{next(_numbers)};/job:localhost/replica:0/task:0/device:CPU:0"
    _kept(xp)[handle] = np.array(value)
    return TensorHandle(handle, _kept(xp))


@stateful_op("GetSessionTensor", lambda handle, *, dtype: Spec(dtype, None))
def _read(xp: Backend, handle: Array, *, dtype: DType) -> Array:
    value = _kept(xp)[as_text(single(handle, "The handle"))]
    xp.check(value.dtype == dtype.numpy, f"The kept tensor is {value.dtype}, not {dtype.name}")
    return value


@stateful_op("DeleteSessionTensor", rules.no_outputs)
def _delete(xp: Backend, handle: Array) -> None:
    kept, name = _kept(xp), as_text(single(handle, "The handle"))
    xp.check(kept.pop(name, None) is not None, f"The session keeps no tensor under the handle '{name}'")
