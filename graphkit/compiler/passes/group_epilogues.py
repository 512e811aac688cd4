"""Gathers each product or convolution and the chain that it can absorb into a Chain node, at any shapes.

The executor looks at the real shapes, and runs the nodes one by one where they do not fit.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from graphkit.compiler.chains import EPILOGUE, Chain, with_chains
from graphkit.compiler.ir import Function, Node
from graphkit.compiler.primitives import CHAIN
from graphkit.compiler.rewrite import outlined, with_control


def group_epilogues(function: Function, takes_epilogue: Callable[[Node], bool]) -> Function:
    nodes = [
        with_control(node, lambda region: group_epilogues(region, takes_epilogue)) for node in function.nodes
    ]
    function = replace(function, nodes=tuple(nodes))
    return (
        with_chains(function, takes_epilogue, EPILOGUE, _joined)
        if any(map(takes_epilogue, nodes))
        else function
    )


def _joined(chain: Chain) -> Node:
    first, *others = chain.nodes
    if not others:
        return first
    node = outlined(CHAIN, chain.nodes, (chain.result, *first.outputs[1:]))
    return replace(node, inputs=(*first.inputs, *chain.operands), attrs={"epilogue": chain.epilogue})
