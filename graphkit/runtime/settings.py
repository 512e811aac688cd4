"""Choices that hold for the sessions made from now on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

ENGINES = ("auto", "always", "native", "numpy", "xla", "padded")
"""An engine fixes what `policy` would choose. "always" compiles each heavy segment whole from its first run,
and "native" only what the executor cannot run. The others are for tests: "numpy" runs the reference kernels,
"xla" compiles all that XLA can hold, and "padded" does so once for the first shapes and then for many."""


@dataclass(frozen=True)
class Settings:
    engine: str = "auto"
    devices: int | None = 1  # How many of each process's devices share a batch; None for all.
    soft_placement: bool = False  # A node whose device is absent runs on the default one, with a warning.
    bfloat16: bool = False  # Float32 products and convolutions round their factors to bfloat16.
    lenient_indices: bool | None = None  # Whether an index may be out of range; None for only on a GPU.

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise ValueError(f"The engine must be one of {ENGINES}, not {self.engine!r}")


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
