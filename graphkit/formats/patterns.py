"""Regular expressions on bytes, run by RE2 as in TensorFlow."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from graphkit.graph.errors import InvalidArgumentError

if TYPE_CHECKING:
    import re2

_VALID_REWRITE = re.compile(rb"(?:[^\\]|\\[0-9\\])*")
_ESCAPE = re.compile(rb"\\([0-9\\])")


@functools.lru_cache(256)
def compiled(pattern: bytes) -> re2._Regexp:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        message = b"Invalid pattern: %s, error: %s" % (pattern, error.args[0])
        raise InvalidArgumentError.of(message.decode(errors="backslashreplace")) from None


def _character_width(text: bytes, position: int) -> int:
    """The length of the UTF-8 sequence at a position, or 1 if none starts there."""
    for width in range(1, 5):
        try:
            text[position : position + width].decode(errors="surrogatepass")
        except UnicodeDecodeError:
            continue
        return width
    return 1


@functools.lru_cache(256)
def replacer(pattern: bytes, rewrite: bytes, everywhere: bool) -> Callable[[bytes], bytes]:
    """`rewrite` may name groups as \\0 to \\9. One that the pattern lacks is empty.

    The binding's `sub` follows Python's rules, not those of RE2's own `GlobalReplace`: that skips an empty
    match right after another match, and then moves on by a whole character.
    """
    regexp = compiled(pattern)
    valid = _VALID_REWRITE.findall(rewrite)[0]
    if valid != rewrite and not everywhere:
        return lambda text: text  # At any other escape `Replace` gives up, and `GlobalReplace` cuts it short.
    pieces = _ESCAPE.split(valid)
    groups = [(i, int(piece)) for i, piece in enumerate(pieces) if i % 2 and piece != b"\\"]

    def replace(text: bytes) -> bytes:
        parts, filled = [], pieces.copy()
        position, last_end = 0, None
        while position <= len(text) and (match := regexp.search(text, position)):
            start, end = match.span()
            if end == last_end:
                position = end + _character_width(text, end)
                continue
            for i, group in groups:
                filled[i] = group <= regexp.groups and match[group] or b""
            parts += [text[last_end or 0 : start], *filled]
            position = last_end = end
            if not everywhere:
                break
        return b"".join([*parts, text[last_end or 0 :]])

    return replace
