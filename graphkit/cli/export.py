"""Export a checkpoint, frozen graph, SavedModel or Keras model for serving."""

from __future__ import annotations

import argparse
from typing import Any

from graphkit.cli import _sources
from graphkit.cli._arguments import named
from graphkit.cli._failures import reported
from graphkit.cli._output import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source")
    parser.add_argument("out", help="the folder or the .onnx file to write")
    parser.add_argument(
        "--format", choices=["stablehlo", "onnx"], help="default: onnx if OUT ends in .onnx, else stablehlo"
    )
    repeated: list[tuple[str, Any, str, str]] = [
        ("--input", _sources.tensor_argument, "[NAME=]TENSOR", "an input"),
        ("--sample", named(), "NAME=FILE", "an input to check the export with, in a file as for predict"),
    ]
    for flag, kind, metavar, text in repeated:
        parser.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=text)
    parser.add_argument("--batch", type=int, metavar="N", help="fix the batch size")
    _sources.configure(parser)


def main(args: argparse.Namespace) -> int:
    from graphkit.cli._inputs import Wanted, read_inputs
    from graphkit.interop.exporting import export

    with reported(args.parser, _sources.HINTS), _sources.opened(args) as source:
        inputs = _sources.tensors(source, args.input, source.inputs)
        outputs = _sources.tensors(source, args.output, source.outputs)
        if not inputs or not outputs:
            raise ValueError(f"{args.source} does not name its inputs and outputs. {source.choices()}")
        fixed, shapes = _sources.fixed_values(source, args, set(inputs.values())), dict(args.shape)
        inputs = {name: tensor for name, tensor in inputs.items() if tensor not in fixed}
        source.initialize_tables([*inputs.values(), *fixed], outputs.values())
        wanted = {name: Wanted(x.dtype, shapes.get(name, x.spec.shape)) for name, x in inputs.items()}
        samples = read_inputs(args.sample, wanted, lambda: source.session.graph, args.pixel_range)
        kind = args.format or ("onnx" if args.out.lower().endswith(".onnx") else "stablehlo")
        # A method prescribes the names of its inputs and outputs.
        is_signature = (list(inputs), list(outputs)) == (list(source.inputs), list(source.outputs))
        export(
            source.session,
            inputs,
            outputs,
            args.out,
            fixed=fixed,
            batch=args.batch,
            shapes=shapes,
            samples=samples,
            method=source.method if is_signature and kind != "onnx" else None,
            format=kind,
        )
    show(f"Wrote {args.out}")
    return 0
