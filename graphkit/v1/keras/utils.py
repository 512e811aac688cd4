"""The rest of `keras.utils`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.v1.api import export


@export("keras.utils.to_categorical")
def to_categorical(y: Any, num_classes: Any = None, dtype: Any = "float32") -> np.ndarray:
    """One-hot rows for integer labels, in NumPy. `num_classes` defaults to the largest label plus 1."""
    classes = np.array(y, int)
    if classes.ndim > 1 and classes.shape[-1] == 1:
        classes = classes[..., 0]
    rows = np.zeros((classes.size, num_classes or classes.max() + 1), dtype)
    rows[np.arange(classes.size), classes.ravel()] = 1
    return rows.reshape(*classes.shape, rows.shape[1])


@export("keras.utils.normalize")
def normalize(x: Any, axis: int = -1, order: Any = 2) -> np.ndarray:
    norms = np.atleast_1d(np.linalg.norm(x, order, axis))
    norms[norms == 0] = 1
    return x / np.expand_dims(norms, axis)


@export("keras.utils.HDF5Matrix")
class HDF5Matrix:
    """Some rows of an HDF5 dataset, read as they are needed."""

    def __init__(
        self, datapath: Any, dataset: str, start: int = 0, end: Any = None, normalizer: Any = None
    ) -> None:
        import h5py

        self.data = h5py.File(datapath, "r")[dataset]
        self.start, self.end = start, len(self.data) if end is None else end
        self.normalizer = normalizer
        first = self[0:1]
        self.shape, self.dtype = (len(self), *first.shape[1:]), first.dtype
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, key: Any) -> Any:
        rows = range(self.start, self.end)
        if isinstance(key, slice):
            if (key.stop or 0) > len(rows):
                raise IndexError(f"The matrix has {len(rows)} rows, so a slice cannot end at {key.stop}")
            index: Any = slice(rows[key].start, rows[key].stop, rows[key].step)
        else:
            index = rows[key] if np.ndim(key) == 0 else [rows[each] for each in key]
        return self.normalizer(self.data[index]) if self.normalizer else self.data[index]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@export("python.keras.utils.generic_utils.slice_arrays")
def slice_arrays(arrays: Any, start: Any = None, stop: Any = None) -> Any:
    """The rows from `start` to `stop`, or those that `start` lists, of an array or of each in a list."""
    if isinstance(start, list) and stop is not None:
        raise ValueError("With a list of rows as `start`, there can be no `stop`.")
    rows = np.asarray(start).tolist() if np.iterable(start) else slice(start, stop)
    if isinstance(arrays, list):
        return [x[rows] if hasattr(x, "__getitem__") else None for x in arrays]
    return arrays[rows] if hasattr(arrays, "__getitem__") else [None]


@export("keras.experimental.terminate_keras_multiprocessing_pools")
def terminate_keras_multiprocessing_pools(grace_period: float = 0.1, use_sigkill: bool = False) -> list[str]:
    """The errors met in ending worker processes. Workers are threads here, so there are none to end."""
    return []
