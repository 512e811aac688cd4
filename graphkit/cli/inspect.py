"""Show the variables, inputs, outputs and ops of a checkpoint, graph file, SavedModel or Keras file."""

from __future__ import annotations

import argparse

from graphkit.cli._failures import reported
from graphkit.cli._output import show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a prefix, a folder, or a .meta, .pb, .pbtxt or .h5 file"
    )


def main(args: argparse.Namespace) -> int:
    from graphkit.porting.artefacts import describe

    with reported(args.parser):
        show("\n".join(describe(args.path)))
    return 0
