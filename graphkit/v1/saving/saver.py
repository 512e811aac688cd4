"""`tf.train.Saver`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import Any

from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.graph import EAGER
from graphkit.formats import checkpoints, files, protos
from graphkit.graph import errors
from graphkit.graph.graph import executing_eagerly, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.runtime import cluster
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.platform import logging
from graphkit.v1.saving import management, meta_graph
from graphkit.v1.saving.saveables import BaseSaverBuilder, op_list_to_dict
from graphkit.v1.saving.transfer import Transfer, raw_session

_NODE_FIELDS = ("filename_tensor_name", "save_tensor_name", "restore_op_name")


@export("train.Saver")
class Saver:
    """Saves variables to checkpoints and restores them, TensorFlow's files included.

    By default it covers the global variables made before it, and keeps the last five checkpoints.
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if defer_build and var_list:
            raise ValueError("With defer_build the variables are found later, so var_list must be None")
        self._var_list = var_list
        self._reshape = reshape
        self._sharded = sharded
        self._max_to_keep = max_to_keep
        self._keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours
        self._name = name
        self.saver_def = saver_def
        self._builder = builder or BaseSaverBuilder(write_version)
        self._allow_empty = allow_empty
        self._write_version = write_version
        self._pad_step_number = pad_step_number
        self._save_relative_paths = save_relative_paths
        self._filename = filename
        self._is_built = self._is_empty = False
        self._last_checkpoints: list[tuple[str, float]] = []
        self._transfer: Transfer | None = None
        self._meta_graphs = meta_graph.Cache()
        self._session: Session | None = None  # Its own, under eager execution.
        if executing_eagerly():
            self._build_eagerly()
        elif not defer_build:
            self.build()

    def _build_eagerly(self) -> None:
        """Its nodes are in a graph of their own, whose session shares the eager variables."""
        if self._var_list is None:
            raise RuntimeError(
                f"Under eager execution a Saver needs a list or a dict of variables (at {errors.user_line()})"
            )
        if not isinstance(self._var_list, dict):
            self._var_list = op_list_to_dict(self._var_list, False)
        self._session = Session(graph=FunctionGraph(EAGER, "saver"))
        with self._session.graph.as_default():
            self.build()

    def build(self) -> None:
        if self._is_built:
            return
        if self.saver_def is None:
            if self._var_list is None:
                keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.SAVEABLE_OBJECTS
                self._var_list = [item for key in keys for item in get_default_graph().get_collection(key)]
            if not self._var_list:
                if not self._allow_empty:
                    raise ValueError("No variables to save")
                self._is_built = self._is_empty = True
                return
            self.saver_def = self._builder.build(
                self._var_list,
                reshape=self._reshape,
                sharded=self._sharded,
                max_to_keep=self._max_to_keep,
                keep_checkpoint_every_n_hours=self._keep_checkpoint_every_n_hours,
                name=self._name,
                filename=self._filename,
            )
        elif not isinstance(self.saver_def, protos.SaverDef):
            raise ValueError(f"saver_def must be a SaverDef: {self.saver_def!r}")
        elif self._name:
            self.saver_def = _renamed(self.saver_def, lambda name: f"{self._name}/{name}")
        if not (self.saver_def.save_tensor_name and self.saver_def.restore_op_name):
            raise ValueError(f"saver_def must name the save tensor and the restore op: {self.saver_def}")
        self._next_checkpoint_time = time.time() + self.saver_def.keep_checkpoint_every_n_hours * 3600
        self._is_built = True

    def transfer(self, sess: Any) -> Transfer:
        """What moves this saver's values into and out of a session."""
        graph = raw_session(sess).graph
        if self._transfer is None or self._transfer.graph is not graph:
            try:
                self._transfer = Transfer(graph, self.saver_def)
            except KeyError as error:
                raise ValueError(f"This Saver was not built in the session's graph: {error}") from None
        return self._transfer

    def save(
        self,
        sess: Any,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Writes a checkpoint, deletes those beyond `max_to_keep`, and gives the prefix for `restore`.

        That is `save_path`, with "-STEP" after it if there is a `global_step`.
        """
        if not self._is_built:
            raise RuntimeError("`build()` should be called before save if defer_build==True")
        if save_debug_info:
            raise errors.UnsupportedError("A meta graph with save_debug_info")
        if os.path.dirname(latest_filename or ""):
            raise ValueError("'latest_filename' must not contain path components")
        session, prefix = raw_session(self._session or sess), files.normalized(save_path)
        if global_step is not None:
            step = int(_value(session, global_step))
            prefix += f"-{step:08d}" if self._pad_step_number else f"-{step}"
        elif os.path.basename(prefix) == (latest_filename or "checkpoint"):
            raise ValueError(f"'latest_filename' collides with 'save_path': '{prefix}'")
        if os.path.isfile(folder := os.path.dirname(prefix)):
            raise ValueError(f"Cannot save to {prefix}: {folder} is a file, not a folder")
        extra_files = {}
        if write_meta_graph and self._session is None:
            try:
                described = self._meta_graphs.serialized(session.graph, self.saver_def, strip_default_attrs)
                extra_files[f".{meta_graph_suffix}"] = described
            except Exception as error:  # Such as a graph over 2 GB. The variables matter more.
                logging.warning("The checkpoint %s is saved without its meta graph: %r", prefix, error)

        def write() -> None:
            if self._is_empty:
                for suffix, data in extra_files.items():
                    files.write_atomically(prefix + suffix, data)
                return
            self.transfer(session).save(session, prefix, extra_files)
            if write_state:
                self._record(prefix, latest_filename, meta_graph_suffix)

        cluster.on_leader(write)
        if cluster.index and write_state and not self._is_empty:
            self._remember(prefix)
        return None if self._is_empty else prefix

    def _remember(self, prefix: str) -> list[tuple[str, float]]:
        """Add to `last_checkpoints`, and give those that it no longer holds."""
        expired = []
        if limit := self.saver_def.max_to_keep:
            same = os.path.abspath(prefix)
            kept = [entry for entry in self._last_checkpoints if os.path.abspath(entry[0]) != same]
            self._last_checkpoints = [*kept, (prefix, time.time())]
            if len(self._last_checkpoints) > max(limit, 1):
                expired.append(self._last_checkpoints.pop(0))
        return expired

    def _record(self, prefix: str, latest_filename: str | None, meta_graph_suffix: str) -> None:
        """List a new checkpoint in the state file, and only then delete the oldest."""
        expired = self._remember(prefix)
        management.record_checkpoints(
            os.path.dirname(prefix), prefix, self.last_checkpoints, latest_filename, self._save_relative_paths
        )
        for path, saved_at in expired:
            if saved_at > self._next_checkpoint_time:
                self._next_checkpoint_time += self.saver_def.keep_checkpoint_every_n_hours * 3600
                continue
            try:
                management.remove_checkpoint(path, meta_graph_suffix=meta_graph_suffix)
            except errors.OpError as error:
                logging.warning("Could not delete an old checkpoint: %s", error.message)

    def restore(self, sess: Any, save_path: Any) -> None:
        """Sets every variable from a checkpoint, or on any error none; they need no initializer.

        `save_path` is the prefix that `save` gave, with no extension.
        """
        if self._is_empty:
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        prefix = files.normalized(save_path)
        if not checkpoints.checkpoint_exists(prefix):
            hint = checkpoints.why_missing(prefix)
            raise ValueError(f"The passed save_path is not a valid checkpoint: {prefix}{hint and '.' + hint}")
        logging.info("Restoring parameters from %s", prefix)
        sess = self._session or sess
        self.transfer(sess).restore(sess, prefix)

    @property
    def last_checkpoints(self) -> list[str]:
        return [path for path, _ in self._last_checkpoints]

    def set_last_checkpoints(self, last_checkpoints: Sequence[str]) -> None:
        self._last_checkpoints = [(path, float("inf")) for path in last_checkpoints]

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Sequence[tuple[str, float]]) -> None:
        self._last_checkpoints = list(last_checkpoints_with_time)

    def recover_last_checkpoints(self, checkpoint_paths: Sequence[str]) -> None:
        present = [path for path in checkpoint_paths if management.checkpoint_exists(path)]
        self._last_checkpoints = list(zip(present, management.get_checkpoint_mtimes(present)))

    def as_saver_def(self) -> Any:
        return self.saver_def

    def to_proto(self, export_scope: str | None = None) -> Any:
        if not export_scope or self.saver_def is None:
            return self.saver_def
        if not all(getattr(self.saver_def, field).startswith(export_scope) for field in _NODE_FIELDS):
            return None
        return _renamed(self.saver_def, lambda name: name.removeprefix(export_scope.rstrip("/") + "/"))

    @staticmethod
    def from_proto(saver_def: Any, import_scope: str | None = None) -> Saver:
        return Saver(saver_def=saver_def, name=import_scope)

    def export_meta_graph(
        self,
        filename: Any = None,
        collection_list: Sequence[str] | None = None,
        as_text: bool = False,
        export_scope: str | None = None,
        clear_devices: bool = False,
        clear_extraneous_savers: bool = False,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> Any:
        return meta_graph.export_meta_graph(
            filename=filename,
            saver_def=self.saver_def,
            collection_list=collection_list,
            as_text=as_text,
            export_scope=export_scope,
            clear_devices=clear_devices,
            clear_extraneous_savers=clear_extraneous_savers,
            strip_default_attrs=strip_default_attrs,
            save_debug_info=save_debug_info,
        )


def _value(session: Any, step: Any) -> Any:
    if executing_eagerly() and hasattr(step, "numpy"):
        return step.numpy()
    return session.run(step) if hasattr(step, "graph") or isinstance(step, str) else step


def _renamed(saver_def: Any, rename: Any) -> Any:
    changed = protos.SaverDef()
    changed.CopyFrom(saver_def)
    for field in _NODE_FIELDS:
        setattr(changed, field, rename(getattr(saver_def, field)))
    return changed


meta_graph.register_proto_function(
    GraphKeys.SAVERS, lambda: protos.SaverDef, Saver.to_proto, Saver.from_proto
)


@export("train.import_meta_graph")
def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None, **kwargs: Any
) -> Saver | None:
    """Adds a meta graph to the default graph, and gives its Saver, or None if it has no variables."""
    if executing_eagerly():
        raise RuntimeError(
            f"Eager execution has no graph to import a meta graph into (at {errors.user_line()})"
        )
    described = meta_graph.as_meta_graph(meta_graph_or_file)
    imported = meta_graph.load(described, clear_devices=clear_devices, import_scope=import_scope, **kwargs)
    if described.HasField("saver_def"):
        return Saver(saver_def=described.saver_def, name=imported.scope)
    variables = get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, scope=import_scope)
    return Saver() if variables else None
