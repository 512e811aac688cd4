"""What a server is told at its start. Each field is a flag, most with `tensorflow_model_server`'s name."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

ANY_PORT = -1  # The system picks one that is free.
METRICS_PATH = "/monitoring/prometheus/metrics"


def _flag(default: Any, help: str, least: int = 0) -> Any:
    return field(default=default, metadata={"help": help, "least": least})


@dataclass(frozen=True)
class Options:
    model_name: str = _flag("default", "the name that clients ask for")
    model_base_path: str = _flag("", "a folder of numbered versions, which may still be empty")
    model_config_file: str = _flag("", "a ModelServerConfig as text, for several models, versions or labels")
    model_config_file_poll_wait_seconds: float = _flag(0.0, "how often to read it again; 0 for never")
    file_system_poll_wait_seconds: float = _flag(1.0, "how often to look for versions; 0 for never", -1)
    saved_model_tags: str = _flag("serve", "the tags of the graph to load, with commas between")
    allow_version_labels_for_unavailable_models: bool = _flag(False, "let a label name a version to come")
    max_num_load_retries: int = _flag(5, "further tries of a version whose files stay as they are", -1)
    load_retry_interval_micros: int = _flag(60_000_000, "the time between those tries", -1)
    enable_model_warmup: bool = _flag(True, "run a version before it takes requests")
    num_request_iterations_for_warmup: int = _flag(1, "how often each of its warm-up records runs")

    host: str = _flag("127.0.0.1", "the address to listen on; 0.0.0.0 for all")
    port: int = _flag(8500, "for gRPC; 0 for none, auto for any that is free")
    rest_api_port: int = _flag(8501, "for REST, likewise")
    grpc_socket_path: str = _flag("", "a Unix socket for gRPC, beside the port")
    grpc_channel_arguments: str = _flag("", "gRPC's own options, as NAME=VALUE,NAME=VALUE")
    ssl_config_file: str = _flag("", "an SSLConfig as text, for gRPC over TLS")
    enable_grpc_healthcheck_service: bool = _flag(False, "answer grpc.health.v1.Health/Check")
    enable_serialization_as_tensor_content: bool = _flag(False, "give numbers as bytes, not as float_val")
    enable_signature_method_name_check: bool = _flag(False, "refuse a signature made for another method")
    rest_api_timeout_in_ms: int = _flag(30_000, "the time that a REST request may take; 0 for any")
    rest_api_enable_cors_support: bool = _flag(False, "let pages of any origin call the REST API")
    monitoring_config_file: str = _flag("", "a MonitoringConfig as text, to move the metrics or drop them")

    enable_batching: bool = _flag(False, "run requests that wait together as one batch")
    batching_parameters_file: str = _flag("", "BatchingParameters as text")
    max_request_bytes: int = _flag(64 << 20, "larger requests are refused", 1)
    max_pending_requests: int = _flag(1024, "requests that may run or wait at once", 1)
    drain_seconds: float = _flag(30.0, "how long requests in progress get after SIGTERM")
    per_process_gpu_memory_fraction: float = _flag(0.0, "the share of a GPU's memory to take")
