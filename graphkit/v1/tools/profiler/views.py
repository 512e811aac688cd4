"""The ops arranged as a tree of rows: by name scope, by inputs, by type or by source line."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from graphkit.v1.tools.profiler.options import COUNTS, Options
from graphkit.v1.tools.profiler.records import Record, Records

ROOT = "_TFProfRoot"


@dataclass(eq=False)
class Row:
    name: str
    records: list[Record] = field(default_factory=list)
    is_accounted: bool = False
    children: list[Row] = field(default_factory=list)
    own: Counter[str] = field(default_factory=Counter)
    total: Counter[str] = field(default_factory=Counter)

    def add_up(self) -> None:
        self.total = self.own.copy()
        for child in self.children:
            self.total.update(child.total)


def row_of(name: str, records: list[Record], options: Options) -> Row:
    types = [kind for record in records for kind in record.types] or ["_TFScopeParent"]
    row = Row(name, records, options.matches("account_type", *types))
    row.own["definition_count"] = max(len(records), 1)
    for record in records:
        row.own.update(record.counts(options.step))
    row.add_up()
    return row


def descend(root: Row, enters: Callable[[Row], bool] = lambda row: True) -> Iterator[tuple[Row, int]]:
    """Each row with its depth, parents first. A graph is too deep for recursion."""
    pending = [(root, 0)]
    while pending:
        row, depth = pending.pop()
        yield row, depth
        pending += [(child, depth + 1) for child in reversed(row.children)] if enters(row) else []


def _splice(root: Row, stays: Callable[[Row], bool], adds_up: bool) -> None:
    """Rows that do not stay leave their children in their place."""
    for row, _ in reversed(list(descend(root))):
        row.children = [
            kept for child in row.children for kept in ([child] if stays(child) else child.children)
        ]
        if adds_up:
            row.add_up()


def _in_order(rows: list[Row], options: Options) -> list[Row]:
    count = COUNTS.get(options.order_by, "definition_count" if options.order_by == "occurrence" else "")
    return sorted(rows, key=lambda row: (-row.total[count], row.name))


def _is_shown(row: Row, options: Options, occurrences: int) -> bool:
    counts = {
        name: (row.own if name in ("params", "float_ops") else row.total)[key] for name, key in COUNTS.items()
    }
    return (
        all(count >= options.least(name) for name, count in (counts | {"occurrence": occurrences}).items())
        and options.matches("show_name", row.name)
        and not options.matches("hide_name", row.name)
    )


def _displayed(root: Row, options: Options) -> Row:
    starts = lambda row: row is not root and options.matches("start_name", row.name)
    root.children = [row for row, _ in descend(root, lambda row: not starts(row)) if starts(row)]
    shown = {
        row
        for row, depth in descend(root, lambda row: not options.matches("trim_name", row.name))
        if depth < options.max_depth and _is_shown(row, options, row.own["run_count"])
    }
    root.own["definition_count"] = 1
    _splice(root, shown.__contains__, options.displayed_only)
    for row, _ in descend(root):
        row.children = _in_order(row.children, options)
    return root


def by_scope(records: Records, options: Options) -> Row:
    rows = {name: row_of(name, [record], options) for name, record in records.by_name.items()}
    root, names = Row(ROOT), list(rows)
    for name in names:  # It grows by the scopes that are not ops.
        scope = name.rpartition("/")[0]
        if scope and scope not in rows:
            rows[scope] = row_of(scope, [], options)
            names.append(scope)
        rows.get(scope, root).children.append(rows[name])
    _splice(root, lambda row: row.is_accounted or bool(row.children), adds_up=True)
    return _displayed(root, options)


def by_inputs(records: Records, options: Options) -> Row:
    """An op that several read lies under the first of them."""
    unseen, root = dict(records.by_name), Row(ROOT)
    read = {name for record in unseen.values() for name in record.inputs}
    pending = [(root, name) for name in sorted(unseen.keys() - read, reverse=True)]
    while pending:
        parent, name = pending.pop()
        if record := unseen.pop(name, None):
            parent.children.append(row := row_of(name, [record], options))
            pending += [(row, source) for source in reversed(record.inputs)]
    _splice(root, lambda row: row.is_accounted, adds_up=True)
    return _displayed(root, options)


def _groups(records: Records, options: Options, key: Callable[[Record], str]) -> list[Row]:
    groups: dict[str, list[Record]] = {}
    for _, record in sorted(records.by_name.items()):
        if options.matches("account_type", *record.types):
            groups.setdefault(key(record), []).append(record)
    return [row_of(name, group, options) for name, group in groups.items()]


def _chained(rows: list[Row], adds_up: bool) -> None:
    for row, following in reversed(list(zip(rows, [*rows[1:], None]))):
        row.children = [following] if following else []
        if adds_up:
            row.add_up()


def by_type(records: Records, options: Options) -> Row:
    """Each type is the one child of the type before it, and so its total is that of all from there on."""
    root, rows = Row(ROOT), _in_order(_groups(records, options, lambda record: record.op.type), options)
    _chained([root, *rows], adds_up=True)
    start = next((i for i, row in enumerate(rows) if options.matches("start_name", row.name)), len(rows))
    rows = rows[start : start + options.max_depth + 1]
    end = next((i for i, row in enumerate(rows) if options.matches("trim_name", row.name)), len(rows))
    _chained(
        [root, *(row for row in rows[:end] if _is_shown(row, options, len(row.records)))],
        options.displayed_only,
    )
    return root


def by_line(records: Records, options: Options) -> Row:
    """An op knows the one line of the program that made it, and not the calls that led there."""
    line = lambda record: f"{os.path.basename(record.op.source[0])}:{record.op.source[1]}"
    root = Row(ROOT, children=_groups(records, options, line))
    root.add_up()
    return _displayed(root, options)


VIEWS = {"scope": by_scope, "graph": by_inputs, "op": by_type, "code": by_line}
