"""Works out which release of standalone Keras a project was written for."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from graphkit.formats.text import decode
from graphkit.porting.keras_releases import LAST, USUAL, Version, parsed, written
from graphkit.porting.references import Import, Project, Scope
from graphkit.porting.sources import ParsedFile, Place, read_bytes

_EARLY = (2, 1, 6)
_RELEASES = (USUAL, LAST, _EARLY)  # The likeliest first.

# What only some releases have: a dotted name below `keras`, `.attribute`, `call(keyword=` or a 'string'.
_SIGNS: dict[str, tuple[Version, ...]] = {
    r"(layers|layers\.core|engine|engine\.topology)\.Merge\b|layers\.merge\(": (_EARLY,),
    r"engine\.topology\.(Container|load_weights_from_hdf5_group)": (_EARLY,),
    r"applications\.(imagenet_utils\._obtain_input_shape|mobilenet\.(relu6|DepthwiseConv2D))": (_EARLY,),
    r"backend\.(set_)?image_dim_ordering|\.metrics_tensors$": (USUAL, _EARLY),
    r"engine\.(network|saving|base_layer)\b": (USUAL, LAST),
    r"(metrics|losses)\.(?!M[A-Z]+\b|KLD)[A-Z]|applications\.(resnet(_v2)?\b|ResNet(1\d\d|50V2))": (LAST,),
    r"optimizers\.\w+\(learning_rate=|'val_accuracy'": (LAST,),
    r"(ops|src|saving|random|optimizers\.(schedules|legacy|AdamW))\b": (),
}
_PIN = re.compile(r"(?<![\w.-])keras *==? *(\d[\d.]*)", re.IGNORECASE)
_LISTS = ("*requirements*.txt", "setup.py", "setup.cfg", "environment.y*ml", "pyproject.toml", "Dockerfile")


class Need(NamedTuple):
    place: Place
    advice: str


def find(project: Project, files: Sequence[ParsedFile], paths: Sequence[str]) -> list[Need]:
    """What to install and why, or nothing for a project that does not import `keras`."""
    uses = [(place, name) for place, name in _uses(project) if name is not None]
    starts = [place for place, name in uses if not name.startswith(".")]
    if not starts:
        return []
    for place, version in _pins(paths):
        if (2,) <= version <= LAST:
            return [_install(place, version, "the project pins it")]
        if version < (2,):
            return [_install(place, _EARLY, f"it takes most calls of the pinned {written(version)}")]
    signs = [
        (place, name, releases)
        for place, name in [*uses, *_strings(files)]
        for pattern, releases in _SIGNS.items()
        if re.match(pattern, name)
    ]
    for place, name, releases in signs:
        if not releases:
            return [
                Need(place, f"{_shown(name)} is of a Keras for TensorFlow 2, which graphkit does not run")
            ]
    best = max(_RELEASES, key=lambda release: sum(release in releases for _, _, releases in signs))
    if best == USUAL:
        return [_install(starts[0], best, "nothing here asks for another release")]
    place, name = next((place, name) for place, name, those in signs if best in those and USUAL not in those)
    return [_install(place, best, f"{_shown(name)} needs it")]


def _install(place: Place, version: Version, why: str) -> Need:
    return Need(place, f"pip install keras=={written(version)} ({why})")


def _shown(name: str) -> str:
    return name if name[0] in ".'" else f"keras.{name}" + ("" if "(" not in name else "...)")


def _uses(project: Project) -> Iterator[tuple[Place, str | None]]:
    """Each use in the forms of `_SIGNS`. One behind a guard has only to say that Keras is used."""
    for use in project.uses:
        target = use.target.func if isinstance(use.target, ast.Call) else use.target
        try:
            name = _below_keras(target, use.scope)
        except RecursionError:  # `check` lists this line as too long to follow.
            continue
        if name is not None and use.guarded:
            yield use.place, ""
        elif name is not None and isinstance(use.target, ast.Call):
            keywords = [f"{word.arg}=" for word in use.target.keywords]
            yield from ((use.place, f"{name}({keyword}") for keyword in ["", *keywords])
        elif name is None and isinstance(target, ast.Attribute) and not use.guarded:
            owner = target.value
            yield from ((use.place, f".{x.attr}") for x in (target, owner) if isinstance(x, ast.Attribute))
        else:
            yield use.place, name


def _below_keras(target: Import | ast.expr | None, scope: Scope | None) -> str | None:
    match target:
        case Import(name):
            top, _, rest = name.partition(".")
            return rest if top == "keras" else None
        case ast.Attribute(value=owner, attr=attribute):
            path = _below_keras(owner, scope)
            return None if path is None else f"{path}.{attribute}".lstrip(".")
        case ast.Name(id=name):
            while scope is not None and name not in scope.bindings:
                scope = scope.parent
            imports = [value for value in scope.bindings[name] if isinstance(value, Import)] if scope else []
            return _below_keras(imports[0], scope) if imports else None
    return None


def _strings(files: Sequence[ParsedFile]) -> list[tuple[Place, str]]:
    """Keras 2.3 logs a metric under the name it was given. A project that knows both names takes either."""
    found = [
        (Place(source.file, node.lineno, cell), repr(node.value))
        for source in files
        for cell, tree in source.trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value in ("val_acc", "val_accuracy")
    ]
    return [] if any(text == "'val_acc'" for _, text in found) else found


def _pins(paths: Sequence[str]) -> Iterator[tuple[Place, Version]]:
    folders = dict.fromkeys(path if path.is_dir() else path.parent for path in map(Path, paths))
    for file in (file for folder in folders for pattern in _LISTS for file in sorted(folder.glob(pattern))):
        try:
            lines = decode(read_bytes(str(file), [str(file.parent)]), errors="replace").splitlines()
        except (OSError, ValueError):
            continue
        for number, line in enumerate(lines, 1):
            if match := _PIN.search(line.partition("#")[0]):
                yield Place(str(file), number), parsed(match[1])
