"""The XLA options that each program is compiled with."""

from __future__ import annotations

from typing import Any


def for_platform(platform: str) -> dict[str, Any]:
    return {}
