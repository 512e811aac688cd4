"""Lets cloudpickle 1.1 run, which TensorFlow Probability 0.8 asks for by version.

It builds code objects as Python 3.7 did, one of them while it is imported.
"""

from __future__ import annotations

import contextlib
import dis
import marshal
import types
from collections.abc import Iterator
from typing import Any

_CODE = types.CodeType


class _Unused:
    """Stands for the type of code while the module makes a template that `mend` makes needless."""

    def __init__(self, *fields: Any) -> None:
        pass


@contextlib.contextmanager
def importing(source: str | None) -> Iterator[None]:
    if "_cell_set_template_code = _make_cell_set_template_code()\n\n\ndef" not in (source or ""):
        yield
        return
    setattr(types, "CodeType", _Unused)  # noqa: B010
    try:
        yield
    finally:
        setattr(types, "CodeType", _CODE)  # noqa: B010


def _global_uses(code: types.CodeType) -> Iterator[tuple[int, int]]:
    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith("_GLOBAL"):
            yield instruction.opcode, code.co_names.index(instruction.argval)


def mend(module: Any) -> None:
    if isinstance(getattr(module, "_cell_set_template_code", None), _Unused):
        savers = module.CloudPickler.dispatch
        del savers[_Unused]
        savers[_CODE] = lambda pickler, code: pickler.save_reduce(
            marshal.loads, (marshal.dumps(code),), obj=code
        )
        module.cell_set = lambda cell, value: setattr(cell, "cell_contents", value)
        module._walk_global_ops = _global_uses
