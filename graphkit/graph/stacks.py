"""Each thread's default graph and default session."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class DefaultStack(threading.local):
    def __init__(self) -> None:
        self.stack: list[Any] = []

    def top(self) -> Any:
        return self.stack[-1] if self.stack else None

    @contextlib.contextmanager
    def holding(self, item: Any) -> Iterator[Any]:
        self.stack.append(item)
        try:
            yield item
        finally:
            # An InteractiveSession may leave out of order.
            for i in reversed(range(len(self.stack))):
                if self.stack[i] is item:
                    del self.stack[i]
                    break


graphs = DefaultStack()
sessions = DefaultStack()


def session_for(graph: Any, session: Any) -> Any:
    """The session that `eval` or `run` uses."""
    session = session or sessions.top()
    if session is None:
        raise ValueError(
            "No default session is registered. Use `with sess.as_default():`, or pass `session=sess`."
        )
    if session.graph is not graph:
        raise ValueError("The session belongs to another graph than this tensor or operation does.")
    return session
