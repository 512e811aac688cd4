"""Turns an error about the user's files into one line and an exit status."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sysconfig
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from graphkit.graph.errors import OpError, UnsupportedError, user_line


def _others_lines() -> re.Pattern[str]:
    """Matches where a message cites the command's launcher, or a library, as the user's line."""
    folders = [re.escape(sysconfig.get_path(name) + os.sep) + r"\S+" for name in ("stdlib", "purelib")]
    line = rf"(?:{'|'.join([re.escape(user_line().file), '<unknown>', *folders])}):\d+"
    return re.compile(rf" It was made at {line}\.| \((?:at )?{line}\)|(?:, defined)? at {line}")


@contextlib.contextmanager
def reported(parser: argparse.ArgumentParser, hints: Mapping[str, str] | None = None) -> Iterator[None]:
    """`hints` maps a pattern in a message to what replaces it: advice on flags, for advice on Python."""
    others_lines, usual_format = _others_lines(), warnings.formatwarning

    def worded(message: object) -> str:
        text = others_lines.sub("", str(message))
        for pattern, advice in (hints or {}).items():
            text = re.sub(pattern, advice, text)
        return f"{parser.prog}: {text}\n"

    def format_warning(message: object, *_: Any, **__: Any) -> str:
        return worded(f"warning: {message}")

    warnings.formatwarning = format_warning
    try:
        yield
    except (OpError, UnsupportedError, OSError, ValueError, TypeError) as error:
        parser.exit(1, worded(error))
    except RecursionError:
        parser.exit(1, worded("The model is nested too deeply to be read."))
    except MemoryError as error:
        parser.exit(1, worded(f"The model needs more memory than there is. {error}"))
    finally:
        warnings.formatwarning = usual_format
