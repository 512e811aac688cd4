"""Show the variables, inputs, outputs and ops of a checkpoint, graph file or SavedModel."""

from __future__ import annotations

import argparse

from graphkit.cli._failures import reported


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a prefix, a folder, or a .meta, .pb or .pbtxt file")


def main(args: argparse.Namespace) -> int:
    from graphkit.porting.artefacts import describe

    with reported(args.parser):
        print("\n".join(describe(args.path)))
    return 0
