"""The call into Orbax, fenced so that it leaves no trace on the user's process."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator

import numpy as np

from graphkit.ir.errors import UnsupportedError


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


def save_tree(folder: str, tree: dict[str, np.ndarray]) -> None:
    """Makes `folder` a PyTree checkpoint, with each array uncompressed in a single file."""
    os.environ.setdefault("EPATH_USE_TF", "0")  # Or Orbax's paths go through whatever `tensorflow` is.
    with _quiet_logging(), _plain_path(os.path.dirname(folder)) as parent:
        import orbax.checkpoint as ocp

        if ocp.multihost.process_index() != 0:
            raise UnsupportedError("Only the first process of a distributed JAX program can save")
        alone = ocp.options.MultiprocessingOptions(active_processes={0})
        uncopied = ocp.type_handlers.NumpyHandler(deepcopy_host_arrays=False)
        handler = ocp.PyTreeCheckpointHandler(
            use_ocdbt=False,
            use_zarr3=False,
            use_compression=False,
            multiprocessing_options=alone,
            type_handler_registry=ocp.type_handlers.create_type_handler_registry((np.ndarray, uncopied)),
        )
        try:
            with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
                checkpointer.save(os.path.join(parent, os.path.basename(folder)), tree)
        except ValueError as error:
            # TensorStore, which writes for Orbax, reports the system's errors as text.
            if found := re.search(r"os_error_code='(\d+)'", str(error)):
                raise OSError(int(found[1]), os.strerror(int(found[1]))) from error
            raise
