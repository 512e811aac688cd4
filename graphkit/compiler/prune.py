"""Finds what the fetches need, cut at the feeds, down to single outputs of branches and loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from graphkit.compiler.blocks import Block, Instruction
from graphkit.compiler.order import order
from graphkit.graph import errors
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Operation, Region, Tensor, variable_behind, variable_written

_NO_INSTRUCTION = frozenset({"VariableV2", "Parameter"})


def prune(fetches: Sequence[Tensor], targets: Iterable[Operation], feeds: Collection[Tensor]) -> Block:
    """The root block, with every block in it ordered."""
    pruner = _Pruner(feeds)
    pruner.mark([*fetches, *targets])
    _refuse_unrunnable(pruner.live_ops)
    return pruner.block(None, fetches)


def _refuse_unrunnable(ops: Iterable[Operation]) -> None:
    """Fail before anything runs, and name every op that graphkit lacks at once."""
    missing: dict[str, Operation] = {}
    for op in sorted(ops, key=lambda op: op._id):
        if op.op_def.missing:
            missing.setdefault(op.type, op)
        elif op.type == "Placeholder" and op.region is None:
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


class _Pruner:
    def __init__(self, feeds: Collection[Tensor]) -> None:
        self.feeds = set(feeds)
        self.aliases: dict[Tensor, Tensor] = {}
        self.live: set[Tensor] = set()
        self.live_ops: set[Operation] = set()
        self.by_region: dict[Region | None, list[Operation]] = defaultdict(list)

    def resolve(self, tensor: Tensor) -> Tensor:
        """The variable or earlier tensor that a tensor only stands for."""
        passed = []
        while tensor not in self.feeds and tensor not in self.aliases:
            op, variable = tensor.op, variable_behind(tensor)
            if variable is not None:
                tensor = variable
                break
            # An Identity of a variable is a read, and one with control inputs waits for them.
            if op.type != "Identity" or op.control_inputs or variable_behind(op.inputs[0]) is not None:
                break
            passed.append(tensor)
            tensor = op.inputs[0]
        tensor = self.aliases.get(tensor, tensor)
        self.aliases.update(dict.fromkeys(passed, tensor))
        return tensor

    def is_a(self, kind: str, tensor: Tensor) -> bool:
        return tensor.op.type == kind and tensor not in self.feeds

    def mark(self, pending: list[Any]) -> None:
        while pending:
            item = pending.pop()
            if isinstance(item, Tensor):
                item = self.resolve(item)
                if item not in self.live and item not in self.feeds:
                    self.live.add(item)
                    pending += _needs_of_output(item)
            elif item not in self.live_ops:
                if item.type.startswith("Placeholder") and item.outputs[0] in self.feeds:
                    continue
                self.live_ops.add(item)
                self.by_region[item.region].append(item)
                pending += _needs_of_node(item)

    def block(self, region: Region | None, results: Sequence[Any]) -> Block:
        ops = [op for op in self.by_region[region] if op.type not in _NO_INSTRUCTION]
        instructions = [self.instruction(op) for op in ops if op.type != "Const" or op.control_inputs]
        exposed = region.exposed.items() if region else ()
        block = Block(
            region,
            order(instructions),
            [None if tensor is None else self.resolve(tensor) for tensor in results],
            {outer: self.resolve(inner) for inner, outer in exposed if outer in self.live},
            {},
            {},
        )
        block.constants = self.constants(block.outputs)
        block.variables = self.variables(block.outputs)
        return block

    def constants(self, tensors: Iterable[Tensor]) -> dict[Tensor, Any]:
        return {tensor: tensor.op.attrs["value"] for tensor in tensors if self.is_a("Const", tensor)}

    def variables(self, tensors: Iterable[Tensor]) -> dict[Any, None]:
        return {tensor: None for tensor in tensors if self.is_a("VariableV2", tensor)}

    def instruction(self, op: Operation) -> Instruction:
        args: list[Any] = [self.resolve(tensor) for tensor in op.inputs[: op.arity]]
        outs: list[Any] = [t if t in self.live and op.type != "Const" else None for t in op.outputs]
        waits, target = list(op.control_inputs), None
        if op.type == "While":
            args = [arg if out is not None else None for arg, out in zip(args, outs)]
        if op.op_def.writes:
            target = variable_written(op.inputs[0])
            if target is None:
                raise errors.InvalidArgumentError.of("Only a variable can be assigned to.", op)
            waits.append(self.resolve(op.inputs[0]).op)
            args[0] = None if op.type == "Assign" else target
        uses = [arg for arg in args if arg is not None]
        made = Instruction(
            op, args, outs, uses, self.variables(uses), {}, waits, self.constants(uses), target
        )
        if target is not None:
            made.writes[target] = None
        if op.op_def.state is not None:
            made.reads[op] = made.writes[op] = None
        for name, region in op.attrs.items():
            if isinstance(region, Region):
                results: list[Any] = list(region.results)
                if region.kind != "function" and name != "cond":
                    results = [None if out is None else result for result, out in zip(results, outs)]
                made.blocks[name] = self.block(region, results)
                _absorb(made, made.blocks[name])
        return made


def _absorb(owner: Instruction, block: Block) -> None:
    """Make an instruction answer for what its block touches outside itself."""
    used = list(block.outputs)
    owner.constants.update(block.constants)
    owner.reads.update(block.variables)
    for inner in block.instructions:
        used += inner.uses
        owner.constants.update(inner.constants)
        owner.reads.update(inner.reads | inner.writes)  # A write that may not happen keeps the old value.
        owner.writes.update(inner.writes)
        owner.waits += [op for op in inner.waits if op.region is not block.region]
    captured = [tensor for tensor in used if tensor.op.region is not block.region]
    owner.uses = list(dict.fromkeys([*owner.uses, *captured]))


def _needs_of_node(op: Operation) -> list[Any]:
    if op.type == "While":
        return [*op.control_inputs, *op.attrs["cond"].results]
    results = [tensor for region in op.regions if region.kind == "function" for tensor in region.results]
    return [*op.control_inputs, *op.inputs[: op.arity], *results]


def _needs_of_output(tensor: Tensor) -> list[Any]:
    op, index = tensor.op, tensor.value_index
    if op.type == "Parameter" and op.region is not None and op.region.kind == "loop":
        return [op.region.owner.outputs[op.region.params.index(tensor)]]
    if op.type not in ("Cond", "While"):
        return [op]
    regions = [op.attrs["body"]] if op.type == "While" else op.regions
    if index >= len(regions[0].results):
        return [
            op,
            *[inner for region in regions for inner, outer in region.exposed.items() if outer is tensor],
        ]
    initial = [op.inputs[index]] if op.type == "While" else []
    return [op, *initial, *[region.results[index] for region in regions]]
