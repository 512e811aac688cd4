"""Hands nodes to the native kernels, each with the chain of nodes that it can absorb."""

from __future__ import annotations

from dataclasses import replace

from graphkit.compiler.chains import EPILOGUE, Chain, reshaped, with_chains
from graphkit.compiler.ir import Function, Node
from graphkit.compiler.native import NATIVE, Library
from graphkit.compiler.patterns import shape_of
from graphkit.compiler.rewrite import sole_users, with_regions


def fuse(function: Function, library: Library, is_region: bool = False) -> Function:
    nodes = tuple(with_regions(node, lambda region: fuse(region, library, True)) for node in function.nodes)
    function, routines = replace(function, nodes=nodes), {node: library(node) for node in nodes}
    # The function's own values, and what a loop carries, where only one node needs them.
    spent = sole_users(function).keys() & {*function.makers, *(function.params if is_region else ())}

    def native(chain: Chain) -> Node:
        (node, *_), epilogue, operands = chain
        epilogue = epilogue._replace(in_place=epilogue.addend and operands[epilogue.bias] in spent)
        shape = shape_of(chain.result)
        attrs = {"routine": routines[node], "shape": shape, "epilogue": epilogue, "packed": False}
        inputs, outputs = (*node.inputs, *operands), (chain.result, *node.outputs[1:])
        return replace(node, op=NATIVE, inputs=inputs, outputs=outputs, attrs=attrs)

    starts = {node for node, routine in routines.items() if routine and routine.takes_epilogue}
    function = with_chains(function, starts.__contains__, (reshaped, *EPILOGUE), native)
    return replace(
        function, nodes=tuple(native(Chain((n,))) if routines.get(n) else n for n in function.nodes)
    )
