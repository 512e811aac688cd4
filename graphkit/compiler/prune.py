"""Finds what the fetches need, cut at the feeds, down to single outputs of branches and loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from graphkit.graph import errors
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Operation, Region, Tensor, variable_behind

Element = Tensor | Operation


class Live:
    """The tensors and nodes of a graph that a run needs. Raises if the run could not finish."""

    def __init__(self, wanted: Iterable[Element], feeds: Collection[Tensor]) -> None:
        self.feeds = {tensor if tensor.stands_for is None else tensor.stands_for for tensor in feeds}
        self.tensors: set[Tensor] = set()
        self.ops: set[Operation] = set()
        self.by_region: dict[Region | None, list[Operation]] = defaultdict(list)
        self._aliases: dict[Tensor, Tensor] = {}
        pending = list(wanted)
        while pending:
            item = pending.pop()
            pending += self._mark_tensor(item) if isinstance(item, Tensor) else self._mark_op(item)
        _refuse_unrunnable(self.ops)

    def resolve(self, tensor: Tensor) -> Tensor:
        """The variable or earlier tensor that a tensor only stands for."""
        passed = []
        while tensor not in self.feeds and tensor not in self._aliases:
            if tensor.stands_for is not None:
                tensor = tensor.stands_for
                continue
            op, variable = tensor.op.built, variable_behind(tensor)
            if variable is not None:
                tensor = variable
                break
            # An Identity of a variable is a read, and one with control inputs waits for them.
            if op.type != "Identity" or op.control_inputs or variable_behind(op.inputs[0]) is not None:
                break
            passed.append(tensor)
            tensor = op.inputs[0]
        tensor = self._aliases.get(tensor, tensor)
        self._aliases.update(dict.fromkeys(passed, tensor))
        return tensor

    def _mark_tensor(self, tensor: Tensor) -> list[Element]:
        tensor = self.resolve(tensor)
        return [] if tensor in self.feeds else self._mark_output(tensor)

    def _mark_output(self, tensor: Tensor) -> list[Element]:
        if tensor in self.tensors:
            return []
        self.tensors.add(tensor)
        op, index = tensor.op, tensor.value_index
        if op.type == "Parameter" and op.region is not None and op.region.kind == "loop":
            return self._mark_output(op.region.owner.outputs[op.region.params.index(tensor)])
        if not op.regions or op.regions[0].kind == "function":
            return [op]
        is_loop = op.regions[0].kind == "loop"
        regions: list[Region] = [op.attrs["body"]] if is_loop else op.regions
        if index >= len(regions[0].results):
            return [op, *[inner for r in regions for inner, outer in r.exposed.items() if outer is tensor]]
        return [op, *([op.inputs[index]] if is_loop else []), *[region.results[index] for region in regions]]

    def _mark_op(self, op: Operation) -> list[Element]:
        built = op.built
        if op in self.ops or (built.type.startswith("Placeholder") and op.outputs[0] in self.feeds):
            return []
        self.ops.add(op)
        self.by_region[op.region].append(op)
        if op.regions and op.regions[0].kind == "loop":
            return [*built.control_inputs, *op.attrs["cond"].results]
        results = [tensor for region in op.regions if region.kind == "function" for tensor in region.results]
        return [*built.control_inputs, *built.inputs[: op.arity], *results]


def _refuse_unrunnable(ops: Iterable[Operation]) -> None:
    """Fail before anything runs, and name every op that graphkit lacks at once."""
    missing: dict[str, Operation] = {}
    for op in sorted(ops, key=lambda op: op._id):
        if op.op_def.missing:
            missing.setdefault(op.type, op)
        elif op.built.type == "Placeholder" and op.region is None:
            tensor = op.outputs[0]
            message = (
                f"You must feed a value for placeholder tensor '{op.name}' with dtype {tensor.dtype.name}"
            )
            raise errors.InvalidArgumentError.of(f"{message} and shape {tensor.shape}", op)
    if missing:
        listed = ", ".join(
            f"{kind} (node {': '.join(filter(None, [op.name, op.attrs.get('reason')]))})"
            for kind, op in sorted(missing.items())
        )
        raise UnsupportedError(f"This run needs ops that graphkit does not implement: {listed}")
