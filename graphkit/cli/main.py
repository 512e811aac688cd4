"""Finds the subcommands and calls one.

A subcommand is a module of this package, named as the command is. The first line of its docstring is its
help. It defines `configure(parser)`, which adds its arguments, and `main(args)`, which returns the exit
status. All of them are imported for every command, so each imports what is heavy inside its `main`.
One whose words argparse would misread also defines `respell(parser, words)`.
"""

from __future__ import annotations

import argparse
import importlib
import pkgutil
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from graphkit import cli
from graphkit.cli._output import printing, show


class _Command(argparse.ArgumentParser):
    module: ModuleType

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        respell = getattr(self.module, "respell", None)
        return super().parse_known_args(respell(self, args) if respell else args, namespace)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *given: Any, **more: Any) -> None:
        from graphkit.runtime import installation

        show("\n".join(f"{label + ':':10}{value}" for label, value in installation.describe().items()))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphkit", description="Runs TensorFlow 1 programs on JAX and XLA."
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, help="show the versions, the device and the kernels in use"
    )
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=_Command
    )
    for found in pkgutil.iter_modules(cli.__path__):
        if found.name != "main" and not found.name.startswith("_"):
            module = importlib.import_module(f"{cli.__name__}.{found.name}")
            summary = (module.__doc__ or "").partition("\n")[0]
            command = commands.add_parser(found.name, help=summary, description=summary, allow_abbrev=False)
            command.module = module
            module.configure(command)
            command.set_defaults(main=module.main, parser=command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = build_parser().parse_args(argv)
    finally:
        with printing():  # The help.
            pass
    return args.main(args) or 0
