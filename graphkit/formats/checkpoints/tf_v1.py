"""TensorFlow's first checkpoint format: tables that hold the values themselves, as protobufs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphkit.formats import protos, tensor_proto
from graphkit.formats.checkpoints import slices
from graphkit.formats.checkpoints.reader import CheckpointReader, VariableInfo
from graphkit.formats.checkpoints.table import Table


class V1Reader(CheckpointReader):
    format = "tf-v1"

    def __init__(self, prefix: str, shards: list[str]) -> None:
        super().__init__(prefix)
        self.variables = variables = dict[str, VariableInfo]()
        self._pieces: dict[str, list[Any]] = {}
        self._table_of: dict[bytes, Table] = {}
        for path in shards:
            table = Table(path)
            for tensor in self._contents(table):
                info = VariableInfo.checked(tensor.type, (dim.size for dim in tensor.shape.dim))
                if variables.setdefault(tensor.name, info) != info:
                    raise ValueError(f"its shards disagree about the dtype or shape of {tensor.name!r}")
                self._pieces.setdefault(tensor.name, []).extend(tensor.slice)
                self._table_of.update((slices.key(tensor.name, piece), table) for piece in tensor.slice)

    @staticmethod
    def _contents(table: Table) -> Any:
        header = protos.SavedTensorSlices.FromString(table.get(b"") or b"")
        if not header.HasField("meta"):
            raise ValueError(f"{table.path} has no list of variables")
        return header.meta.tensor

    def _read(self, name: str, info: VariableInfo) -> np.ndarray:
        return slices.assemble(info, self._pieces[name], self._read_piece, name)

    def _read_piece(self, key: bytes, info: VariableInfo) -> np.ndarray:
        table = self._table_of[key]
        saved = protos.SavedTensorSlices.FromString(table.get(key) or b"")
        values = tensor_proto.listed_values(saved.data.data, info.dtype)
        if len(values) != math.prod(info.shape):
            raise ValueError(f"{table.path} holds {len(values)} values for the shape {list(info.shape)}")
        return values.reshape(info.shape)
