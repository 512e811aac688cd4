"""The call into Orbax, fenced so that it leaves no trace on the user's process."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import tempfile
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.formats.checkpoints.disk import raw_bytes, write_durably

_WRITES_AT_ONCE = 64
_forked = threading.Event()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked.set)


@contextlib.contextmanager
def _quiet_logging() -> Iterator[None]:
    """Orbax logs through absl, which configures the root logger whenever that has no handler."""
    import absl.logging

    def is_not_orbax(record: logging.LogRecord) -> bool:
        return f"{os.sep}orbax{os.sep}" not in record.pathname

    placeholder = logging.NullHandler()
    logger = absl.logging.get_absl_logger()
    logging.root.addHandler(placeholder)
    logger.addFilter(is_not_orbax)
    try:
        yield
    finally:
        logger.removeFilter(is_not_orbax)
        logging.root.removeHandler(placeholder)


@contextlib.contextmanager
def _plain_path(folder: str) -> Iterator[str]:
    """An absolute path to the folder, with nothing that Orbax would take for a pattern or a URL."""
    folder = os.path.realpath(folder)
    if re.fullmatch(r"[\w .:/\\-]+", folder, re.ASCII):
        yield folder
        return
    with tempfile.TemporaryDirectory() as temporary:
        link = os.path.join(temporary, "link")
        os.symlink(folder, link, target_is_directory=True)
        yield link


def data_file(key: str, array: np.ndarray) -> str:
    """Where an array's bytes are, relative to the checkpoint: Zarr's name for its only chunk."""
    return f"{key}/{'.'.join('0' * max(array.ndim, 1))}"


def _array_handler() -> Any:
    """Orbax's writer of NumPy arrays, made to copy nothing and to leave syncing to the caller."""
    import orbax.checkpoint as ocp
    import tensorstore

    context = tensorstore.Context({"file_io_sync": False, "file_io_locking": {"mode": "non_atomic"}})
    failures: list[Exception] = []

    class Handler(ocp.type_handlers.NumpyHandler):
        async def _open_and_write(self, *arguments: Any, **keywords: Any) -> None:
            try:
                await super()._open_and_write(*arguments, **keywords)
            except Exception as error:  # Orbax would end its loop while the other writes still run.
                failures.append(error)

        async def serialize(self, values: Any, infos: Any, args: Any) -> list[Any]:
            infos = [info.replace(ts_context=context) for info in infos]
            for start in range(0, len(values), _WRITES_AT_ONCE):
                batch = slice(start, start + _WRITES_AT_ONCE)
                for write in await super().serialize(values[batch], infos[batch], args[batch]):
                    write.result()
                if failures:
                    raise failures[0]
            return []

    return Handler(deepcopy_host_arrays=False)


def _save_with_orbax(folder: str, tree: dict[str, np.ndarray]) -> bool:
    """Returns False if Orbax cannot run in this process."""
    os.environ.setdefault("EPATH_USE_TF", "0")  # Or Orbax's paths go through whatever `tensorflow` is.
    with _quiet_logging(), _plain_path(os.path.dirname(folder)) as parent:
        import orbax.checkpoint as ocp

        if ocp.multihost.process_index() != 0:
            return False
        alone = ocp.options.MultiprocessingOptions(active_processes={0})
        registry = ocp.type_handlers.create_type_handler_registry((np.ndarray, _array_handler()))
        handler = ocp.PyTreeCheckpointHandler(
            use_ocdbt=False,
            use_zarr3=False,
            use_compression=False,
            multiprocessing_options=alone,
            type_handler_registry=registry,
        )
        in_place = ocp.path.atomicity.CommitFileTemporaryPath  # The other kind renames the folder.
        with ocp.Checkpointer(
            handler, multiprocessing_options=alone, temporary_path_class=in_place
        ) as checkpointer:
            checkpointer.save(os.path.join(parent, os.path.basename(folder)), tree)
    return True


def _save_without_threads(folder: str, tree: dict[str, np.ndarray]) -> None:
    """Writes the files that Orbax would."""
    leaves = {}
    for key, array in tree.items():
        dtype = "bfloat16" if array.dtype.name == "bfloat16" else array.dtype.str
        description = dict(zarr_format=2, dtype=dtype, shape=array.shape, chunks=array.shape, order="C")
        description.update(compressor=None, fill_value=None, filters=None, dimension_separator=".")
        os.makedirs(os.path.join(folder, key), exist_ok=True)
        write_durably(os.path.join(folder, key, ".zarray"), [json.dumps(description).encode()])
        write_durably(os.path.join(folder, data_file(key, array)), [raw_bytes(array)])
        leaves[str((key,))] = {
            "key_metadata": [{"key": key, "key_type": 2}],
            "value_metadata": {"value_type": "np.ndarray", "skip_deserialize": False},
        }
    metadata = dict(tree_metadata=leaves, use_ocdbt=False, use_zarr3=False)
    write_durably(os.path.join(folder, "_METADATA"), [json.dumps(metadata).encode()])


def save_tree(folder: str, tree: dict[str, np.ndarray]) -> None:
    """Makes `folder` a PyTree checkpoint, with each array uncompressed in a single file.

    Orbax needs threads, so it fails in an `atexit` hook or once the main thread has ended, and it aborts
    a forked child. A save there may be the program's last, so it goes ahead without Orbax.
    """
    try:
        if not _forked.is_set() and _save_with_orbax(folder, tree):
            return
    except ValueError as error:
        # TensorStore, which writes for Orbax, reports the system's errors as text.
        if found := re.search(r"os_error_code='(\d+)'", str(error)):
            raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
        raise
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    _save_without_threads(folder, tree)
