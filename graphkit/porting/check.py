"""Lists what would keep a file, a notebook or a repository from running on graphkit."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from graphkit.porting import coverage, keras_needs, sources
from graphkit.porting.conditions import Conditions
from graphkit.porting.coverage import Status
from graphkit.porting.references import Import, Meaning, Project, Use
from graphkit.porting.sources import Place
from graphkit.v1 import names

_EAGER = re.compile(r"(compat\.v2\.)?enable_v2_behavior\b")
_PYTHON_2_BUILTINS = {"xrange", "raw_input", "execfile"}
_PYTHON_2_MODULES = {"cPickle", "cStringIO", "StringIO", "urllib2", "ConfigParser", "Queue", "__builtin__"}


class Finding(NamedTuple):
    place: Place
    reason: str
    name: str | None = None
    only: str | None = None  # Why an ordinary run does not come to it: "test", "flag" or "import".

    def as_json(self) -> dict[str, Any]:
        entries = {"name": self.name, **self.place._asdict(), "reason": self.reason, "only": self.only}
        return {key: value for key, value in entries.items() if value is not None}


@dataclass
class Report:
    """The findings of a check. Only `unsupported` decides whether it passed."""

    files: int = 0
    unsupported: list[Finding] = field(default_factory=list)
    eager: list[Finding] = field(default_factory=list)
    python2: list[Finding] = field(default_factory=list)
    unreadable: list[Finding] = field(default_factory=list)
    keras: list[Finding] = field(default_factory=list)  # What to install, if the code imports `keras`.

    def sections(self) -> dict[str, list[Finding]]:
        return {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    @property
    def blockers(self) -> list[Finding]:
        """The unsupported names that an ordinary run may come to."""
        return [finding for finding in self.unsupported if finding.only is None]

    def as_json(self) -> dict[str, Any]:
        lists = {key: [finding.as_json() for finding in found] for key, found in self.sections().items()}
        return {
            "files": self.files,
            **{key: found for key, found in lists.items() if found or key != "keras"},
        }


def check(*paths: str) -> Report:
    """Reads the code at `paths`, and runs none of it."""
    report = Report()
    files = _read(paths, report)
    project, conditions = Project(files), Conditions(files, paths)
    uses = [(use, _meanings(project, use, report)) for use in project.uses]
    # What the project assigns to itself, as in `tf.old_name = tf.new_name`, is not asked of graphkit.
    patched = {
        names.canonical(path)
        for use, meanings in uses
        for path in meanings
        if isinstance(path, str) and isinstance(getattr(use.target, "ctx", None), ast.Store)
    }
    for use, meanings in uses:
        paths_here = sorted(_short(path) for path in meanings if isinstance(path, str))
        for finding in _unsupported(use, paths_here, patched, doubtful=None in meanings):
            report.unsupported.append(finding._replace(only=conditions.of(use.place) or finding.only))
        report.eager += [
            Finding(use.place, "TensorFlow 2's behaviour", f"tf.{path}")
            for path in paths_here
            if _EAGER.match(path)
        ]
        if name := _python_2_name(use, project):
            report.python2.append(Finding(use.place, f"uses {name}"))
    report.keras += [Finding(*need) for need in keras_needs.find(project, files, paths)]
    _tidy(report)
    return report


def _read(paths: tuple[str, ...], report: Report) -> list[sources.ParsedFile]:
    found = []
    for file in dict.fromkeys(file for path in paths for file in sources.find(path)):
        try:
            found.append(sources.read(file, paths))
        except (OSError, ValueError) as error:
            report.unreadable.append(Finding(Place(file, 1), getattr(error, "strerror", None) or str(error)))
    for flaw in (flaw for source in found for flaw in source.flaws):
        section = report.python2 if flaw.is_python_2 else report.unreadable
        section.append(Finding(flaw.place, flaw.reason))
    report.files = len(found)
    return found


def _meanings(project: Project, use: Use, report: Report) -> set[Meaning]:
    try:
        return project.meanings(use.target, use.scope)
    except RecursionError:
        report.unreadable.append(Finding(use.place, "a chain of names is too long to follow"))
        return {None}


def _short(path: str) -> str:
    return re.sub(r"^(compat\.v[12]\.)*compat\.v1(\.|$)", "", path)


def _unsupported(use: Use, paths: list[str], patched: set[str], doubtful: bool) -> list[Finding]:
    """Of a use with several meanings, as after `try: import a as x; except: import b as x`, one must work.

    A name that TensorFlow 1.15 lacks too passes behind a guard, or if the variable may be something else.
    """
    verdicts = [coverage.judge(path) for path in paths]
    if any(status is Status.IMPLEMENTED or names.canonical(path) in patched for path, status in verdicts):
        return []
    missing = [verdict for verdict in verdicts if verdict.status is Status.MISSING]
    reported = missing or ([] if use.guarded or doubtful else verdicts)
    # Any name of TensorFlow's can be imported, so it is a later use that stops the program.
    only = "import" if missing and isinstance(use.target, Import) else None
    return [Finding(use.place, status.value, f"tf.{path}", only) for path, status in reported]


def _imported_package(use: Use) -> str | None:
    return use.target.name.partition(".")[0] if isinstance(use.target, Import) else None


def _python_2_name(use: Use, project: Project) -> str | None:
    if use.guarded:
        return None
    if isinstance(use.target, ast.Name) and use.target.id in _PYTHON_2_BUILTINS:
        return None if project.is_bound(use.target.id, use.scope) else use.target.id
    package = _imported_package(use)
    return package if package in _PYTHON_2_MODULES else None


def _tidy(report: Report) -> None:
    """Sorts each section, drops repeats, and keeps the first sign of Python 2 in each file."""
    for found in report.sections().values():
        found[:] = sorted(set(found), key=lambda f: (f.place.file, f.place.cell or 0, f.place.line, f[1:3]))
    first: dict[str, Finding] = {}
    for finding in report.python2:
        first.setdefault(finding.place.file, finding)
    report.python2[:] = first.values()
