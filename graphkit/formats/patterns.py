"""Regular expressions in RE2's syntax, which is TensorFlow's, run by Python's engine."""

from __future__ import annotations

import functools
import itertools
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable

from graphkit.graph.errors import InvalidArgumentError, UnsupportedError

_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}
_PERL = {"d": "0-9", "s": r"\t\n\f\r ", "w": _POSIX["word"]}
_TOKEN = re.compile(r"\\Q.*?(?:\\E|\Z)|\\[pPx]\{[^}]*\}|\\[pP].|\\.|\[:\^?[a-z]+:\]|\[\^?\]?|.", re.DOTALL)


@functools.cache
def _members(name: str, negated: bool) -> str:
    """The inside of a character set, for a Unicode category or for the inside of another set."""
    is_category = re.fullmatch("[CLMNPSZ][a-z]?", name)
    if not is_category and not negated:
        return name
    test = (
        (lambda c: unicodedata.category(c).startswith(name)) if is_category else re.compile(f"[{name}]").match
    )
    ranges, start = [], 0
    for inside, group in itertools.groupby(map(chr, range(sys.maxunicode + 1)), lambda c: bool(test(c))):
        end = start + sum(1 for _ in group)
        if inside != negated:
            ranges.append(f"\\U{start:08x}-\\U{end - 1:08x}")
        start = end
    return "".join(ranges)


def _class(token: str, in_set: bool) -> str | None:
    """The characters that a token names, if it is a named class."""
    if token[:2] in (r"\p", r"\P"):
        name = token[2:].strip("{}")
        if not re.fullmatch(r"\^?[CLMNPSZ][a-z]?", name):
            raise UnsupportedError(f"Regular expressions know Unicode categories, but not the script {token}")
        return _members(name.lstrip("^"), (token[1] == "P") != name.startswith("^"))
    if in_set and token.strip("[:^]") in _POSIX:
        return _members(_POSIX[token.strip("[:^]")], "^" in token)
    if len(token) == 2 and token[0] == "\\" and token[1].lower() in _PERL:
        return _members(_PERL[token[1].lower()], token[1].isupper()) if in_set or token[1].islower() else None
    return None


def _translated(pattern: str) -> str:
    outside = {r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
    outside |= {f"\\{letter.upper()}": f"[^{members}]" for letter, members in _PERL.items()}
    if not re.search(r"\(\?[a-zA-Z]*m", pattern):
        outside["$"] = r"\Z"
    pieces, in_set = [], False
    for token in _TOKEN.findall(pattern):
        if (members := _class(token, in_set)) is not None:
            token = members if in_set else f"[{members}]"
        elif token.startswith(r"\Q"):
            token = re.escape(token[2:].removesuffix(r"\E"))
        elif token.startswith(r"\x{"):
            token = re.escape(chr(int(token[3:-1], 16)))
        elif in_set:
            token, in_set = token.replace("[", r"\[") if token[0] == "[" else token, token[-1] != "]"
            in_set = in_set or token[0] == "\\" and token == r"\]"
        else:
            token, in_set = outside.get(token, token), token[0] == "[" and not token.endswith(":]")
        pieces.append(token)
    return "".join(pieces)


@functools.lru_cache(256)
def compiled(pattern: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return re.compile(_translated(pattern))
    except re.error as error:
        raise InvalidArgumentError.of(f"Invalid pattern: {pattern}, error: {error.msg}") from None


@functools.lru_cache(256)
def replacer(pattern: str, rewrite: str, everywhere: bool) -> Callable[[str], str]:
    """`rewrite` may name groups as \\0 to \\9. An empty match right after another match does not count."""
    sub, pieces = compiled(pattern).sub, re.split(r"\\([0-9\\])", rewrite)
    groups = [(i, int(piece)) for i, piece in enumerate(pieces) if i % 2 and piece != "\\"]

    def replace(text: str) -> str:
        last_end, filled = -1, pieces.copy()

        def replacement(match: re.Match[str]) -> str:
            nonlocal last_end
            if match.end() == last_end:
                return ""
            last_end = match.end()
            for i, group in groups:
                filled[i] = match[group] or ""
            return "".join(filled)

        return sub(replacement, text, 0 if everywhere else 1)

    return replace
