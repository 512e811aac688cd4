"""Finds and parses the Python code in a file, a notebook or a repository, however old it is."""

from __future__ import annotations

import ast
import io
import keyword
import os
import re
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphkit.formats import limits, own_files, text

_CODE_BYTES, _NOTEBOOK_BYTES = 8 * limits.MIB, 128 * limits.MIB
_NOT_THE_PROJECT = {".git", ".hg", ".ipynb_checkpoints", "__MACOSX", "node_modules", "site-packages"}
_NOT_ASCII = bytes(range(128, 256))
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}

_STRING_OR_COMMENT = re.compile(
    r"""\#[^\n]* | ('''|\"\"\") (?:\\.|.)*? (?:\1|\Z) | (['"]) (?:\\.|[^\n])*? \2""", re.VERBOSE | re.DOTALL
)
_DOTTED = r"[^\W\d]\w*(?:\s*\.\s*[^\W\d]\w*)*"
_IMPORT_OR_NAME = re.compile(
    rf"""(?P<statement>
            \bfrom [ \t\f]+ [\w.]+ [ \t\f]+ import\b [ \t\f]* (?: \([^()]*\) | [\w \t\f,*]+ )
          | \bimport [ \t\f]+ [\w. \t\f,]+
          | ^[ \t]* \w+ [ \t]*=[ \t]* {_DOTTED} [ \t]*$
        ) | (?<![\w.]) {_DOTTED}""",
    re.VERBOSE | re.MULTILINE,
)
_PYTHON_2 = {
    "print statement": r"(?:^|[:;])[ \t]*print[ \t]*(?:>>|\"|(?<=[ \t])[\w\[{'-])",
    "exec statement": r"^[ \t]*exec[ \t]+[\w\"]",
    "except with a comma": r"^[ \t]*except[ \t]+(?:[\w.]+|\([^()]*\))[ \t]*,[ \t]*\w+[ \t]*:",
    "raise with a comma": r"^[ \t]*raise[ \t]+[\w.]+[ \t]*,",
    "tuple parameter": r"\blambda[ \t]*\(|\bdef[ \t]+\w+\((?:[\w\s,]*,)?\s*\(",
    "old literal or operator": r"<>|`|\bur\"|(?<![\w.])(?:\d+[lL]|0+[1-7]\d*)\b(?![.eE])",
}
_CELLS_OF_PYTHON = ("%%time", "%%capture", "%%prun", "%%python", "%%writefile", "%%file")
_MAGIC = re.compile(
    r"^([ \t]*)(?:%time[ \t]+(.*)|(?:[\w, ]+=[ \t]*)?[%!][%!]?[ \t]?[\w./$~].*|\?.*|[\w.]+\?+)$", re.M
)


class Place(NamedTuple):
    """A line of a file, or of a notebook's cell. Both count from 1."""

    file: str
    line: int
    cell: int | None = None

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.line}" if self.cell is None else f"{self.file}:cell {self.cell}:{self.line}"
        )


class Flaw(NamedTuple):
    """Why some code does not parse as Python 3."""

    place: Place
    reason: str
    is_python_2: bool


@dataclass
class ParsedFile:
    """A file's code, as one tree for each notebook cell, or under the key None for a script."""

    file: str
    trees: dict[int | None, ast.Module] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)


def find(path: str) -> Iterator[str]:
    """`path` if it is a file, else the scripts and notebooks below it, outside virtual environments."""
    if not os.path.isdir(path):
        yield path
        return
    for folder, folders, files in os.walk(path):
        if folder != path and _ENVIRONMENT_MARKS.intersection(files + folders):
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - _NOT_THE_PROJECT)
        for name in sorted(files):
            if name.lower().endswith((".py", ".ipynb")) and not name.startswith("._"):
                yield os.path.normpath(os.path.join(folder, name))


def read_bytes(file: str, given: Sequence[str], most: int = _CODE_BYTES) -> bytes:
    """A file that is one of the paths that the user gave, or really lies in one."""
    if file not in given:
        if not any(own_files.is_inside(file, path) for path in given):
            raise ValueError("it is a link that leads out of the folder")
        if os.path.exists(file) and not os.path.isfile(file):
            raise ValueError("it is a device or a pipe")
    limits.require_size(os.path.getsize(file), most)
    with open(file, "rb") as stream:
        return stream.read()


def read(file: str, given: Sequence[str]) -> ParsedFile:
    """Parses a file. Raises OSError or ValueError if it holds no code that can be read."""
    is_notebook = file.lower().endswith(".ipynb")
    content = _decode(read_bytes(file, given, _NOTEBOOK_BYTES if is_notebook else _CODE_BYTES))
    source = ParsedFile(file)
    if not is_notebook:
        _parse_into(source, None, content)
        return source
    cells = _code_cells(content)
    limits.require_size(sum(len(code) for _, code in cells), _CODE_BYTES, "its code")
    for number, code in cells:
        if not code.lstrip().startswith("%%") or code.lstrip().startswith(_CELLS_OF_PYTHON):
            _parse_into(source, number, code)
    return source


def _declared_encoding(data: bytes) -> str:
    """What a script's coding line names, if that is an encoding of text. Python's default is UTF-8."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data.translate(None, _NOT_ASCII)).readline)
        b"#".decode(encoding)  # A codec such as zlib refuses.
    except (SyntaxError, LookupError, UnicodeError):
        return "utf-8"
    return encoding


def _decode(data: bytes) -> str:
    # Python 2 let any byte stand in a comment, and DOS ended files with padding.
    code = text.decode(data, _declared_encoding(data), text.LATIN_1).rstrip("\0\x1a")
    if "\0" in code:
        raise ValueError("it is not a text file")
    return re.sub(r"\r\n?", "\n", code)


def _code_cells(content: str) -> list[tuple[int, str]]:
    try:
        notebook = limits.parse_json(content, _NOTEBOOK_BYTES)
        sheets = notebook["worksheets"] if "worksheets" in notebook else [notebook]  # Formats 3 and 4.
        cells = [cell for sheet in sheets for cell in sheet["cells"]]
        return [
            (number, re.sub(r"\r\n?", "\n", "".join(cell.get("source", cell.get("input", "")))))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except limits.Exceeded:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not a Jupyter notebook ({type(error).__name__}: {error})") from None


def _parse(code: str) -> ast.Module | SyntaxError:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except SyntaxError as error:
            return error
        except (RecursionError, MemoryError, ValueError) as error:
            return SyntaxError(str(error))


def _parse_into(source: ParsedFile, cell: int | None, code: str) -> None:
    tree = _parse(code)
    if isinstance(tree, SyntaxError) and cell is not None:
        code = _MAGIC.sub(lambda match: match[1] + (match[2] or "pass"), code)
        tree = _parse(code)
    if isinstance(tree, SyntaxError):
        bare = _STRING_OR_COMMENT.sub(_blank, code)
        line, reason = _sign_of_python_2(bare, tree) or (tree.lineno or 1, None)
        source.flaws.append(Flaw(Place(source.file, line, cell), reason or tree.msg, reason is not None))
        tree = _outline(bare)
    source.trees[cell] = tree


def _blank(match: re.Match[str]) -> str:
    return ("" if match[0].startswith("#") else '""') + "\n" * match[0].count("\n")


def _sign_of_python_2(bare: str, error: SyntaxError) -> tuple[int, str] | None:
    matches = {reason: re.search(pattern, bare, re.MULTILINE) for reason, pattern in _PYTHON_2.items()}
    signs = [(bare.count("\n", 0, match.start()) + 1, reason) for reason, match in matches.items() if match]
    if isinstance(error, TabError):
        signs.append((error.lineno or 1, "tabs mixed with spaces"))
    return min(signs, default=None)


def _outline(bare: str) -> ast.Module:
    """The imports, aliases and dotted names of code that does not parse, each at its own line."""
    statements: list[ast.stmt] = []
    line, offset = 1, 0
    # A form feed is a space that keeps the count of a continued line.
    flat = bare.replace("\\\n", "\f").replace("\N{NO-BREAK SPACE}", " ")
    for match in _IMPORT_OR_NAME.finditer(flat):
        line += len(re.findall("[\n\f]", flat[offset : match.start()]))
        offset = match.start()
        code = match[0].strip().replace("\f", "\\\n") if match["statement"] else re.sub(r"\s", "", match[0])
        tree = None if keyword.iskeyword(code) else _parse(code)
        if isinstance(tree, ast.Module):
            statements += ast.increment_lineno(tree, line - 1).body
    return ast.Module(statements, [])
