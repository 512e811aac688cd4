"""One recorded run, computed again from TensorFlow's variables, feeds and draws."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphkit.compiler.from_graph import from_graph
from graphkit.graph import errors, shapes
from graphkit.graph.tensor import Operation, Tensor
from graphkit.porting import recorder
from graphkit.porting.verify import races
from graphkit.porting.verify.comparison import Expected, distance, jiggled
from graphkit.porting.verify.recording import Entry, Pairs, Recording, show_site, unpaired
from graphkit.porting.verify.report import Outcome, Report
from graphkit.runtime.session import Session

# Noise has a long tail, more so once squared, as in Adam's second moment: of 1,000 runs in which a bias had
# a gradient of zero, three samples left 13 unexplained. Sampling stops as soon as all is explained.
_NOISE_RUNS = 64
_NOISE_RUNS_AFTER_A_DIFFERENCE = 3  # The verdict is settled by then.
_SUPPLIED = {"random": "random draws", "input": "iterators and queues", "callback": "py_func results"}
Values = dict[Tensor, Any]


@dataclass
class _Check:
    kind: str  # "fetch" or "variable"
    name: str
    tensor: Tensor
    expected: Expected
    ours: Any = None
    outcome: Outcome = Outcome.DIFFERS
    noise: np.ndarray | float = 0.0  # By element, so that one which is sensitive excuses no other.


def _laid_out(draws: np.ndarray, shape: shapes.Shape) -> np.ndarray:
    """A library may draw the same numbers in a shape of another rank, such as [1, n] for [n]."""
    if shape is not None and len(shape) != draws.ndim:
        with contextlib.suppress(ValueError):
            return draws.reshape([-1 if size is None else size for size in shape])
    return draws


class Trial:
    def __init__(
        self, session: Session, run: recorder.Run, number: int, recording: Recording, report: Report
    ) -> None:
        self._session, self._run, self._number = session, run, number
        self._recording, self._report = recording, report
        self._recorded = recording.runs[number - 1]
        self._feeds: Values = dict(run.feeds)
        self._before: Values = {}
        self._checks: list[_Check] = []
        # A node that is fed does not run, but what had to run before it still must.
        sources = [op for op in run.sources() if recorder.kind_of(op.type) != "input"]
        self._targets = [op for source in run.sources() for op in source.control_inputs]
        self._targets += [t for op in sources if op.type.endswith("PyFunc") for t in op.inputs]

    def replay(self, fetches: Any, tolerance: float, seeded: set[Operation]) -> Any:
        """Runs and compares. The script gets TensorFlow's results, so that it goes on as it did there."""
        self._supply_feeds()
        self._supply_draws()
        self._seed_inner_draws(seeded)
        self._plan_checks(tolerance)
        self._streams = self._stream_states()
        self._load(self._before)
        plan, wanted = self._session.plan([fetches, self._targets], self._feeds)
        values = dict(zip(wanted.tensors, plan.run(self._feeds)))
        values = {tensor: np.array(v) if recorder.has_value(tensor) else v for tensor, v in values.items()}
        for check in self._checks:
            check.ours = values[check.tensor] if check.kind == "fetch" else self._stored(check.tensor)
            if check.expected.mismatch(check.ours) is None:
                check.outcome = Outcome.AGREES
        if self._differing():
            self._investigate(tolerance)
        for check in self._checks:
            self._report.add(check.kind, check.name, check.outcome, check.expected.error(check.ours))
            if check.kind == "fetch":
                values[check.tensor] = check.expected.value
        return wanted.assemble([values[tensor] for tensor in wanted.tensors])[0]

    # Setting up

    def _gap(self, name: str, site: Any, problem: str) -> None:
        self._report.gaps[f"{name} ({show_site(site)}) {problem}"] = None

    def _note_unpaired(self, entries: Sequence[Entry], tensors: Sequence[Tensor], pairs: Pairs) -> None:
        theirs, ours = unpaired(entries, tensors, pairs)
        for entry in theirs:
            self._gap(entry["name"], self._recording.site(entry), "has no counterpart here")
        for tensor in ours:
            self._gap(tensor.name, recorder.site_of(tensor.op), "has no counterpart in the recording")

    def _fitting(self, tensor: Tensor, key: Any) -> np.ndarray:
        value = self._recording.array(key)
        if recorder.kind_of(tensor.op.type) == "random":
            value = _laid_out(value, tensor.spec.shape)
        if not shapes.compatible(tensor.spec.shape, value.shape):
            raise ShapeMismatch(
                f"{tensor.name}, built at {show_site(recorder.site_of(tensor.op))}: "
                f"its shape is {tensor.shape} here and {value.shape} in TensorFlow"
            )
        return value

    def _supply_feeds(self) -> None:
        entries, fed = self._recorded["feeds"], list(filter(recorder.has_value, self._run.feeds))
        pairs = self._recording.pair(entries, fed)
        for tensor in unpaired(entries, fed, pairs)[1]:
            # A switch that only graphkit's own library has, such as Keras's for resetting metrics.
            if tensor.op.type == "PlaceholderWithDefault" and not self._run.is_users:
                fed.remove(tensor)
                del self._feeds[tensor]
        self._note_unpaired(entries, fed, pairs)
        for entry, tensor in pairs:
            self._feeds[tensor] = self._fitting(tensor, entry["value"])
            self._report.supplied["feeds"] = None

    def _supply_draws(self) -> None:
        entries, drawn, used = self._recorded["drawn"], self._run.drawn(), self._run.used()
        pairs = self._recording.pair(entries, drawn)
        entries, drawn = unpaired([e for e in entries if e["used"]], [t for t in drawn if t in used], pairs)
        pairs += self._recording.pair(entries, drawn)
        self._note_unpaired(entries, drawn, pairs)
        for entry, tensor in pairs:
            self._feeds[tensor] = self._fitting(tensor, entry["value"])
            self._report.supplied[_SUPPLIED[recorder.kind_of(tensor.op.type)]] = None

    def _seed_inner_draws(self, seeded: set[Operation]) -> None:
        """Draws in branches and loops repeat from TensorFlow's seeds, as the generator is the same."""
        inner = [op.outputs[0] for op in self._run.sources(inner=True) if op.op_def.state]
        pairs = self._recording.pair(self._recorded["seeded"], inner)
        self._note_unpaired(self._recorded["seeded"], inner, pairs)
        for entry, tensor in pairs:
            op = tensor.op
            self._report.supplied[_SUPPLIED["random"]] = None
            if op not in seeded and op.op_def.state:
                seeded.add(op)
                seeds = {name: entry[name] for name in ("seed", "seed2")}
                self._session.context.store.streams[op.name] = op.op_def.state(op.attrs | seeds)

    def _plan_checks(self, tolerance: float) -> None:
        wanted, named = self._everything(), self._run.graph.get_operation_by_name
        tensors = [x for x in wanted if isinstance(x, Tensor)]
        targets = [x for x in wanted if isinstance(x, Operation)]
        self._writers = {
            named(cell.name).outputs[0]: named(node.origin.name)
            for node in from_graph(list(self._feeds), [*self._run.fetches, *tensors], targets).nodes
            for cell in node.writes
            if cell.is_variable
        }
        self._plan_variables(tolerance)
        entries, fetches = self._recorded["fetches"], self._run.fetches
        same_count = len(entries) == len(fetches)
        pairs = list(zip(entries, fetches)) if same_count else self._recording.pair(entries, set(fetches))
        theirs, ours = unpaired(entries, fetches, pairs)
        for name in [entry["name"] for entry in theirs] + [tensor.name for tensor in ours]:
            self._report.add("fetch", name, Outcome.MISSING)
        for entry, tensor in {tensor: (entry, tensor) for entry, tensor in pairs}.values():
            name = entry["name"]
            if self._is_supplied(tensor):
                self._report.add("fetch", name, Outcome.RECORDED)
            elif entry["type"].endswith("Summary"):
                self._report.add("fetch", name, Outcome.SUMMARY)
            else:
                expected = Expected(self._recording.array(entry["value"]), tolerance)
                self._checks.append(_Check("fetch", name, tensor, expected))

    def _everything(self) -> list[Any]:
        return [*self._run.wanted, *self._targets]

    def _is_supplied(self, tensor: Tensor) -> bool:
        while tensor not in self._feeds and tensor.op.type == "Identity":
            tensor = tensor.op.inputs[0]
        return tensor in self._feeds

    def _plan_variables(self, tolerance: float) -> None:
        entries, used = self._recorded["variables"], [op.outputs[0] for op in self._run.variables]
        pairs = self._recording.pair(entries, used, names_first=True)
        # TensorFlow may have changed a variable that this run does not even touch here.
        every = [op.outputs[0] for op in self._run.graph.get_operations() if op.built.type == "VariableV2"]
        pairs += self._recording.pair(*unpaired(entries, every, pairs), names_first=True)
        theirs, ours = unpaired(entries, self._writers, pairs)
        for name in [e["name"] for e in theirs if e["before"] != e["after"]] + [t.name for t in ours]:
            self._report.add("variable", name.removesuffix(":0"), Outcome.MISSING)
        for entry, tensor in pairs:
            before = None
            if entry["before"] is not None:
                before = self._before[tensor] = self._fitting(tensor, entry["before"])
                self._report.supplied["variables before each run"] = None
            if tensor in self._writers or entry["before"] not in (None, entry["after"]) or before is None:
                expected = Expected(self._recording.array(entry["after"]), tolerance, before)
                self._checks.append(_Check("variable", entry["name"].removesuffix(":0"), tensor, expected))

    # Looking into a difference

    def _load(self, values: Mapping[Any, np.ndarray]) -> None:
        self._session.load({key: np.array(value) for key, value in values.items()})

    def _stream_states(self) -> dict[str, np.ndarray]:
        return {name: np.array(state) for name, state in self._session.context.store.streams.items()}

    def _stored(self, variable: Tensor) -> np.ndarray:
        return np.array(self._session.snapshot([variable])[0])

    def _differing(self) -> list[_Check]:
        return [check for check in self._checks if check.outcome is Outcome.DIFFERS]

    def _again(self, tensors: Sequence[Tensor], targets: Any, variables: Values, feeds: Values) -> Values:
        store = self._session.context.store
        store.streams.clear()
        store.streams.update(self._streams)
        self._load(variables)
        plan, wanted = self._session.plan([list(tensors), targets], feeds)
        return dict(zip(wanted.tensors, map(np.array, plan.run(feeds))))

    def _investigate(self, tolerance: float) -> None:
        """Repeats the run in other ways, and then leaves the session as the first one did."""
        store = self._session.context.store
        after = {
            t: self._stored(t) for t in [*self._before, *self._writers] if self._session.is_initialized(t)
        }
        streams = self._stream_states()
        try:
            self._excuse_races(after)
            self._excuse_late_reads(after)
            self._excuse_noise()
            if self._differing() and not self._report.differences:
                self._report.differences[self._number] = self._explain(tolerance)
        finally:
            self._load(after)
            store.streams.update(streams)

    def _excuse_races(self, after: Values) -> None:
        """TensorFlow reads a variable before or after an update, unless an edge orders the two."""
        writers = set(self._writers.values())
        ordered = set(recorder.ancestors(writers, self._feeds))
        for check in self._differing():
            needed = set(recorder.ancestors([check.tensor], self._feeds))
            is_free = recorder.is_stored(check.tensor) or check.tensor.op not in ordered
            reads_updated = any(variable.op in needed for variable in self._writers)
            if check.kind == "fetch" and is_free and reads_updated and not needed & writers:
                for variables in (self._before, after):
                    value = self._again([check.tensor], [], variables, self._feeds)[check.tensor]
                    if check.expected.mismatch(value) is None:
                        check.ours, check.outcome = value, Outcome.RACED

    def _excuse_late_reads(self, after: Values) -> None:
        """The same race further up, as where a learning rate reads `global_step` beside its increment."""
        readers = races.racing_readers(self._everything(), self._writers, self._feeds)
        checks = [check for check in self._checks if check.outcome is not Outcome.RACED]
        counters = {variable: value for variable, value in after.items() if not value.ndim}
        given, fewest = self._feeds, len(self._differing())
        differed = [check.outcome is Outcome.DIFFERS for check in checks]
        for late in races.late_readers(readers):
            if not fewest:
                return
            outputs = [tensor for op in late for tensor in op.outputs]
            feeds = given | self._again(outputs, [], self._before | counters, given)
            results = self._results(checks, self._before, feeds)
            differs = [check.expected.mismatch(x) is not None for check, x in zip(checks, results)]
            if sum(differs) < fewest:
                self._feeds, fewest = feeds, sum(differs)
                for check, value, now, earlier in zip(checks, results, differs, differed):
                    check.ours = value
                    check.outcome = Outcome.DIFFERS if now else Outcome.RACED if earlier else Outcome.AGREES

    def _results(self, checks: Sequence[_Check], variables: Values, feeds: Values) -> list[np.ndarray]:
        values = self._again([], self._everything(), variables, feeds)
        return [values[c.tensor] if c.kind == "fetch" else self._stored(c.tensor) for c in checks]

    def _excuse_noise(self) -> None:
        """Measures how far rounding alone moves a result, such as Adam's step for a gradient of zero."""
        generator = np.random.default_rng(0)
        for _ in range(_NOISE_RUNS_AFTER_A_DIFFERENCE if self._report.differences else _NOISE_RUNS):
            checks = [check for check in self._differing() if check.expected.value.dtype.kind in "fc"]
            if not checks:
                return
            variables = {tensor: jiggled(value, generator) for tensor, value in self._before.items()}
            feeds = {tensor: jiggled(value, generator) for tensor, value in self._feeds.items()}
            try:
                results = self._results(checks, variables, feeds)
            except errors.OpError:
                continue  # Such as a matrix that is no longer symmetric.
            for check, value in zip(checks, results):
                if value.shape == check.ours.shape:
                    check.noise = np.maximum(
                        check.noise, np.nan_to_num(distance(value, check.ours), posinf=0)
                    )
                    if check.expected.mismatch(check.ours, check.noise) is None:
                        check.outcome = Outcome.NOISE

    def _explain(self, tolerance: float) -> str:
        first = min(self._differing(), key=lambda check: (check.kind, check.tensor.op._id))
        maker = first.tensor.op if first.kind == "fetch" else self._writers.get(first.tensor, first.tensor.op)
        lines = [
            f"Run {self._number}, at {show_site(self._run.site)}, is the first that differs.",
            f"  The {first.kind} {first.name}: {first.expected.mismatch(first.ours)}.",
        ]
        tensor, mismatch = self._first_wrong_probe(maker, tolerance)
        if tensor is not None:
            lines.append(f"  The first tensor that differs is {tensor.name}: {mismatch}.")
            lines.append(f"  It is built at {show_site(recorder.site_of(tensor.op))}")
        else:
            what = "It is built" if first.kind == "fetch" else "Its gradient or update is built"
            lines.append("  No recorded tensor before it differs.")
            lines.append(f"  {what} at {show_site(recorder.site_of(maker))}")
        return "\n".join(lines)

    def _first_wrong_probe(self, maker: Operation, tolerance: float) -> tuple[Tensor | None, str | None]:
        """The first tensor behind a node that is like none of those which its statement gave there."""
        groups: dict[Any, list[Entry]] = defaultdict(list)
        for entry in self._recorded["probes"]:
            groups[self._recording.site(entry), entry["dtype"]].append(entry)
        behind = set(recorder.ancestors([maker], self._feeds))
        probes = [t for t in self._run.probes() if t.op in behind and t not in self._feeds]
        values = self._again(probes, self._everything(), self._before, self._feeds)
        for tensor in probes:
            value = values[tensor]
            entries = groups[recorder.site_of(tensor.op), recorder.dtype_of(tensor)]
            alike = [entry for entry in entries if tuple(entry["shape"]) == value.shape]
            part = value if value.size <= recorder.SAMPLE_SIZE else recorder.sample(value)
            theirs = [self._recording.array(entry["value"]).reshape(part.shape) for entry in alike]
            found = [Expected(array, tolerance).mismatch(part) for array in theirs]
            if found and all(found):
                return tensor, found[0] if part is value else f"in a sample of it, {found[0]}"
            if len(entries) == 1 and not alike and entries[0]["type"] == tensor.op.type:
                return (
                    tensor,
                    f"its shape is {value.shape} here and {tuple(entries[0]['shape'])} in TensorFlow",
                )
        return None, None


class ShapeMismatch(Exception):
    """A recorded value does not fit its counterpart."""
