"""What the subcommands share."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.graph import errors


def named(convert: Callable[[str], Any] = str) -> Callable[[str], tuple[str, Any]]:
    """The type of an argument written NAME=VALUE."""

    def parse(text: str) -> tuple[str, Any]:
        name, _, value = text.partition("=")
        if not name or not value:
            raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
        try:
            return name, convert(value)
        except (ValueError, OSError, EOFError) as error:
            raise argparse.ArgumentTypeError(f"cannot read {value!r}: {error}") from None

    return parse


def npy_file(path: str) -> Any:
    import numpy as np

    with open(path, "rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


@contextlib.contextmanager
def reporting(parser: argparse.ArgumentParser) -> Iterator[None]:
    """Turn an error that the user can mend into a message and exit status 1."""
    try:
        yield
    except (errors.OpError, errors.UnsupportedError, ValueError, TypeError, OSError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
