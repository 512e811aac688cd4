"""Graphs from someone's file, whose nodes may read the model's own files and do nothing else outside."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from graphkit.backends.host.kernel import Datum, HostKernel
from graphkit.compiler.ir import Attrs, Node
from graphkit.formats import own_files
from graphkit.graph.backend import Backend
from graphkit.graph.errors import PermissionDeniedError
from graphkit.graph.graph import Graph
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.reach import Deed, Reach

_CONFINEMENT: PerGraph[Confinement | None] = PerGraph(lambda: None)


@dataclass(frozen=True)
class Confinement:
    """`model` names the file in a refusal. Nodes may read the checkpoint `prefix`, and in `assets`."""

    model: str
    prefix: str | None = None
    assets: str | None = None

    def require(self, who: str, reach: Reach, paths: Sequence[str]) -> None:
        if reach.deed is Deed.READ:
            paths = [path for path in paths if not self._may_read(path)]
        if not any(paths) and reach.is_optional or not paths and reach.deed is Deed.READ:
            return
        raise PermissionDeniedError.of(
            f"{who} of {self.model} would {reach.describe(paths)}. A model that graphkit opens may read its "
            "own variables and assets, and nothing else. If you trust it, load it in a script."
        )

    def _may_read(self, path: str) -> bool:
        if path == self.prefix:
            return True
        if self.assets is None or not own_files.is_inside(path, self.assets):
            return False
        # The path may be a pattern or a prefix, and so stand for any file there.
        own_files.require_plain([self.assets], self.assets)
        return not os.path.islink(self.assets) and not os.path.isdir(path)


def confine(graph: Graph, confinement: Confinement) -> None:
    """For every session of the graph, in each step that has not run yet."""
    _CONFINEMENT.set(graph, confinement)


def confinement_of(graph: Graph) -> Confinement | None:
    return _CONFINEMENT.of(graph)


class ConfinedKernel(HostKernel):
    """Looks at the paths that a node really gets, however they were computed, before it runs."""

    def __init__(self, node: Node, xp: Backend, reach: Reach, confinement: Confinement) -> None:
        super().__init__(node, xp, is_native=False)
        self._reach, self._confinement = reach, confinement

    def __call__(self, args: list[Datum], attrs: Attrs) -> list[Datum]:
        who = f"The node '{self._node.origin.name}' ({self._node.op.name})"
        self._confinement.require(who, self._reach, self._reach.paths(args))
        return super().__call__(args, attrs)
