"""Export a checkpoint, frozen graph, SavedModel or Keras model for serving."""

from __future__ import annotations

import argparse
import json
from typing import Any

from graphkit.cli._arguments import named, npy_file
from graphkit.cli._failures import reported
from graphkit.cli._output import show


def _value(text: str) -> Any:
    return npy_file(text) if text.endswith(".npy") else json.loads(text.lower())


def _sizes(text: str) -> list[Any]:
    return [int(size) if size.strip().isdigit() else size.strip() for size in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source")
    parser.add_argument("out", help="the folder to write")
    repeated: list[tuple[str, Any, str, str]] = [
        ("--input", str, "NAME=TENSOR", "an input"),
        ("--output", str, "NAME=TENSOR", "an output"),
        (
            "--set",
            _value,
            "TENSOR=VALUE",
            "fix a placeholder to a number, true, false, a JSON list or a .npy file",
        ),
        ("--shape", _sizes, "NAME=SIZES", "an input's shape in numbers and symbols, such as batch,time,80"),
        ("--sample", npy_file, "NAME=FILE.npy", "an input to check the export with"),
    ]
    for flag, convert, metavar, text in repeated:
        parser.add_argument(
            flag, type=named(convert), action="append", default=[], metavar=metavar, help=text
        )
    parser.add_argument("--batch", type=int, metavar="N", help="fix the batch size")


def main(args: argparse.Namespace) -> int:
    from graphkit.interop.sources import export_file

    options = {"fixed": dict(args.set), "shapes": dict(args.shape), "samples": dict(args.sample)}
    with reported(args.parser):
        export_file(args.source, args.out, dict(args.input), dict(args.output), batch=args.batch, **options)
    show(f"Wrote {args.out}")
    return 0
