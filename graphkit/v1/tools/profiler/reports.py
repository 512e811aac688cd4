"""A tree of rows as a message, as a table and as a Chrome trace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphkit.formats import profile_protos, protos
from graphkit.graph.tensor import Tensor
from graphkit.v1.platform.timeline import Timeline
from graphkit.v1.tools.profiler.options import COUNTS, Options
from graphkit.v1.tools.profiler.records import Records
from graphkit.v1.tools.profiler.views import Row, descend, row_of

# How the name of a count ends -> its units, each a thousand times the last, and the word after it.
_UNITS = {
    "params": (("", "k", "m", "b"), " params"),
    "float_ops": (("", "k", "m", "b"), " flops"),
    "bytes": (("B", "KB", "MB"), ""),
    "micros": (("us", "ms", "sec"), ""),
}
_TITLES = {
    **{name: count.replace("_", " ") for name, count in COUNTS.items()},
    "params": "# parameters",
    "float_ops": "# float_ops",
    "micros": "total execution time",
    "accelerator_micros": "accelerator execution time",
    "cpu_micros": "cpu execution time",
    "device": "assigned devices",
    "op_types": "op types",
    "occurrence": "op count (run|defined)",
    "input_shapes": "input shapes",
}


def _input_shapes(row: Row, records: Records) -> dict[int, list[int]]:
    """With -1 for a size that is not known. A scalar's is [1], and one of unknown rank is empty."""

    def sizes(tensor: Tensor) -> list[int]:
        shape = records.shapes.get(tensor, tensor.shape.plain)
        return [] if shape is None else [-1 if size is None else size for size in shape] or [1]

    return {i: sizes(tensor) for record in row.records[:1] for i, tensor in enumerate(record.op.inputs)}


def _fill(message: Any, row: Row, records: Records, options: Options) -> None:
    message.name = row.name
    counts = {**row.own, **{f"total_{name}": count for name, count in row.total.items()}}
    for name in counts.keys() & message.DESCRIPTOR.fields_by_name.keys():
        setattr(message, name, counts[name])
    if isinstance(message, profile_protos.MultiGraphNodeProto):
        for record in row.records:
            _fill(message.graph_nodes.add(), row_of(record.op.name, [record], options), records, options)
        return
    message.devices.extend(record.device for record in row.records if record.device)
    for position, sizes in _input_shapes(row, records).items():
        message.input_shapes[position].unknown_rank = not sizes
        message.input_shapes[position].MergeFrom(
            protos.TensorShapeProto(dim=[{"size": size} for size in sizes])
        )


def as_message(root: Row, is_grouped: bool, records: Records, options: Options) -> Any:
    messages = {root: profile_protos.MultiGraphNodeProto() if is_grouped else profile_protos.GraphNodeProto()}
    for row, _ in descend(root):
        _fill(messages[row], row, records, options)
        messages |= {child: messages[row].children.add() for child in row.children}
    return messages[root]


def _amount(count: int, units: tuple[str, ...]) -> str:
    power = min((len(str(max(count, 0))) - 1) // 3, len(units) - 1)
    return f"{count / 1000**power:.2f}{units[power]}" if power else f"{count}{units[0]}"


def _selected(options: Options) -> list[str]:
    is_implied = lambda name: name.endswith("micros") and "micros" in options.select
    return [name for name in COUNTS if name in options.select or is_implied(name)]


def _cells(row: Row, whole: Row | None, records: Records, options: Options) -> Iterator[str]:
    """With `whole`, counts show as shares of its total."""
    if "params" in options.select and whole is None and len(row.records) == 1 and row.records[0].shape:
        yield "x".join(map(str, row.records[0].shape))
    for name in _selected(options):
        units, word = next(found for end, found in _UNITS.items() if name.endswith(end))
        own, total = row.own[COUNTS[name]], row.total[COUNTS[name]]
        if whole is None:
            yield f"{_amount(own, units) if row.is_accounted else '--'}/{_amount(total, units)}{word}"
        else:
            percent = 100 / (whole.total[COUNTS[name]] or 1)
            yield f"{_amount(own, units)}{word} ({total * percent:.2f}%, {own * percent:.2f}%)".rjust(30)
    others: dict[str, list[Any]] = {
        "device": sorted({record.device for record in row.records} - {""}),
        "op_types": sorted({kind for record in row.records for kind in record.types}),
        "occurrence": [
            (row.total if whole is None else row.own)[key] for key in ("run_count", "definition_count")
        ],
        "input_shapes": [
            f"{i}:{'x'.join(map(str, sizes)) or 'unknown'}"
            for i, sizes in _input_shapes(row, records).items()
        ],
    }
    yield from (
        "|".join(map(str, items)) for name, items in others.items() if name in options.select and items
    )


def as_text(root: Row, is_chain: bool, records: Records, options: Options) -> str:
    columns = [*_selected(options), *(name for name in _TITLES if name in options.select - COUNTS.keys())]
    lines = ["Profile:", " | ".join(["node name", *map(_TITLES.__getitem__, columns)])]
    for row, depth in descend(root):
        cells = ", ".join(_cells(row, root if is_chain else None, records, options))
        if not is_chain:
            lines.append(f"{'  ' * depth}{row.name} ({cells})")
        elif depth:
            lines.append(f"{row.name:25}{cells}")
    return "\n".join(lines) + "\n"


def as_trace(root: Row, step: int) -> str:
    stats = protos.StepStats()
    devices: dict[str, list[Any]] = {}
    for row, _ in descend(root):
        for record in row.records:
            for entry in record.entries.get(step, ()):
                devices.setdefault(record.device, []).append(entry)
    for device, entries in devices.items():
        stats.dev_stats.add(
            device=device, node_stats=sorted(entries, key=lambda entry: entry.all_start_micros)
        )
    return Timeline(stats).generate_chrome_trace_format()
