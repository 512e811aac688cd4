"""`tf.Session`: a plan per set of fetches and feeds, over one store of variables."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.compiler.ir import Origin
from graphkit.graph import errors, stacks
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph, get_users_graph
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Tensor
from graphkit.runtime import lifetime, tracing
from graphkit.runtime.confinement import confinement_of
from graphkit.runtime.context import Context
from graphkit.runtime.feeds import Feeds
from graphkit.runtime.fetches import Fetches, fetch_key
from graphkit.runtime.plan import Plan

_MOST_PLANS = 512
_NO_FEEDS: Mapping[Any, Any] = {}


class Session:
    """Runs a graph, and owns the values of its variables.

    Run their initializers, or restore them, before reading them.
    """

    interactive = False

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if graph is not None and not isinstance(graph, Graph):
            raise TypeError(f"graph must be a tf.Graph, but got {type(graph)}")
        if config is not None and not hasattr(config, "gpu_options"):
            raise TypeError(f"config must be a tf.ConfigProto, but got {type(config)}")
        if not isinstance(target, str | bytes | None):
            raise TypeError(f"target must be a string, but got {type(target)}; pass a graph as `graph=`")
        if target not in ("", b"", None, "local"):
            raise UnsupportedError(
                f"graphkit has no remote sessions, so it cannot connect to {target!r}. "
                "To use several devices or hosts, see `graphkit run --devices` and docs/devices.md"
            )
        self._graph = get_users_graph() if graph is None or graph.is_eager else graph
        self._config = config
        self._closed = False
        self._timeout_ms = config.operation_timeout_in_ms if config is not None else 0
        self._plans: dict[Any, Plan] = {}
        self._calls: dict[Any, tuple[Plan, Fetches]] = {}
        self._edits = self._graph.edits
        self._planning = threading.Lock()
        self._entered: list[contextlib.ExitStack] = []
        self._partial_runs: dict[str, Any] = {}
        self._partial_numbers = itertools.count()
        self.context = Context(self, config)
        self._eager = self._graph.eager  # A Keras model's graph, say, has the variables of eager execution.
        if self._eager is not None:
            self.context.store = self._eager.runner.context.store
        self._release = weakref.finalize(self, self.context.resources.close)
        self._release.atexit = False  # `lifetime` closes the session then, once its threads have been told.
        lifetime.watch(self)

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def graph_def(self) -> Any:
        add_shapes = self._config is not None and self._config.graph_options.infer_shapes
        return self._graph.as_graph_def(add_shapes=add_shapes)

    @property
    def sess_str(self) -> bytes:
        return b""

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """Computes `fetches` and gives NumPy values in the same structure, with None for an op.

        `feed_dict` maps tensors to values for this run, and only what the fetches need is run.
        """
        thread = threading.get_ident()
        lifetime.running.append(thread)
        try:
            lifetime.leave_if_exiting()
            self._start()
            feed_dict = feed_dict or _NO_FEEDS
            plan, wanted = self.plan(fetches, feed_dict)
            if options is None and not self._timeout_ms:
                return wanted.assemble(plan.run(feed_dict))
            if run_metadata is not None and options is not None and options.trace_level:
                with tracing.traced(self._graph, plan, feed_dict, run_metadata):
                    return wanted.assemble(self._run_with_options(plan, feed_dict, options))
            return wanted.assemble(self._run_with_options(plan, feed_dict, options))
        except Exception as error:
            lifetime.leave_if_exiting()
            if isinstance(error, errors.OpError) and isinstance(error.op, Origin):
                with contextlib.suppress(KeyError):  # A py_func may pass on another graph's error.
                    error.op = self._graph.get_operation_by_name(error.op.name)
                    if confinement_of(self._graph) is None:  # The commands that confine have no such flag.
                        _advise(error)
            raise
        finally:
            lifetime.running.remove(thread)

    def _start(self) -> None:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        if self._eager is not None:
            self._eager.settle(self._graph)

    def _run_with_options(self, plan: Plan, feed_dict: Mapping[Any, Any], options: Any) -> list[Any]:
        timeout_ms, clock = getattr(options, "timeout_in_ms", 0) or self._timeout_ms, self.context.clock
        if timeout_ms <= 0:
            return plan.run(feed_dict)
        before, clock.deadline = clock.deadline, time.monotonic() + timeout_ms / 1000
        try:
            return plan.run_with_deadline(feed_dict)
        finally:
            clock.deadline = before

    def plan(self, fetches: Any, feed_dict: Mapping[Any, Any]) -> tuple[Plan, Fetches]:
        key = fetch_key(fetches), *feed_dict
        found = self._calls.get(key)
        if found is not None and self._edits == self._graph.edits:
            return found
        if not self._graph.version:
            raise RuntimeError(
                "The Session graph is empty. Add operations to the graph before calling run()."
            )
        wanted = Fetches(self._graph, fetches)
        with self._planning:
            if self._edits != self._graph.edits:
                self._edits, self._plans, self._calls = self._graph.edits, {}, {}
            # Calls that differ only in the structure of their fetches share a plan.
            content = tuple(wanted.tensors), frozenset(wanted.targets), *feed_dict
            plan = self._plans.get(content) or Plan(self.context, wanted, Feeds(self._graph, feed_dict))
            _remember(self._plans, content, plan)
            _remember(self._calls, key, (plan, wanted))
        for op, check in list(self._graph.before_first_run.items()):
            if op.name in plan.names:
                check(self)
        return plan, wanted

    def load(self, values: Mapping[Tensor, np.ndarray]) -> None:
        """Set variables, all at once and with no copy. The session takes over the arrays."""
        self._start()
        with self.context.store.lock:
            self.context.store.values.update({_cell(variable): array for variable, array in values.items()})

    def snapshot(self, variables: Sequence[Tensor]) -> list[np.ndarray]:
        """Read-only values of variables, all from one moment, with no copy on the CPU."""
        self._start()
        with self.context.store.lock:
            return [
                self.context.store.read(_cell(v), Origin(v.op.name, v.op.type, v.op.source))
                for v in variables
            ]

    def is_initialized(self, variable: Tensor) -> bool:
        return self.context.store.has(_cell(variable))

    def make_callable(
        self, fetches: Any, feed_list: Any = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """A function that runs `fetches`, and feeds its arguments to the tensors of `feed_list`."""
        if not isinstance(feed_list, list | tuple | None):
            raise TypeError(f"feed_list must be a list or a tuple, not {feed_list!r}")
        keys = list(feed_list or [])
        Fetches(self._graph, fetches)
        return lambda *values, **options: self.run(fetches, dict(zip(keys, values, strict=True)), **options)

    def _make_callable_from_options(self, callable_options: Any) -> Callable[..., Any]:
        """What standalone Keras steps with. A connection feeds one tensor with the value of another."""
        element, given = self._graph.as_graph_element, callable_options
        feeds, fetches, targets = (
            [*map(element, names)] for names in (given.feed, given.fetch, given.target)
        )
        sources = {element(link.to_tensor): element(link.from_tensor) for link in given.tensor_connection}
        options = given.run_options if given.HasField("run_options") else None

        def call(*values: Any, run_metadata: Any = None) -> list[Any]:
            fed = dict(zip(feeds, values, strict=True))
            if sources:
                fed.update(self.run(sources, fed))
            return self.run(fetches + targets, fed, options, run_metadata)[: len(fetches)]

        return call

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> Any:
        from graphkit.runtime.partial import PartialRun

        handle = f"partial run {next(self._partial_numbers)}"
        self._partial_runs[handle] = PartialRun(self._graph, fetches, feeds)
        return handle

    def partial_run(self, handle: Any, fetches: Any, feed_dict: Any = None) -> Any:
        if (run := self._partial_runs.get(handle)) is None:
            raise errors.InvalidArgumentError.of(f"{handle!r} is over, or is not from partial_run_setup")
        results = run.step(self, fetches, feed_dict or _NO_FEEDS)
        if run.is_over:
            del self._partial_runs[handle]
        return results

    def list_devices(self) -> list[Any]:
        return self.context.devices.attributes("/job:localhost/replica:0/task:0")

    def as_default(self) -> contextlib.AbstractContextManager[Session]:
        """A block in which `Tensor.eval` and `Operation.run` use this session.

        Leaving it does not close the session.
        """
        return stacks.sessions.holding(self)

    def close(self) -> None:
        """Frees the values of the variables and the session's other state. Later runs raise."""
        try:
            self.context.store.finish()
        finally:
            self.release()

    @staticmethod
    def reset(target: str, containers: Any = None, config: Any = None) -> None:
        raise UnsupportedError(
            "Session.reset clears resource containers, which graphkit lacks; close the session"
        )

    def release(self) -> None:
        """Give up the variables and end the threads, and leave the stacks of defaults alone."""
        self._closed = True
        self._release()
        self._plans, self._calls = {}, {}

    def after_fork(self) -> None:
        """The child has none of the parent's other threads, XLA's among them."""
        self._plans, self._calls, self._planning = {}, {}, threading.Lock()
        self.context.store.unfinished = None
        self.context.store.renew_locks()

    def _become_default(self, graph_too: bool) -> None:
        blocks = contextlib.ExitStack()
        if graph_too:
            blocks.enter_context(self._graph.as_default())
        blocks.enter_context(self.as_default())
        self._entered.append(blocks)

    def __enter__(self) -> Session:
        if self._entered and not self.interactive:
            raise RuntimeError(
                "This session's `with` block is already open, and leaving a second would close it. "
                "Use `with session.as_default():` inside"
            )
        self._become_default(graph_too=True)
        return self

    def __exit__(self, *exception: Any) -> None:
        self._entered.pop().close()
        self.close()


def _cell(variable: Tensor) -> str:
    return variable.op.cell or variable.op.name


def _advise(error: errors.OpError) -> None:
    definition, region = OPS.get(error.op.built.type), error.op.region
    is_input = region is not None and any(outer.kind == "function" for outer in region.lineage())
    if definition and definition.lenient and " [0, " in error.message and not is_input:
        error.message += (
            "\nOn a GPU, TensorFlow takes such an index: it gathers zeros, skips the update, or gives a loss "
            "of NaN. `graphkit run --lenient-indices` does so on any device."
        )


def _remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    cache.pop(key, None)
    if len(cache) >= _MOST_PLANS:
        del cache[next(iter(cache))]
    cache[key] = value


class InteractiveSession(Session):
    """A session that is the default one until it is closed."""

    interactive = True

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        self._become_default(graph_too=graph is not None)

    def close(self) -> None:
        super().close()
        while self._entered:
            self._entered.pop().close()
