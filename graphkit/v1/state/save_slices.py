"""The place of a part in a partitioned variable, and names as protos hold them."""

from __future__ import annotations

from typing import Any


class SaveSliceInfo:
    """Where a variable lies in the larger one that checkpoints know it by."""

    def __init__(
        self,
        full_name: Any = None,
        full_shape: Any = None,
        var_offset: Any = None,
        var_shape: Any = None,
        save_slice_info_def: Any = None,
        import_scope: str | None = None,
    ) -> None:
        if (proto := save_slice_info_def) is not None:
            full_name = inside(import_scope, proto.full_name)
            full_shape, var_offset, var_shape = map(
                list, (proto.full_shape, proto.var_offset, proto.var_shape)
            )
        self.full_name = full_name
        self.full_shape = full_shape
        self.var_offset = var_offset
        self.var_shape = var_shape

    @property
    def spec(self) -> str:
        extents = ":".join(f"{start},{size}" for start, size in zip(self.var_offset, self.var_shape))
        return " ".join([*map(str, self.full_shape), extents])

    def to_proto(self, export_scope: str | None = None) -> Any:
        from graphkit.formats import protos

        if not self.full_name.startswith(export_scope or ""):
            return None
        fields = {**vars(self), "full_name": outside(export_scope, self.full_name)}
        return protos.SaveSliceInfoDef(**fields)


def inside(scope: str | None, name: str) -> str:
    return f"{scope.rstrip('/')}/{name}" if scope else name


def outside(scope: str | None, name: str) -> str:
    return name.removeprefix(scope.rstrip("/") + "/") if scope else name
