"""Adds a name to a module or a class, unless the installed version still has it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def add(owner: Any, **values: Any) -> None:
    for name, value in values.items():
        if name not in vars(owner):
            setattr(owner, name, value)


def rename(owner: Any, renamed: Mapping[str, str]) -> None:
    add(owner, **{old: getattr(owner, new) for old, new in renamed.items()})
