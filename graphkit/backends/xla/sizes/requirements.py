"""What a node requires of open sizes, found by following every way through its static rule."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from graphkit.backends.xla.sizes.facts import Claim, Facts
from graphkit.backends.xla.sizes.numbers import Open, Undecided, all_opened, opened
from graphkit.backends.xla.symbols import OpenSizeError
from graphkit.compiler.ir import Constant, Node
from graphkit.compiler.staging import is_small
from graphkit.graph import errors, shapes
from graphkit.graph.registry import Spec, positions
from graphkit.ops import rules
from graphkit.ops.nn.convolution import FAMILIES, Family


class Requirement(NamedTuple):
    """One of the claims must hold."""

    claims: tuple[Claim, ...]
    reason: str

    def message(self, facts: Facts) -> str:
        gap = self.claims[0].left - self.claims[0].right
        choices = facts.choices(gap) if len(self.claims) == 1 else None
        return f"{self.reason}; {choices or 'it needs ' + ' or '.join(map(str, self.claims))}"


def _convolution_rule(family: Family, x: Spec, w: Spec, **attrs: object) -> None:
    """XLA needs to know the number of groups, so an open number of channels means one."""
    channels, depth = x.dims(family.rank)[1 if family.channels_first(attrs) else -1], w.dims(family.rank)[-2]
    if isinstance(channels, Open) or isinstance(depth, Open):
        rules.equal_size(channels, depth, "The channels of the input and of the filter")
    family.output(x, w, attrs)


def _transposed_rule(family: Family, sizes: Spec, w: Spec, g: Spec, **attrs: object) -> None:
    family.check_backprop(family.input_rule(sizes, w, g, **attrs), w, g, attrs)


def _broadcast_rule(*sizes: Spec) -> None:
    rules.broadcast_shapes(*map(rules.requested_shape, sizes))


_WHOLE_RULES: dict[str, Callable[..., None]] = {
    **{family.forward: functools.partial(_convolution_rule, family) for family in FAMILIES},
    **{family.backprop_input: functools.partial(_transposed_rule, family) for family in FAMILIES},
    "BroadcastArgs": _broadcast_rule,
    "BroadcastGradientArgs": _broadcast_rule,
}
"""For the ops that leave some checks of sizes to their kernels, or need more of open ones."""


def _specs(node: Node, facts: Facts) -> Iterator[Spec]:
    seen = positions(node.op.constant_if_known, len(node.inputs))
    for i, value in enumerate(node.inputs):
        is_known = isinstance(value, Constant) and (
            i in node.static_inputs or (i in seen and is_small(value))
        )
        array = all_opened(value.array, facts) if isinstance(value, Constant) and is_known else None
        yield Spec(value.dtype, [opened(size, facts) for size in value.type.shape or ()], array)


def _ways(node: Node, facts: Facts) -> Iterator[tuple[Facts, str | None]]:
    """Each set of answers to the rule's comparisons, with its complaint if it has one."""
    specs = list(_specs(node, facts))
    try:
        if node.op.name in _WHOLE_RULES:
            _WHOLE_RULES[node.op.name](*specs, **node.attrs)
        else:
            node.op.infer(specs, node.attrs)
    except Undecided as open:
        for claim in (open.claim, open.claim.opposite):
            yield from _ways(node, facts.assuming(claim))
    except ValueError as error:
        yield facts, str(error)
    except TypeError as error:  # The dtypes passed when the node was built, so this is about a symbol.
        raise OpenSizeError(node.origin, str(error)) from None
    else:
        yield facts, None


def requirements(node: Node, facts: Facts) -> list[Requirement]:
    """What must hold besides the facts. Raises if the rule accepts no sizes at all."""
    ways, known = list(_ways(node, facts)), len(facts.claims)
    accepted = [way for way, complaint in ways if complaint is None]
    if not accepted:
        given = ", ".join(shapes.show(value.type.shape) for value in node.inputs[bool(node.op.state) :])
        raise errors.InvalidArgumentError.of(f"{ways[0][1]}, with input shapes: {given}", node.origin)
    found: list[Requirement] = []
    for way, complaint in ways:
        excuses = tuple(claim.opposite for claim in way.claims[known:])
        if complaint is None or any(map(facts.decide, excuses)):
            continue
        # What all accepted ways share is certain from here on, and so may simplify later sizes.
        if shared := [claim for claim in excuses if all(other.decide(claim) for other in accepted)]:
            excuses, facts = (shared[0],), facts.assuming(shared[0])
        found.append(Requirement(excuses, complaint))
    return found
