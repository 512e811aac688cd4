"""`slim.tfexample_decoder`: named items, such as an image or a label, from a serialized Example."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from graphkit.graph import composite, dtypes, nest
from graphkit.graph.build import raw
from graphkit.v1.api import export
from graphkit.v1.data.decoding import decode_raw
from graphkit.v1.data.parsing import parse_single_example
from graphkit.v1.image import files as image_files
from graphkit.v1.tensors import arrays, sparse
from graphkit.v1.tensors.arrays import cast, concat, reshape, to_int64, transpose
from graphkit.v1.tensors.control_flow import cond
from graphkit.v1.tensors.functional import map_fn

_MODULE = "contrib.slim.tfexample_decoder"


def _dense(value: Any, default: Any = 0) -> Any:
    return (
        sparse.sparse_tensor_to_dense(value, default) if isinstance(value, composite.SparseTensor) else value
    )


@export("contrib.slim.data_decoder.DataDecoder")
class DataDecoder(abc.ABC):
    @abc.abstractmethod
    def decode(self, data: Any, items: Any) -> list[Any]:
        """A tensor for each of the named items."""

    @abc.abstractmethod
    def list_items(self) -> list[str]:
        """The names that `decode` takes."""


@export(f"{_MODULE}.ItemHandler")
class ItemHandler(abc.ABC):
    """Makes one item from the features that `keys` names."""

    def __init__(self, keys: Any) -> None:
        self._keys = list(keys) if isinstance(keys, (list, tuple)) else [keys]

    @property
    def keys(self) -> list[str]:
        return self._keys

    @abc.abstractmethod
    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        """The item, given the parsed features."""


@export(f"{_MODULE}.ItemHandlerCallback")
class ItemHandlerCallback(ItemHandler):
    def __init__(self, keys: Any, func: Callable[[Any], Any]) -> None:
        super().__init__(keys)
        self._func = func

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        return self._func(keys_to_tensors)


@export(f"{_MODULE}.BoundingBox")
class BoundingBox(ItemHandler):
    """A matrix with a row for each box."""

    def __init__(self, keys: Any = None, prefix: str = "") -> None:
        keys = ["ymin", "xmin", "ymax", "xmax"] if keys is None else keys
        if len(keys) != 4:
            raise ValueError(f"A box has four sides, but the keys are {keys}")
        super().__init__([prefix + key for key in keys])

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        sides = [keys_to_tensors[key] for key in self.keys]
        return transpose(
            arrays.stack(
                [side.values if isinstance(side, composite.SparseTensor) else side for side in sides]
            )
        )


@export(f"{_MODULE}.Tensor")
class Tensor(ItemHandler):
    """A feature made dense, in a given shape or in one that other features hold."""

    def __init__(
        self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0
    ) -> None:
        if shape_keys and shape is not None:
            raise ValueError("Give shape_keys or shape, not both")
        super().__init__([tensor_key, *nest.flatten(shape_keys or [])])
        self._shape, self._default = shape, default_value

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        value, *sizes = (keys_to_tensors[key] for key in self.keys)
        shape = reshape(arrays.stack([_dense(size) for size in sizes]), [-1]) if sizes else self._shape
        value = _dense(value, self._default)
        return value if shape is None else reshape(value, shape)


@export(f"{_MODULE}.LookupTensor")
class LookupTensor(Tensor):
    def __init__(
        self, tensor_key: str, table: Any, shape_keys: Any = None, shape: Any = None, default_value: Any = ""
    ) -> None:
        super().__init__(tensor_key, shape_keys, shape, default_value)
        self._table = table

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        return self._table.lookup(super().tensors_to_item(keys_to_tensors))


@export(f"{_MODULE}.BackupHandler")
class BackupHandler(ItemHandler):
    """One handler's item, or another's where that is empty."""

    def __init__(self, handler: ItemHandler, backup: ItemHandler) -> None:
        if not (isinstance(handler, ItemHandler) and isinstance(backup, ItemHandler)):
            raise ValueError(f"BackupHandler takes two ItemHandlers, not {handler!r} and {backup!r}")
        super().__init__(handler.keys + backup.keys)
        self._handler, self._backup = handler, backup

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        item = self._handler.tensors_to_item(keys_to_tensors)
        return cond(
            arrays.size(item) > 0, lambda: item, lambda: self._backup.tensors_to_item(keys_to_tensors)
        )


@export(f"{_MODULE}.SparseTensor")
class SparseTensor(ItemHandler):
    """A sparse tensor whose last index is one feature and whose values are another."""

    def __init__(
        self,
        indices_key: Any = None,
        values_key: Any = None,
        shape_key: Any = None,
        shape: Any = None,
        densify: bool = False,
        default_value: Any = 0,
    ) -> None:
        super().__init__([indices_key or "indices", values_key or "values", *filter(None, [shape_key])])
        self._shape, self._densify, self._default = shape, densify, default_value

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        ids, values, *sizes = (keys_to_tensors[key] for key in self.keys)
        shape = _dense(sizes[0]) if sizes else self._shape or ids.dense_shape
        indices = concat([ids.indices[:, :-1], to_int64(ids.values)[:, None]], 1)
        item = composite.SparseTensor(indices, values.values, shape)
        return _dense(item, self._default) if self._densify else item


@export(f"{_MODULE}.Image")
class Image(ItemHandler):
    """An image file of any known kind, or with the format "raw" the pixels themselves."""

    def __init__(
        self,
        image_key: Any = None,
        format_key: Any = None,
        shape: Any = None,
        channels: int = 3,
        dtype: Any = dtypes.uint8,
        repeated: bool = False,
        dct_method: str = "",
    ) -> None:
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: Any) -> Any:
        data, kind = (keys_to_tensors[key] for key in self.keys)
        decode = partial(self._decode, raw.Equal(kind, "raw") | raw.Equal(kind, "RAW"))
        return map_fn(decode, data, self._dtype) if self._repeated else decode(data)

    def _decode(self, is_raw: Any, data: Any) -> Any:
        def from_file() -> Any:
            jpeg = lambda: image_files.decode_jpeg(data, self._channels, dct_method=self._dct_method)
            other = lambda: image_files.decode_image(data, self._channels)
            return cast(cond(image_files.is_jpeg(data), jpeg, other), self._dtype)

        image = cond(is_raw, lambda: decode_raw(data, self._dtype), from_file)
        if self._shape is not None:
            return reshape(image, self._shape)
        image.set_shape([None, None, self._channels])
        return image


@export(f"{_MODULE}.TFExampleDecoder")
class TFExampleDecoder(DataDecoder):
    def __init__(
        self, keys_to_features: Mapping[str, Any], items_to_handlers: Mapping[str, ItemHandler]
    ) -> None:
        self._keys_to_features, self._items_to_handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        return list(self._items_to_handlers)

    def decode(self, serialized_example: Any, items: Any = None) -> list[Any]:
        features = parse_single_example(serialized_example, self._keys_to_features)
        handlers = [self._items_to_handlers[item] for item in items or self.list_items()]
        return [handler.tensors_to_item({key: features[key] for key in handler.keys}) for handler in handlers]
