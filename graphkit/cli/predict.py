"""Run an export or any other stored model on files, and print its outputs as JSON."""

from __future__ import annotations

import argparse
import base64
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphkit.cli import _sources
from graphkit.cli._arguments import named
from graphkit.cli._failures import reported
from graphkit.cli._output import show
from graphkit.formats import files
from graphkit.graph import dtypes, errors
from graphkit.graph.graph import Graph

Outputs = Mapping[str, np.ndarray]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="an export, checkpoint, frozen graph, SavedModel or Keras model")
    parser.add_argument(
        "--input",
        type=named(),
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="an input or a tensor, from .npy, an image, text, JSON or records; repeat it for a batch",
    )
    parser.add_argument("--save", metavar="FILE.npz", help="write the outputs there instead")
    _sources.configure(parser)


def _lacking(inputs: Mapping[str, object]) -> ValueError:
    flags = ", ".join(f"--input {name}=FILE for {kind}" for name, kind in inputs.items())
    return ValueError(f"The model needs more inputs: {flags}.")


def _from_export(args: argparse.Namespace) -> Outputs:
    from graphkit.cli._inputs import Wanted, read_inputs
    from graphkit.formats import exports
    from graphkit.interop.serving import load
    from graphkit.v1.saving.graphs import import_graph_def

    def graph() -> Graph:
        with Graph().as_default() as imported:
            import_graph_def(exports.Export(args.source).graph_def(), name="")
        return imported

    for option in ("set", "shape", "signature", "tags", "custom_objects"):
        if getattr(args, option):
            flag = "--" + option.replace("_", "-")
            raise ValueError(
                f"{args.source} is an export, so {flag} is settled. Give it to `graphkit export`."
            )
    model = load(args.source)
    chosen = dict(args.output) or {name: name for name in model.outputs}
    if strangers := sorted(set(chosen.values()) - set(model.outputs)):
        raise ValueError(
            f"The export has no output {strangers[0]!r}. --output may be {sorted(model.outputs)}."
        )
    wanted = {name: Wanted(dtypes.as_dtype(x["dtype"]), x["shape"]) for name, x in model.inputs.items()}
    inputs = read_inputs(args.input, wanted, graph, args.pixel_range)
    if missing := {name: wanted[name] for name in wanted if name not in inputs}:
        raise _lacking(missing)
    found = model(**inputs)
    return {name: found[output] for name, output in chosen.items()}


def _from_graph(args: argparse.Namespace) -> Outputs:
    from graphkit.cli._inputs import Wanted, read_inputs

    with _sources.opened(args) as source:
        outputs = _sources.tensors(source, args.output, source.outputs)
        if not outputs:
            raise ValueError(f"{args.source} does not name its outputs. {source.choices()}")
        inputs = {name: source.tensor(name, source.inputs) for name, _ in args.input}
        fixed, shapes = _sources.fixed_values(source, args, set(inputs.values())), dict(args.shape)
        if strangers := sorted(shapes.keys() - inputs.keys()):
            raise ValueError(f"--shape names {strangers[0]!r}, and no --input does.")
        if len({*inputs.values(), *fixed}) < len(inputs) + len(fixed):
            raise ValueError("--input and --set give one tensor two values.")
        wanted = {name: Wanted(x.dtype, shapes.get(name, x.spec.shape)) for name, x in inputs.items()}
        arrays = read_inputs(args.input, wanted, lambda: source.session.graph, args.pixel_range)
        feed = fixed | {inputs[name]: array for name, array in arrays.items()}
        try:
            source.initialize_tables(feed, outputs.values())
        except errors.InvalidArgumentError as error:
            unfed = {n: x for n in source.inputs if (x := source.tensor(n, source.inputs)) not in feed}
            if any(x.op is error.op for x in unfed.values()):  # Users know it by the signature's name.
                raise _lacking({name: Wanted(x.dtype, x.spec.shape) for name, x in unfed.items()}) from None
            raise
        found = source.session.run(outputs, feed)
        return {
            name: np.asarray(found[name], object if x.dtype.kind == "S" else None)
            for name, x in outputs.items()
        }


def _plain(value: Any) -> Any:
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(value).decode()}


def _without_objects(name: str, array: np.ndarray) -> np.ndarray:
    """NumPy would pickle them."""
    if array.dtype != object:
        return array
    if any(item.endswith(b"\0") for item in array.flat):
        raise ValueError(
            f"The output '{name}' ends in NUL bytes, which an .npz file drops. Leave out --save."
        )
    return array.astype(bytes)


def _save(path: str, outputs: Outputs) -> None:
    """Write an .npz file. `np.savez` would take an output named "file" or "allow_pickle" for an option."""
    with (
        files.replacing(path if path.endswith(".npz") else f"{path}.npz") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for name, array in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _without_objects(name, array))


def main(args: argparse.Namespace) -> int:
    from graphkit.interop.sources import is_export

    with reported(args.parser, _sources.HINTS):
        outputs = _from_export(args) if is_export(args.source) else _from_graph(args)
        if args.save:
            _save(args.save, outputs)
        else:
            show(json.dumps({name: array.tolist() for name, array in outputs.items()}, default=_plain))
    return 0
