"""Checkpoints by variables' names, as `tf.contrib.eager` has them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.graph import errors
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly
from graphkit.v1.api import export
from graphkit.v1.saving import reading, saver
from graphkit.v1.state.variables import variable_creator_scope


@export("contrib.eager.Saver")
class Saver:
    def __init__(self, var_list: Any) -> None:
        if not executing_eagerly():
            raise RuntimeError(f"This Saver needs eager execution; use tf.train.Saver (at {user_line()})")
        self._saver = saver.Saver(var_list)

    def save(self, file_prefix: Any, global_step: Any = None) -> str | None:
        return self._saver.save(None, file_prefix, global_step)

    def restore(self, file_prefix: Any) -> None:
        self._saver.restore(None, file_prefix)


@export("contrib.eager.restore_variables_on_create")
@contextlib.contextmanager
def restore_variables_on_create(
    save_path: Any, map_func: Callable[[str], str] | None = None
) -> Iterator[None]:
    """The first variable of each name that the block makes gets its value from a checkpoint."""
    if not executing_eagerly():
        raise ValueError(f"Restoring variables as they are made needs eager execution (at {user_line()})")
    if not save_path:
        yield
        return
    if map_func is not None and not callable(map_func):
        raise ValueError(f"map_func must be callable, not {map_func!r} (at {user_line()})")
    reader, taken = reading.load_checkpoint(save_path), set[str]()

    def create(next_creator: Callable[..., Any], **kwargs: Any) -> Any:
        variable = next_creator(**kwargs)
        key = map_func(variable.op.name) if map_func else variable.op.name
        if not reader.has_tensor(key):
            raise errors.NotFoundError.of(f"The checkpoint has no variable '{key}' (at {user_line()})")
        if key not in taken:
            taken.add(key)
            variable.load(reader.get_tensor(key))
        return variable

    with variable_creator_scope(create):
        yield


@export("contrib.eager.get_optimizer_variables")
def get_optimizer_variables(optimizer: Any) -> list[Any]:
    return optimizer.variables()
