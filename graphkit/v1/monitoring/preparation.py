"""Getting a session ready: the standard ops, and restoring or initialising the variables."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from typing import Any

from graphkit.graph.errors import FailedPreconditionError, UnsupportedError, user_line
from graphkit.graph.graph import Graph, get_users_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation
from graphkit.runtime.session import Session
from graphkit.v1.api import export
from graphkit.v1.monitoring.clusters import INSTEAD
from graphkit.v1.platform import logging
from graphkit.v1.saving.management import get_checkpoint_state
from graphkit.v1.saving.saver import Saver
from graphkit.v1.state import collections
from graphkit.v1.summary.values import merge_all
from graphkit.v1.tensors.control_flow import group


def default_local_init_op() -> Operation:
    tables = get_users_graph().get_collection(GraphKeys.TABLE_INITIALIZERS)
    return group(collections.local_variables_initializer(), *tables)


STANDARD_PARTS: dict[str, tuple[str, Callable[[], Any]]] = {
    "init_op": (GraphKeys.INIT_OP, collections.global_variables_initializer),
    "ready_op": (GraphKeys.READY_OP, collections.report_uninitialized_variables),
    "ready_for_local_init_op": (
        GraphKeys.READY_FOR_LOCAL_INIT_OP,
        lambda: collections.report_uninitialized_variables(collections.global_variables()),
    ),
    "local_init_op": (GraphKeys.LOCAL_INIT_OP, default_local_init_op),
    "summary_op": (GraphKeys.SUMMARY_OP, merge_all),
    "saver": (GraphKeys.SAVERS, lambda: Saver(sharded=True, allow_empty=True)),
}
"""What a training loop needs: the collection that may hold each, and how to make it otherwise."""


@export("train.Scaffold")
class Scaffold:
    """The standard ops of a training loop. `finalize` makes those that were not given."""

    init_op: Any
    init_feed_dict: Any
    ready_op: Any
    ready_for_local_init_op: Any
    local_init_op: Any
    summary_op: Any
    saver: Any

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[..., Any] | None = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        local_init_op: Any = None,
        summary_op: Any = None,
        saver: Any = None,
        copy_from_scaffold: Scaffold | None = None,
    ) -> None:
        given = {key: value for key, value in locals().items() if key in (*STANDARD_PARTS, "init_feed_dict")}
        if not isinstance(copy_from_scaffold, Scaffold | None):
            raise TypeError(f"copy_from_scaffold must be a Scaffold (at {user_line()})")
        for key, value in given.items():
            setattr(self, key, getattr(copy_from_scaffold, key, None) if value is None else value)
        self._user_init_fn: Any = init_fn or getattr(copy_from_scaffold, "_user_init_fn", None)
        self.init_fn = self._user_init_fn and functools.partial(self._user_init_fn, self)

    def finalize(self) -> Scaffold:
        for part, (key, make) in STANDARD_PARTS.items():
            if getattr(self, part) is None:
                setattr(self, part, self.get_or_default(part, key, make))
        self.saver.build()
        get_users_graph().finalize()
        return self

    @staticmethod
    def get_or_default(arg_name: str, collection_key: str, default_constructor: Callable[[], Any]) -> Any:
        """The collection's one member, which is made and added if there is none."""
        held = get_users_graph().get_collection_ref(collection_key)
        if len(held) > 1:
            raise RuntimeError(
                f"The collection '{collection_key}' has {len(held)} members: "
                f"choose one with Scaffold({arg_name}=...) (at {user_line()})"
            )
        if not held and (made := default_constructor()) is not None:
            held.append(made)
        return held[0] if held else None

    default_local_init_op = staticmethod(default_local_init_op)


@export("python.training.saver._get_saver_or_default")
def default_saver() -> Saver:
    return Scaffold.get_or_default("saver", *STANDARD_PARTS["saver"])


def _unready(session: Session, report: Any) -> str:
    """What a ready op says is missing; empty if nothing is."""
    try:
        names = None if report is None else session.run(report)
    except FailedPreconditionError as error:
        return error.message
    if names is None or names.dtype != object or not names.size:
        return ""
    return "Variables not initialized: " + ", ".join(name.decode() for name in names)


@export("train.SessionManager")
class SessionManager:
    """Makes sessions whose variables have values, from a checkpoint if there is one."""

    def __init__(
        self,
        local_init_op: Any = None,
        ready_op: Any = None,
        ready_for_local_init_op: Any = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: Any = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError(f"ready_for_local_init_op needs a local_init_op (at {user_line()})")
        self._local_init_op, self._local_init_run_options = local_init_op, local_init_run_options
        self._ready_op, self._ready_for_local_init_op = ready_op, ready_for_local_init_op
        self._graph, self._recovery_wait_secs = graph or get_users_graph(), recovery_wait_secs

    def _restore(self, session: Session, saver: Any, folder: Any, path: Any, wait_secs: float) -> bool:
        if folder and path:
            raise ValueError(
                f"Give checkpoint_dir or checkpoint_filename_with_path, not both (at {user_line()})"
            )
        if not saver or not (folder or path):
            return False
        if path:
            saver.restore(session, path)
            return True
        deadline = time.monotonic() + wait_secs
        while not (state := get_checkpoint_state(folder)):
            if time.monotonic() >= deadline:
                return False
            logging.info("Waiting for a checkpoint in %s.", folder)
            time.sleep(self._recovery_wait_secs)
        saver.restore(session, state.model_checkpoint_path)
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _complete(self, session: Session) -> str:
        """Run the local initialisation if it can run, and say what is then still missing."""
        if self._local_init_op is not None:
            if missing := _unready(session, self._ready_for_local_init_op):
                return missing
            session.run(self._local_init_op, options=self._local_init_run_options)
        return _unready(session, self._ready_op)

    def prepare_session(
        self,
        master: str,
        init_op: Any = None,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
        init_feed_dict: Any = None,
        init_fn: Callable[[Session], Any] | None = None,
    ) -> Session:
        session, wait_secs = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        if not self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, wait_secs):
            if init_op is None and not init_fn and self._local_init_op is None:
                raise RuntimeError(
                    f"There is no checkpoint, init_op or init_fn to start from (at {user_line()})"
                )
            if init_op is not None:
                session.run(init_op, init_feed_dict)
            if init_fn:
                init_fn(session)
        if missing := self._complete(session):
            raise RuntimeError(
                f"The model is not ready after its initialisation. {missing} (at {user_line()})"
            )
        return session

    def recover_session(
        self,
        master: str,
        saver: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: Any = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint made it ready."""
        session, wait_secs = Session(master, self._graph, config), max_wait_secs if wait_for_checkpoint else 0
        restored = self._restore(session, saver, checkpoint_dir, checkpoint_filename_with_path, wait_secs)
        return session, not self._complete(session) and restored

    def wait_for_session(
        self, master: str, config: Any = None, max_wait_secs: float = float("inf")
    ) -> Session:
        session = Session(master, self._graph, config)
        if self._complete(session):
            raise UnsupportedError(
                f"No chief can initialise the variables of another process's session. {INSTEAD}"
            )
        return session


@export("train.SessionCreator")
class SessionCreator:
    def create_session(self) -> Session:
        raise NotImplementedError(f"{type(self).__name__} must define create_session")


def _manager_for(scaffold: Scaffold) -> SessionManager:
    scaffold.finalize()
    return SessionManager(scaffold.local_init_op, scaffold.ready_op, scaffold.ready_for_local_init_op)


@export("train.ChiefSessionCreator")
class ChiefSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config
        self._checkpoint_dir, self._checkpoint_path = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        scaffold = self._scaffold
        return _manager_for(scaffold).prepare_session(
            self._master,
            scaffold.init_op,
            scaffold.saver,
            self._checkpoint_dir,
            self._checkpoint_path,
            config=self._config,
            init_feed_dict=scaffold.init_feed_dict,
            init_fn=scaffold.init_fn,
        )


@export("train.WorkerSessionCreator")
class WorkerSessionCreator(SessionCreator):
    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        max_wait_secs: float = 1800,
    ) -> None:
        self._scaffold, self._master, self._config = scaffold or Scaffold(), master, config

    def create_session(self) -> Session:
        return _manager_for(self._scaffold).wait_for_session(self._master, self._config)
