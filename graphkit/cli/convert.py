"""Convert a checkpoint between TensorFlow's format and graphkit's, bit for bit."""

from __future__ import annotations

import argparse

from graphkit.cli._failures import reported
from graphkit.cli._output import show
from graphkit.formats import checkpoint_format


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a checkpoint's prefix, its folder, or a SavedModel")
    parser.add_argument("target", metavar="TARGET", help="the prefix to write")
    parser.add_argument("--to", choices=checkpoint_format.FORMATS, required=True, help="the format to write")


def main(args: argparse.Namespace) -> int:
    from graphkit.porting.artefacts import convert

    with reported(args.parser):
        show(f"Wrote {convert(args.source, args.target, args.to)} variables to {args.target}")
    return 0
