"""What the subcommands share."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

from graphkit.graph.errors import UnsupportedError


def named(convert: Callable[[str], Any] = str) -> Callable[[str], tuple[str, Any]]:
    """The type of an argument written NAME=VALUE."""

    def parse(text: str) -> tuple[str, Any]:
        name, _, value = text.partition("=")
        if not name or not value:
            raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
        try:
            return name, convert(value)
        except (ValueError, OSError, EOFError, RecursionError) as error:
            raise argparse.ArgumentTypeError(f"cannot read {value!r}: {error}") from None
        except UnsupportedError as error:
            raise argparse.ArgumentTypeError(error.args[0]) from None

    return parse


def npy_file(path: str) -> Any:
    from graphkit.formats import storage
    from graphkit.formats.arrays import read_npy

    with storage.open(path) as file:
        return read_npy(file, storage.status(path).length)
