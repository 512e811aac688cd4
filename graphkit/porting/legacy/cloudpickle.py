"""Lets cloudpickle 1.1 run, which TensorFlow Probability 0.8 asks for by version.

It builds code objects as Python 3.7 did, one of them while it is imported.
"""

from __future__ import annotations

import dis
import marshal
import types
from collections.abc import Iterator
from typing import Any

_TEMPLATE = b"_cell_set_template_code = _make_cell_set_template_code()\n\n\ndef"


def edited(name: str, source: bytes) -> bytes | None:
    """Its source without the template that `mend` makes needless. None for any other module or version."""
    if name == "cloudpickle.cloudpickle" and _TEMPLATE in source:
        return source.replace(_TEMPLATE, b"_cell_set_template_code = None\n\n\ndef")
    return None


def _global_uses(code: types.CodeType) -> Iterator[tuple[int, int]]:
    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith("_GLOBAL"):
            yield instruction.opcode, code.co_names.index(instruction.argval)


def mend(module: Any) -> None:
    if getattr(module, "_cell_set_template_code", True) is None:
        module.CloudPickler.dispatch[types.CodeType] = lambda pickler, code: pickler.save_reduce(
            marshal.loads, (marshal.dumps(code),), obj=code
        )
        module.cell_set = lambda cell, value: setattr(cell, "cell_contents", value)
        module._walk_global_ops = _global_uses
