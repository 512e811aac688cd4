"""Turns an error about the user's files into one line and an exit status."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterator

from graphkit.graph.errors import OpError, UnsupportedError


@contextlib.contextmanager
def reported(parser: argparse.ArgumentParser) -> Iterator[None]:
    try:
        yield
    except (OpError, UnsupportedError, OSError, ValueError, TypeError) as error:
        message = error.args[0] if isinstance(error, UnsupportedError) else error
        parser.exit(1, f"{parser.prog}: {message}\n")
    except RecursionError:
        parser.exit(1, f"{parser.prog}: The model is nested too deeply to be read.\n")
    except MemoryError as error:
        parser.exit(1, f"{parser.prog}: The model needs more memory than there is. {error}\n")
