"""Prometheus metrics, under TensorFlow Serving's names where it has them."""

from __future__ import annotations

import prometheus_client as prometheus

prometheus.disable_created_metrics()
registry = prometheus.CollectorRegistry()
prometheus.ProcessCollector(registry=registry)

_MICROSECONDS = [10 * 1.8**i for i in range(33)]


def _count(name: str, help: str, *labels: str) -> prometheus.Gauge:
    """A `Counter` would add "_total" to the name, which existing dashboards do not ask for."""
    return prometheus.Gauge(name, help, labels, registry=registry)


def _histogram(name: str, help: str, buckets: list[float], *labels: str) -> prometheus.Histogram:
    return prometheus.Histogram(name, help, labels, buckets=buckets, registry=registry)


requests = _count(":tensorflow:serving:request_count", "Requests answered.", "model_name", "status")
examples = _count(":tensorflow:serving:request_example_count_total", "Examples received.", "model")
loads = _count(
    ":tensorflow:cc:saved_model:load_attempt_count", "Tries to load a version.", "model_path", "status"
)
pending = _count("graphkit_pending_requests", "Requests that run or wait.")
request_latency = _histogram(
    ":tensorflow:serving:request_latency",
    "Microseconds for a request that succeeded.",
    _MICROSECONDS,
    *("model_name", "API", "entrypoint"),
)
runtime_latency = _histogram(
    ":tensorflow:serving:runtime_latency",
    "Microseconds that a request waited for its model and ran in it.",
    _MICROSECONDS,
    *("model_name", "API", "runtime"),
)
batch_size = _histogram(
    "graphkit_batch_size", "Examples in a batch, before padding.", [2.0**i for i in range(11)], "model_name"
)
