"""Run an export on arrays in .npy files, and print its outputs as JSON."""

from __future__ import annotations

import argparse
import json

import numpy as np

from graphkit.cli._arguments import named, npy_file, reporting


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("export", help="a folder that `graphkit export` wrote")
    parser.add_argument("--input", type=named(npy_file), action="append", default=[], metavar="NAME=FILE.npy")
    parser.add_argument("--save", metavar="FILE.npz", help="write the outputs there instead")


def main(args: argparse.Namespace) -> int:
    from graphkit.interop.serving import load

    with reporting(args.parser):
        outputs = load(args.export)(**dict(args.input))
        if args.save:
            np.savez(args.save, **outputs)
        else:
            print(json.dumps({name: array.tolist() for name, array in outputs.items()}, default=str))
    return 0
