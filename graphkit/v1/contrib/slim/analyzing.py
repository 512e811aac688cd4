"""`slim.model_analyzer`: how large a model's tensors and variables are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphkit.graph.graph import Graph
from graphkit.v1.api import export

_MODULE = "contrib.slim.model_analyzer"


def _size(tensor: Any) -> int:
    return tensor.shape.num_elements() or 0


def _print_table(title: str, rows: Iterable[str]) -> None:
    print("-" * 9, title, "-" * 9, *rows, sep="\n")


@export(f"{_MODULE}.tensor_description")
def tensor_description(var: Any) -> str:
    return f"({var.dtype.name} {'x'.join(map(str, var.shape))})"


@export(f"{_MODULE}.analyze_ops")
def analyze_ops(graph: Graph, print_info: bool = False) -> int:
    """The number of elements in all outputs of known shape."""
    sizes = {op: sum(map(_size, op.outputs)) for op in graph.get_operations()}
    if print_info:
        outputs = lambda op: ", ".join(tensor_description(output) for output in op.outputs if output.shape)
        rows = (f"{op.name} \t-> {outputs(op)} [{size}]" for op, size in sizes.items())
        _print_table("Operations: name -> (type shapes) [size]", rows)
    return sum(sizes.values())


@export(f"{_MODULE}.analyze_vars")
def analyze_vars(variables: Iterable[Any], print_info: bool = False) -> tuple[int, int]:
    """The number of elements and of bytes."""
    found = [(variable, _size(variable), _size(variable) * variable.dtype.size) for variable in variables]
    elements, space = sum(row[1] for row in found), sum(row[2] for row in found)
    if print_info:
        rows = (
            f"{variable.name} {tensor_description(variable)} [{size}, bytes: {used}]"
            for variable, size, used in found
        )
        _print_table("Variables: name (type shape) [size]", rows)
        print(f"Total size of variables: {elements}\nTotal bytes of variables: {space}")
    return elements, space
