"""Choices that hold for the sessions made from now on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Settings:
    engine: str = "auto"  # "numpy" compiles only what NumPy cannot run; "xla" compiles all that XLA can.
    devices: int | None = 1  # How many of each process's devices share a batch; None for all.
    soft_placement: bool = False  # A node whose device is absent runs on the default one, with a warning.


current = Settings()


def change(**choices: Any) -> None:
    global current
    current = replace(current, **choices)


@contextlib.contextmanager
def using(**choices: Any) -> Iterator[None]:
    before = current
    change(**choices)
    try:
        yield
    finally:
        change(**vars(before))
