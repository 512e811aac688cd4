"""The gRPC services."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from graphkit.graph import errors
from graphkit.server import configs, inference, protos
from graphkit.server.catalog import Catalog
from graphkit.server.failures import log, status_of
from graphkit.server.options import Options
from graphkit.server.threads import Threads
from graphkit.server.version import Version

Answer = Callable[[Catalog, Any, float], Any]

_SPARE_THREADS = 32  # For refusals and status, while the queue is full.
_SERVING = 1


def _inference(api: str, infer: Callable[[Version, Any, float], Any]) -> Answer:
    def answer(catalog: Catalog, request: Any, deadline: float) -> Any:
        named = request if infer is not inference.multi_inference else next(iter(request.tasks), None)
        if named is None or not named.HasField("model_spec"):
            raise errors.InvalidArgumentError.of("Missing ModelSpec")
        with catalog.measured(named.model_spec.name, api, "GRPC"):
            catalog.admit()
            try:
                with catalog.version(named.model_spec) as version:
                    return infer(version, request, deadline)
            finally:
                catalog.leave()

    return answer


def _metadata(catalog: Catalog, request: Any, deadline: float) -> Any:
    if set(request.metadata_field) != {"signature_def"}:
        raise errors.InvalidArgumentError.of(
            f'metadata_field must be ["signature_def"], but is {list(request.metadata_field)}.'
        )
    with catalog.version(request.model_spec) as version:
        packed = protos.Packed(
            type_url="type.googleapis.com/tensorflow.serving.SignatureDefMap",
            value=protos.SignatureDefMap(signature_def=version.definitions).SerializeToString(),
        )
        return protos.GetModelMetadataResponse(model_spec=version.spec(), metadata={"signature_def": packed})


def _status(catalog: Catalog, request: Any, deadline: float) -> Any:
    response = protos.GetModelStatusResponse()
    for number, (state, (code, message)) in catalog.states(request.model_spec).items():
        status = protos.StatusProto(error_code=code, error_message=message)
        response.model_version_status.add(version=number, state=state, status=status)
    return response


def _reload(catalog: Catalog, request: Any, deadline: float) -> Any:
    catalog.configure(configs.models(request.config))
    log.info("A client has replaced the configuration.")
    return protos.ReloadConfigResponse(status={})


def _health(catalog: Catalog, request: Any, deadline: float) -> Any:
    if request.service and request.service.rpartition(".")[2] not in ("PredictionService", "ModelService"):
        raise errors.NotFoundError.of(f"There is no service {request.service}.")
    return protos.HealthCheckResponse(status=_SERVING)


_HEALTH = "grpc.health.v1.Health"
# Service -> method -> the message that it takes, and what answers it.
_SERVICES: dict[str, dict[str, tuple[str, Answer]]] = {
    "tensorflow.serving.PredictionService": {
        "Predict": ("PredictRequest", _inference("Predict", inference.predict)),
        "Classify": ("ExamplesRequest", _inference("Classify", inference.classify)),
        "Regress": ("ExamplesRequest", _inference("Regress", inference.regress)),
        "MultiInference": ("MultiInferenceRequest", _inference("MultiInference", inference.multi_inference)),
        "GetModelMetadata": ("GetModelMetadataRequest", _metadata),
    },
    "tensorflow.serving.ModelService": {
        "GetModelStatus": ("GetModelStatusRequest", _status),
        "HandleReloadConfigRequest": ("ReloadConfigRequest", _reload),
    },
    _HEALTH: {"Check": ("HealthCheckRequest", _health)},
}


def _handle(catalog: Catalog, kind: Any, answer: Answer, data: bytes, context: Any) -> bytes:
    try:
        left = context.time_remaining()
        with errors.as_invalid_argument("The request cannot be parsed", DecodeError):
            request = kind.FromString(data)
        return answer(
            catalog, request, math.inf if left is None else time.monotonic() + left
        ).SerializeToString()
    except Exception as error:
        status = status_of(error)
    return context.abort(grpc.StatusCode[status.name], status.message)


def _channel_arguments(options: Options) -> list[tuple[str, int | str]]:
    found: dict[str, int | str] = {
        "grpc.max_receive_message_length": min(options.max_request_bytes, (1 << 31) - 1),
        "grpc.max_send_message_length": -1,
        "grpc.so_reuseport": 0,  # Or a second server on the port would silently get half of the clients.
    }
    for pair in filter(None, options.grpc_channel_arguments.split(",")):
        name, has_value, value = pair.strip().partition("=")
        if not has_value:
            raise errors.InvalidArgumentError.of(f"--grpc_channel_arguments takes NAME=VALUE, not {pair!r}.")
        found[name] = int(value) if value.removeprefix("-").isdecimal() else value
    return list(found.items())


def build(catalog: Catalog) -> grpc.Server:
    """Each request gets a thread, so that those that wait can form batches."""
    options = catalog.options
    handlers = [
        grpc.method_handlers_generic_handler(
            service,
            {
                method: grpc.unary_unary_rpc_method_handler(
                    functools.partial(_handle, catalog, getattr(protos, kind), answer)
                )
                for method, (kind, answer) in methods.items()
            },
        )
        for service, methods in _SERVICES.items()
        if service != _HEALTH or options.enable_grpc_healthcheck_service
    ]
    return grpc.server(
        Threads("grpc"),
        handlers,
        options=_channel_arguments(options),
        maximum_concurrent_rpcs=options.max_pending_requests + _SPARE_THREADS,
    )


def listen(server: grpc.Server, address: str, options: Options) -> int:
    """Gives the port."""
    try:
        if not options.ssl_config_file:
            return server.add_insecure_port(address)
        tls = configs.read(options.ssl_config_file, protos.SSLConfig)
        pair = tls.server_key.encode(), tls.server_cert.encode()
        credentials = grpc.ssl_server_credentials([pair], tls.custom_ca.encode() or None, tls.client_verify)
        return server.add_secure_port(address, credentials)
    except RuntimeError:
        keys = f", or the key in {options.ssl_config_file} is not valid" if options.ssl_config_file else ""
        raise errors.UnavailableError.of(
            f"Cannot listen on {address} for gRPC: it is in use, or not an address of this machine{keys}."
        ) from None
