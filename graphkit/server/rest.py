"""The REST API, as an ASGI application."""

from __future__ import annotations

import asyncio
import math
import re
import time
import zlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import unquote

import prometheus_client as prometheus

from graphkit.graph import errors
from graphkit.server import configs, inference, json_requests, json_responses, metrics, protos
from graphkit.server.catalog import Catalog
from graphkit.server.failures import status_of
from graphkit.server.threads import Threads

Receive = Callable[[], Awaitable[Mapping[str, Any]]]

_ROUTE = re.compile(
    r"(?P<verb>GET|POST) /v1/models/(?P<name>[^/:]+)"
    r"(/versions/(?P<version>\d{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>/metadata|:predict|:classify|:regress)?",
    re.IGNORECASE | re.ASCII,
)
_HTTP_CODES = {
    **dict.fromkeys(("INVALID_ARGUMENT", "FAILED_PRECONDITION", "OUT_OF_RANGE"), 400),
    **dict.fromkeys(("ALREADY_EXISTS", "ABORTED"), 409),
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
_TOO_LARGE = "The request is larger than"  # HTTP has a code of its own for this.
_CORS = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-allow-methods", b"POST, GET"),
    (b"access-control-allow-headers", b"Content-Type"),
]


class RestApi:
    """The event loop only moves bytes. Threads parse them, run the model and write the answer."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._options = catalog, catalog.options
        self._metrics_path = configs.metrics_path(catalog.options)
        self._threads = Threads("rest")

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Callable[[Any], Any]) -> None:
        code, kind = 200, "application/json"
        try:
            if scope["path"] == self._metrics_path:
                body, kind = prometheus.generate_latest(metrics.registry), "text/plain; version=0.0.4"
            else:
                body = b"" if scope["method"] == "OPTIONS" else await self._answer(scope, receive)
        except Exception as error:
            status = status_of(error)
            code = 413 if status.message.startswith(_TOO_LARGE) else _HTTP_CODES.get(status.name, 500)
            body = json_responses.dumps({"error": status.message})
        headers = [(b"content-type", kind.encode()), (b"content-length", b"%d" % len(body))]
        if self._options.rest_api_enable_cors_support:
            headers += _CORS
        await send({"type": "http.response.start", "status": code, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Mapping[str, Any], receive: Receive) -> bytes:
        line = f"{scope['method']} {scope['raw_path'].decode('latin-1')}"
        route = _ROUTE.fullmatch(line)
        action = (route and route["action"] or "").lower()
        if not route or (route["verb"] == "POST") != action.startswith(":"):
            kind = errors.InvalidArgumentError if scope["path"].startswith("/v1/") else errors.NotFoundError
            raise kind.of(
                f"Malformed request: {line}. Use GET /v1/models/NAME or POST /v1/models/NAME:predict."
            )
        spec = protos.ModelSpec(name=unquote(route["name"]))
        if route["version"]:
            spec.version.value = int(route["version"])
        elif route["label"]:
            spec.version_label = unquote(route["label"])
        if not action:
            return json_responses.dumps(json_responses.states(self._catalog.states(spec)))
        if action == "/metadata":
            with self._catalog.version(spec) as version:
                return json_responses.dumps(json_responses.metadata(version))
        with self._catalog.measured(spec.name, action[1:], "REST"):
            return await self._post(spec, action[1:], dict(scope["headers"]), receive)

    async def _post(self, spec: Any, method: str, headers: Mapping[bytes, bytes], receive: Receive) -> bytes:
        self._require_size(int(headers.get(b"content-length", 0)))
        seconds = self._options.rest_api_timeout_in_ms / 1000 or None
        deadline, work = time.monotonic() + (seconds or math.inf), None
        self._catalog.admit()
        try:
            async with asyncio.timeout(seconds):
                body, encoding = await self._read(receive), headers.get(b"content-encoding", b"").lower()
                work = self._threads.submit(self._infer, spec, method, body, encoding, deadline)
                return await asyncio.wrap_future(work)
        except TimeoutError:
            raise errors.DeadlineExceededError.of(
                f"The request took over {self._options.rest_api_timeout_in_ms} ms (--rest_api_timeout_in_ms)."
            ) from None
        finally:
            if work is None:
                self._catalog.leave()
            else:  # A run that is past its time keeps its place until it ends.
                work.add_done_callback(lambda _: self._catalog.leave())

    def _require_size(self, size: int) -> None:
        if size > (most := self._options.max_request_bytes):
            raise errors.ResourceExhaustedError.of(f"{_TOO_LARGE} {most:,} bytes (--max_request_bytes).")

    async def _read(self, receive: Receive) -> bytes:
        pieces, size = [], 0
        while (event := await receive())["type"] == "http.request":
            pieces.append(event.get("body", b""))
            self._require_size(size := size + len(pieces[-1]))
            if not event.get("more_body"):
                return b"".join(pieces)
        raise errors.CancelledError.of("The client has left.")

    def _infer(self, spec: Any, method: str, body: bytes, encoding: bytes, deadline: float) -> bytes:
        if encoding == b"gzip":
            with errors.as_invalid_argument("The request is not gzip", zlib.error):
                body = zlib.decompressobj(wbits=31).decompress(body, self._options.max_request_bytes + 1)
            self._require_size(len(body))
        with self._catalog.version(spec) as version:
            document = json_requests.parse(body)
            if method == "predict":
                signature, by_rows = version.signature(document["signature_name"]), "instances" in document
                feeds = json_requests.feeds(document, signature.inputs)
                del (
                    document
                )  # Its Python numbers take eight times the room of the arrays, which may now wait.
                outputs = inference.predict_arrays(version, signature, feeds, (), deadline)
                return json_responses.dumps(json_responses.predictions(outputs, by_rows))
            request = json_requests.examples_request(document)
            if method == "classify":
                answer = json_responses.classifications(inference.classify(version, request, deadline))
            else:
                answer = json_responses.regressions(inference.regress(version, request, deadline))
            return json_responses.dumps(answer)
