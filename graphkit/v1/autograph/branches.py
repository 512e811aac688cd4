"""What converted code calls for `if`, conditional expressions, `and`, `or`, `not`, `==` and `assert`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.errors import user_line
from graphkit.v1.autograph import effects
from graphkit.v1.autograph.staging import (
    Getter,
    NoReturn,
    Setter,
    Undefined,
    Values,
    is_condition,
    is_staged,
    require_alike,
    truth,
)
from graphkit.v1.tensors import control_flow

Thunk = Callable[[], Any]


def _cond(
    test: Any, body: Callable[[], Values], orelse: Callable[[], Values], names: Sequence[str]
) -> Values:
    seen: list[Values] = []

    def branch(build: Callable[[], Values]) -> tuple[bool, Values]:
        seen.append(build())
        if len(seen) == 2:
            require_alike(names, seen[0], seen[1], ("if the condition holds", "otherwise"))
        return True, seen[-1]  # A cond needs a result, which a statement may not have.

    done, values = control_flow.cond(truth(test), lambda: branch(body), lambda: branch(orelse), strict=True)
    effects.note(done)
    return values


def if_stmt(
    test: Any, body: Thunk, orelse: Thunk, get: Getter, put: Setter, names: Sequence[str], outputs: int
) -> None:
    """`get` and `put` reach the variables that a branch assigns. Later code reads the first `outputs`."""
    if not is_condition(test):
        body() if test else orelse()
        return
    before = get()
    returns: list[Any] = []

    def branch(build: Thunk, label: str) -> Values:
        build()
        values = get()[:outputs]
        put(before)
        if missing := [value.name for value in values if isinstance(value, Undefined)]:
            raise ValueError(
                f"{', '.join(map(repr, missing))} must have a value before this `if` on a tensor, or get one "
                f"in its {label} branch too (at {user_line()})"
            )
        returns.extend(value for name, value in zip(names, values) if name.startswith("retval_"))
        if len({value is None or isinstance(value, NoReturn) for value in returns}) > 1 and any(
            isinstance(value, NoReturn) for value in returns
        ):
            raise ValueError(
                f"One branch of this `if` on a tensor returns a value, so both must (at {user_line()})"
            )
        return tuple(None if isinstance(value, NoReturn) else value for value in values)

    merged = _cond(test, lambda: branch(body, "if"), lambda: branch(orelse, "else"), names)
    put((*merged, *before[outputs:]))


def if_exp(test: Any, body: Thunk, orelse: Thunk, text: str) -> Any:
    if not is_condition(test):
        return body() if test else orelse()
    return _cond(test, lambda: (body(),), lambda: (orelse(),), ["... if ... else ..."])[0]


def and_(left: Thunk, right: Thunk) -> Any:
    if not is_condition(first := left()):
        return first and right()
    return _cond(first, lambda: (right(),), lambda: (first,), ["... and ..."])[0]


def or_(left: Thunk, right: Thunk) -> Any:
    if not is_condition(first := left()):
        return first or right()
    return _cond(first, lambda: (first,), lambda: (right(),), ["... or ..."])[0]


def not_(value: Any) -> Any:
    return raw.LogicalNot(value) if is_condition(value) else not value


def eq(left: Any, right: Any) -> Any:
    return raw.Equal(left, right) if is_staged(left) or is_staged(right) else left == right


def not_eq(left: Any, right: Any) -> Any:
    return raw.NotEqual(left, right) if is_staged(left) or is_staged(right) else left != right


def assert_stmt(test: Any, message: Thunk) -> None:
    if is_staged(test):
        control_flow.Assert(test, [message()])
    else:
        assert test, message()
