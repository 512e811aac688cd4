"""Any exception as the status that a client gets."""

from __future__ import annotations

import logging
import re
from typing import NamedTuple

from graphkit.formats import protos
from graphkit.graph import errors

log = logging.getLogger("graphkit.server")

_LINE = re.compile(r" \(at [^()]*:\d+\)|, defined at [^\]]*")  # A server has no line of the user's to name.
_LONGEST = 2000  # Bytes. gRPC sends the message in a header, escaped, and clients take 8 KiB of those.


class Status(NamedTuple):
    code: int = 0
    message: str = ""

    @property
    def name(self) -> str:
        return protos.Code.Name(self.code)


def status_of(error: BaseException) -> Status:
    if isinstance(error, errors.OpError):
        code, message = error.error_code, str(error)
    elif isinstance(error, errors.UnsupportedError):
        code, message = errors.UnimplementedError.code, error.args[0]
    elif isinstance(error, MemoryError):
        code, message = errors.ResourceExhaustedError.code, f"The server is out of memory. {error}"
    else:
        log.error("An error that graphkit did not expect:", exc_info=error)
        code, message = errors.InternalError.code, f"{type(error).__name__}: {error}"
    return Status(code, _LINE.sub("", message).encode(errors="replace")[:_LONGEST].decode(errors="ignore"))
