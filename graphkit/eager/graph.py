"""The default graph of eager mode. It keeps no nodes: adding one calls the op."""

from __future__ import annotations

import contextlib
import itertools
import random
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.eager.calls import Calls
from graphkit.eager.function_graph import FunctionGraph
from graphkit.eager.primitives import Primitives, Site, blame
from graphkit.eager.runner import Runner
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph import devices, dtypes, errors, evaluation, shapes
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.registry import OPS, OpDef, Runs, Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.runtime import cluster, policy

_NO_BLOCK = contextlib.nullcontext()


class Ran(NamedTuple):
    """What `add` gives in place of a node."""

    outputs: list[EagerTensor]


class _Thread(threading.local):
    seed: int | None = None  # The op seed that was last handed out.
    scratch: FunctionGraph | None = None  # For the regions of the next op that has some.


class _Scope:
    """Names are not made unique. They only serve to name variables."""

    def __init__(self, blocks: Any, name: str | None) -> None:
        self._blocks, self._name = blocks, name

    def __enter__(self) -> str:
        name, before = self._name, self._blocks.scope
        self._before = before
        if not name or name[-1] == "/":
            self._blocks.scope = name[:-1] if name else ""
            return name or ""
        scope = self._blocks.scope = f"{before}/{name}" if before else name
        return scope + "/"

    def __exit__(self, *error: Any) -> None:
        self._blocks.scope = self._before


class EagerGraph(Graph):
    is_eager = True

    def __init__(self) -> None:
        super().__init__()
        self.eager, self.config = self, None
        self._thread, self._seeds = _Thread(), random.Random()

    @cached_property
    def runner(self) -> Runner:
        if cluster.size > 1:
            raise UnsupportedError(
                "Eager execution runs in one process; use a graph and a session in several"
            )
        return Runner(self.config)

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.runner)

    @cached_property
    def _primitives(self) -> Primitives:
        return Primitives(self, self.runner.context)

    # Ops

    def add(  # type: ignore[override]
        self, kind: str | OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any], name: str | None = None
    ) -> Ran:
        op = kind if isinstance(kind, OpDef) else OPS.get(kind)
        if op is None:
            raise UnsupportedError(f"graphkit has no op {kind}")
        if not inputs and (made := self._source(op, attrs)) is not None:
            return made
        is_on_host, is_at_hand, size = op.runs is not Runs.ANYWHERE, True, 0
        for x in inputs:
            if not x.is_eager:
                raise TypeError(f"{x} is a graph's tensor, which has no value here (at {user_line()})")
            if type(x.datum) is np.ndarray:
                size += x.datum.size
            else:
                is_at_hand = False
            is_on_host = is_on_host or x.dtype.kind in "SO"
        if op.reads_shape_only and inputs[0].dtype.kind != "O" and shapes.is_known(inputs[0].spec.shape):
            return self._measure(op, inputs[0].spec, attrs)
        site = Site(op, inputs, attrs, self.blocks.devices)
        if op.state is not None:
            return self._draw(site)
        if is_on_host or not inputs or op.name in ("Cond", "While"):
            if regions := [value for value in attrs.values() if isinstance(value, Region)]:
                return self._with_regions(site, regions[0])
            if op.where(attrs) is not Runs.XLA:
                return self._at_once(site)
        elif is_at_hand:
            template = self._primitives.open(site).template
            if policy.runs_at_once(op, size, template.is_differentiable):
                return self._at_once(site)
        return self._recorded(site)

    def constant(self, array: np.ndarray, dtype: dtypes.DType, name: str) -> Tensor:
        return EagerTensor.holding(array, dtype)

    def _source(self, op: OpDef, attrs: Mapping[str, Any]) -> Ran | None:
        if op.name == "Const":
            return Ran([EagerTensor.holding(attrs["value"], attrs["dtype"])])
        if op.name == "Placeholder":
            raise RuntimeError(
                f"A placeholder has no value, so eager execution cannot use one (at {user_line()})"
            )
        if op.name == "VariableV2":
            raise RuntimeError(f"Under eager execution only tf.Variable makes variables (at {user_line()})")
        return Ran([]) if op.name == "NoOp" else None

    @staticmethod
    def _measure(op: OpDef, spec: Spec, attrs: Mapping[str, Any]) -> Ran:
        attrs = op.complete(attrs)
        dtype = op.infer([spec], attrs)[0].dtype
        return Ran(
            [EagerTensor.holding(op.kernel(evaluation.NUMPY, spec, **attrs).astype(dtype.numpy), dtype)]
        )

    def _recorded(self, site: Site) -> Ran:
        template, args, handles = self._primitives.sized(site)
        inputs, calls = site.inputs, self.calls
        given = inputs if len(args) == len(inputs) else [inputs[i] for i in args]
        held: Any = handles and [inputs[i] for i in handles]
        try:
            if site.op.writes and calls.tapes:
                with calls.recording([]):
                    return Ran(calls.call(template, given, held, self.blocks.unit))
            return Ran(calls.call(template, given, held, self.blocks.unit))
        except errors.OpError as error:
            if template.runs_alone and error.op in [node.origin for node in template.function.nodes]:
                blame(error, site.op)
            raise

    def _at_once(self, site: Site) -> Ran:
        """Run on the host, and leave the trace as it is unless the op needs that to have run."""
        op, inputs, calls, runner = site.op, site.inputs, self.calls, self.runner
        template, args, handles = self._primitives.open(site)
        makes_resource = not inputs and any(spec.dtype is dtypes.resource for spec, _ in template.outputs)
        if makes_resource:
            template = self._primitives.built(site, None).template
        data = [inputs[i].computed() for i in args]
        if op.stateful or handles:
            calls.settle([inputs[i] for i in handles])  # type: ignore[misc]
            if op.where(site.attrs) is Runs.HOST and calls.trace.writes:
                calls.flush()
            runner.free()
        try:
            found = runner.call(template, data)
        except errors.OpError as error:
            if error.op in [node.origin for node in template.function.nodes]:
                blame(error, op)
            raise
        outputs = [
            EagerTensor.holding(datum, spec.dtype) for datum, (spec, _) in zip(found, template.outputs)
        ]
        if makes_resource and not site.attrs.get("shared_name"):
            weakref.finalize(outputs[0], runner.dropped_resources.append, found[0])
        if calls.tapes and template.is_differentiable and op.grad is not None and not op.writes:
            read: Any = [inputs[i] for i in handles]
            if tapes := calls.following([inputs[i] for i in args], read):
                template, args, _ = self._primitives.sized(site)
                calls.note(tapes, template, [inputs[i] for i in args], read, outputs)
        return Ran(outputs)

    # Random numbers

    def set_seed(self, seed: int | None) -> None:
        """Every stream starts again, as TensorFlow drops its kernels."""
        self.calls.flush()
        self.seed, self._seeds = seed, random.Random(seed)
        self.runner.context.store.streams.clear()

    def next_seed(self) -> int:
        seed = self._thread.seed = self._seeds.randint(0, 2**31 - 1)
        return seed

    def _draw(self, site: Site) -> Ran:
        """A seed that the program gave names a stream. Any other is an input, or no trace would repeat."""
        op, inputs, attrs, _, _ = site
        assert op.state is not None
        seeds = attrs.get("seed", 0), attrs.get("seed2", 0)
        if any(seeds) and seeds[1] != self._thread.seed:
            return self._recorded(site._replace(stream=f"{op.name} {sorted(attrs.items())}"))
        taken, owner = self.calls.trace.streams, threading.get_ident() if any(seeds) else "unseeded"
        names = (f"draw {number} {owner}" for number in itertools.count(len(taken)))
        name = next(name for name in names if name not in taken)
        site = site._replace(attrs={**attrs, "seed": 0, "seed2": 0}, stream=name)
        template, args, _ = self._primitives.sized(site)
        first = op.state(op.complete(attrs)) if any(seeds) else None
        return Ran(self.calls.call(template, [inputs[i] for i in args], (), self.blocks.unit, (name, first)))

    # Regions

    @contextlib.contextmanager
    def region(self, kind: str, params: Sequence[Spec] = ()) -> Iterator[Region]:
        """Its ops do not run now, so they are built in a graph."""
        graph = self._thread.scratch = self._thread.scratch or FunctionGraph(self)
        graph.seed = self.seed
        with graph.region(kind, params) as region:
            yield region

    def finish(self, results: Iterable[Tensor]) -> None:
        get_default_graph().finish(results)

    def take_scratch(self) -> FunctionGraph:
        """The graph of the regions that were just built, for a caller that adds their node itself."""
        graph, self._thread.scratch = self._thread.scratch, None
        return graph or FunctionGraph(self)

    def _with_regions(self, site: Site, region: Region) -> Ran:
        graph: Any = [*region.params, *region.results][0].graph
        self._thread.scratch = None
        op = graph.add(site.op, site.inputs, site.attrs)
        template, args, handles = Template.closure(graph, [], op.outputs, [op])
        return Ran(self.calls.call(template, args, handles))

    # Variables

    def variable(self, name: str, value: EagerTensor, shape: shapes.Shape) -> Handle:
        handle, store = Handle(self, name, Spec(value.dtype, shape), self.placed()), self.runner.context.store
        array = np.array(value.computed(), order="C")
        self.runner.free()
        with store.lock:
            store.values[handle.cell] = array
        weakref.finalize(handle, self.runner.dropped_cells.append, handle.cell).atexit = False
        return handle

    def settle(self, graph: FunctionGraph) -> None:
        """Before a session runs a graph that uses eager variables."""
        self.calls.flush()
        self.calls.settle([x for x in list(graph.captured) if isinstance(x, Handle)])

    def read(self, handle: Handle) -> Datum:
        self.calls.settle([handle])
        return self.runner.context.store.read(handle.cell)

    # What the blocks and collections of a graph come to

    def placed(self) -> str:
        """What the open blocks say of the device."""
        device = ""
        for outer in reversed(get_default_graph().blocks.devices):
            device = device if callable(outer) else devices.merged(outer, device)
        return device

    def device_name(self, placed: str) -> str:
        default = "/device:CPU:0" if self.runner.context.conditions.is_on_cpu else "/device:GPU:0"
        return devices.merged(f"/job:localhost/replica:0/task:0{default}", placed)

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
        if callable(device := device_name_or_function):
            raise RuntimeError(f"Eager execution takes a device's name, not a function (at {user_line()})")
        return super().device(device.to_string() if isinstance(device, devices.DeviceSpec) else device)

    def name_scope(self, name: str | None) -> _Scope:
        return _Scope(self.blocks, name)

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        return f"{self.blocks.scope}/{name}" if self.blocks.scope else name

    def control_dependencies(
        self, control_inputs: Iterable[Any] | None
    ) -> contextlib.AbstractContextManager[None]:
        for item in control_inputs or ():
            if callable(item):
                item()
        return _NO_BLOCK

    def colocate_with(
        self, op: Any, ignore_existing: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        return _NO_BLOCK

    def add_to_collection(self, name: Any, value: Any) -> None:
        """A collection would keep each step's loss, and every variable, for ever."""

    def prevent_feeding(self, tensor: Tensor) -> None:
        pass


EAGER = EagerGraph()
EagerTensor.op = Operation(EAGER, OPS["Captured"], "eager", [], {}, [], errors.Source("<unknown>", 0))
