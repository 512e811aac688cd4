"""A server's life: it loads its models, listens, follows their files, and drains."""

from __future__ import annotations

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import uvicorn

from graphkit.formats import storage
from graphkit.graph import errors
from graphkit.runtime import gpus, process, settings
from graphkit.server import configs, protos, rpc
from graphkit.server.catalog import Catalog
from graphkit.server.failures import log, status_of
from graphkit.server.model import Model
from graphkit.server.options import Options
from graphkit.server.rest import RestApi

_IDLE_SECONDS = 3600  # Closing a connection soon after its last request races with a client's next one.
_BACKLOG = 2048


def _models(options: Options) -> list[Any]:
    if options.model_config_file:
        return configs.models(configs.read(options.model_config_file, protos.ModelServerConfig))
    return [protos.ModelConfig(name=options.model_name, base_path=storage.absolute(options.model_base_path))]


def require_versions(options: Options) -> None:
    """For a path that is more likely mistyped than about to be filled."""
    if not Model(options.model_name, options.model_base_path, options, configs.Batching()).folders():
        raise errors.NotFoundError.of(
            f"{options.model_base_path} is no export or SavedModel, and has none in a folder named by a "
            "number. `graphkit export` makes one from a checkpoint, a frozen graph or a Keras model."
        )


class Server:
    """Made with its models loaded and its ports open."""

    def __init__(self, options: Options) -> None:
        self.catalog, self._options, self._stopping = Catalog(options), options, threading.Event()
        self.rest_address = self.grpc_address = ""
        application, self._grpc = RestApi(self.catalog), rpc.build(self.catalog)
        self._listed = _models(options)
        self.catalog.configure(self._listed)

        host = f"[{options.host}]" if ":" in options.host else options.host
        if options.port:
            self.grpc_address = f"{host}:{rpc.listen(self._grpc, f'{host}:{max(options.port, 0)}', options)}"
        if options.grpc_socket_path:
            rpc.listen(self._grpc, f"unix:{options.grpc_socket_path}", options)
        self._rest, self._rest_thread = uvicorn.Server(self._rest_config(application)), None
        if options.rest_api_port:
            listener = self._listener()
            self.rest_address = f"{host}:{listener.getsockname()[1]}"
            self._rest_thread = _start("rest", self._rest.run, [listener])
        self._grpc.start()
        _start("versions", self._repeat, self.catalog.poll, options.file_system_poll_wait_seconds)
        if options.model_config_file:
            _start("config", self._repeat, self._reread, options.model_config_file_poll_wait_seconds)

    def _rest_config(self, application: RestApi) -> uvicorn.Config:
        return uvicorn.Config(
            application,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            backlog=_BACKLOG,
        )

    def _listener(self) -> socket.socket:
        host, port = self._options.host, max(self._options.rest_api_port, 0)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
        except OSError as error:
            raise errors.UnavailableError.of(
                f"Cannot listen on {host}:{port} for REST: {error.strerror}"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a small answer waits 40 ms.
        return listener

    def _repeat(self, task: Callable[[], None], seconds: float) -> None:
        said = None
        while seconds > 0 and not self._stopping.wait(seconds):
            try:
                task()
                said = None
            except Exception as error:
                if said != (said := status_of(error)):
                    log.error("The configuration stays as it was. %s", said.message)

    def _reread(self) -> None:
        if (listed := _models(self._options)) != self._listed:
            self.catalog.configure(listed)
            self._listed = listed
            log.info("Following the new %s.", self._options.model_config_file)

    def stop(self) -> bool:
        """Takes no more requests. Tells whether those in progress were all answered in time."""
        seconds, start = self._options.drain_seconds, time.monotonic()
        self._stopping.set()
        self._rest.should_exit = True
        # gRPC would cancel its calls at the end of a grace, which could not be told from their finishing.
        is_drained = self._grpc.stop(grace=seconds + 1).wait(seconds)
        if self._rest_thread:
            self._rest_thread.join(max(start + seconds - time.monotonic(), 0.5))  # It looks every 0.1 s.
            is_drained &= not self._rest_thread.is_alive()
        return is_drained


def _start(name: str, target: Callable[..., None], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=args, name=name, daemon=True)
    thread.start()
    return thread


def serve(options: Options, announce: Callable[[str], None]) -> None:
    """Takes over the process, and ends it after SIGTERM or Ctrl-C."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Until it listens, there is nothing to finish.
    process.tune_process()
    settings.change(engine="native", soft_placement=True)  # A compile that would repay itself still stalls.
    gpus.limit_memory(fraction=options.per_process_gpu_memory_fraction)
    sys.setswitchinterval(1e-3)  # A request takes the interpreter's lock many times while a version loads.

    server, numbers = Server(options), (signal.SIGTERM, signal.SIGINT)
    # The handler only has to exist: whichever thread gets the signal, Python writes its number here.
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    for number in numbers:
        signal.signal(number, lambda number, frame: signal.signal(number, signal.SIG_DFL))
    places = {"REST": server.rest_address, "gRPC": server.grpc_address or options.grpc_socket_path}
    announce("Serving " + " and ".join(f"{api} on {place}" for api, place in places.items() if place))
    woken.recv(1)
    log.info("Stopping, once the requests in progress are answered.")
    if not (is_drained := server.stop()):
        log.error("Some were not answered in %g s (--drain_seconds).", options.drain_seconds)
    os._exit(0 if is_drained else 1)  # Python would wait for a load, or for a run that nobody awaits.
