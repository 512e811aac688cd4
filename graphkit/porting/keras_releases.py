"""Which standalone Keras runs on TensorFlow 1, and what to say when another one, or none, is installed."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

Version = tuple[int, ...]

USUAL, LAST = (2, 2, 4), (2, 3, 1)
"""The release that most programs of TensorFlow 1 were written for, and the last that runs on it."""


def parsed(text: str) -> Version:
    match = re.match(r"\d+(\.\d+)*", text)
    return tuple(map(int, match[0].split("."))) if match else ()


def written(version: Version) -> str:
    return ".".join(map(str, version))


def is_for_tensorflow_1(version: str) -> bool:
    return () < parsed(version) <= LAST


_ADVICE = (
    f"Programs for TensorFlow 1 need standalone Keras {written(LAST)} or older: "
    f"`pip install keras=={written(USUAL)}` suits most, and `graphkit check` names the release for a project."
)


def _version_of(spec: ModuleSpec) -> str:
    """The version of a package that is not imported yet, or "" for a project's own module of that name."""
    from importlib import metadata

    if not (spec.submodule_search_locations and spec.origin and spec.origin.endswith(".py")):
        return ""
    with open(spec.origin, encoding="utf-8", errors="replace") as file:
        if match := re.search(r"^__version__ *= *['\"](.+?)['\"]", file.read(), re.MULTILINE):
            return match[1]
    home = os.path.dirname(os.path.dirname(spec.origin))
    return next((found.version for found in metadata.distributions(name="keras", path=[home])), "")


def _back_end() -> str:
    """The back end that Keras 3 would choose."""
    home = os.path.expanduser(os.environ.get("KERAS_HOME") or "~/.keras")
    try:
        with open(os.path.join(home, "keras.json"), "rb") as file:
            saved = json.load(file).get("backend")
    except (OSError, ValueError):
        saved = None
    return os.environ.get("KERAS_BACKEND") or saved or "tensorflow"


class _Refusal:
    """A loader that fails. A finder must not, as programs use it to ask what is installed."""

    def __init__(self, version: str) -> None:
        self._version = version

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        raise ImportError(
            f"Keras {self._version} is installed, which needs TensorFlow 2. {_ADVICE}", name="keras"
        )


class Finder:
    """Refuses a Keras that would go on to import TensorFlow 2. Keras 3 on another back end may load."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "keras" or (spec := PathFinder.find_spec(name, path, target)) is None:
            return None
        version = _version_of(spec)
        if parsed(version) <= LAST or (parsed(version) >= (3,) and _back_end() != "tensorflow"):
            return None
        spec.loader = _Refusal(version)  # type: ignore[assignment]
        return spec


def advise(error: BaseException) -> None:
    """Adds what to install to an error that ended a program for want of the old Keras."""
    if not isinstance(error, ImportError) or (error.name or "").partition(".")[0] != "keras":
        return
    version = getattr(sys.modules.get("keras"), "__version__", "")
    if version and not is_for_tensorflow_1(version):
        error.add_note(f"Keras {version} is installed. {_ADVICE}")
    elif version:
        error.add_note(f"Keras {version} is installed. `graphkit check` names the release for a project.")
    elif isinstance(error, ModuleNotFoundError) and error.name == "keras":
        error.add_note(_ADVICE)
