"""Run an export on arrays in .npy files, and print its outputs as JSON."""

from __future__ import annotations

import argparse
import json
import zipfile
from collections.abc import Mapping

import numpy as np

from graphkit.cli._arguments import named, npy_file
from graphkit.cli._failures import reported
from graphkit.cli._output import show
from graphkit.formats import files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("export", help="a folder that `graphkit export` wrote")
    parser.add_argument("--input", type=named(npy_file), action="append", default=[], metavar="NAME=FILE.npy")
    parser.add_argument("--save", metavar="FILE.npz", help="write the outputs there instead")


def _save(path: str, outputs: Mapping[str, np.ndarray]) -> None:
    """Write an .npz file. `np.savez` would take an output named "file" or "allow_pickle" for an option."""
    with (
        files.replacing(path if path.endswith(".npz") else f"{path}.npz") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for name, array in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def main(args: argparse.Namespace) -> int:
    from graphkit.interop.serving import load

    with reported(args.parser):
        outputs = load(args.export)(**dict(args.input))
        if args.save:
            _save(args.save, outputs)
        else:
            show(json.dumps({name: array.tolist() for name, array in outputs.items()}, default=str))
    return 0
