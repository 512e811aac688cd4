"""Throughput and latency of `graphkit serve` on loopback, beside Session.run, and a version swap under load.

    graphkit run scripts/bench/serving.py

Each request holds one image. The clients are threads of this process, on the same cores as the server.
"""

import argparse
import contextlib
import http.client
import itertools
import json
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf
from full_size import frozen_norm, resnet50
from workloads import conv, dense, flatten, normal

sys.path.append(str(Path(__file__).parents[2] / "tests/server"))
import model_servers  # noqa: E402

ROUNDS = 12  # The ways take turns, so that a busy moment does not fall on one of them.
MANY = 32


def mnist_cnn(x):
    for size, filters in [(3, 32), (2, 64)]:
        x = tf.nn.relu(conv(x, size, filters, padding="VALID"))
        x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return dense(flatten(x), 10)


MODELS = {
    "mnist_cnn": (mnist_cnn, (28, 28, 1)),
    "resnet50": (lambda x: resnet50(x, frozen_norm), (224, 224, 3)),
}


@contextlib.contextmanager
def saved(name, folder):
    """Gives an image, and a function that runs the model on it in a session."""
    build, shape = MODELS[name]
    np.random.seed(0)
    with tf.Graph().as_default(), tf.Session() as session:
        x, image = tf.placeholder(tf.float32, (None, *shape)), normal(1, *shape)
        y = tf.nn.softmax(build(x))
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, str(folder), {"x": x}, {"y": y})
        yield image, lambda: session.run(y, {x: image})


def over_grpc(server, image):
    request, predict = model_servers.predict_request({"x": image}), server.method("Predict")
    return lambda: predict(request).outputs["y"].float_val


def over_rest(server, image):
    body, own = json.dumps({"instances": image.tolist()}).encode(), threading.local()

    def call():
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPConnection(server.rest_address)
        own.connection.request("POST", "/v1/models/default:predict", body)
        return json.load(own.connection.getresponse())["predictions"]

    return call


def drive(call, clients, goes_on):
    """The seconds of each call, and of all."""

    def client(_):
        taken = []
        while goes_on():
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
        return taken

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        taken = list(itertools.chain(*pool.map(client, range(clients))))
    return taken, time.perf_counter() - start


def for_seconds(seconds):
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() < end


def compare(name, base, seconds):
    with (
        saved(name, base / "1") as (image, run),
        model_servers.started(base) as plain,
        model_servers.started(base, "--enable_batching") as batching,
    ):
        ways = {("Session.run", 1): run}
        for label, over in [("gRPC", over_grpc), ("REST", over_rest)]:
            ways |= {(label, clients): over(plain, image) for clients in (1, MANY)}
        ways["gRPC, batched", MANY] = over_grpc(batching, image)
        for call in ways.values():
            np.testing.assert_allclose(np.ravel(call()), run().ravel(), atol=1e-4)
        rounds = [
            {way: drive(call, way[1], for_seconds(seconds / ROUNDS)) for way, call in ways.items()}
            for _ in range(ROUNDS)
        ]
    rates, medians = {}, {}
    for way in ways:
        taken = 1000 * np.concatenate([found[way][0] for found in rounds])
        rates[way], medians[way] = len(taken) / sum(found[way][1] for found in rounds), np.median(taken)
        figures = f"{rates[way]:.1f} | {medians[way]:.2f} | {np.percentile(taken, 99):.2f}"
        print(f"| {name} | {way[0]} | {way[1]} | {figures} |", flush=True)
    alone = "Session.run", 1
    return (
        f"{name}: over gRPC one client waits {medians['gRPC', 1] - medians[alone]:.2f} ms longer than for "
        f"Session.run, and {MANY} get {rates['gRPC', MANY] / rates[alone]:.0%} of its throughput."
    )


def swap(scratch, requests, versions=5):
    """Any request that fails ends the benchmark."""
    base = scratch / "swapped"
    with saved("mnist_cnn", base / "1") as (image, run):
        wanted = run().ravel()
    with model_servers.started(base, "--file_system_poll_wait_seconds=0.1") as server:
        calls, memory, taken = [over_grpc(server, image), over_rest(server, image)], [], []

        def call():
            np.testing.assert_allclose(np.ravel(calls[next(turns) % 2]()), wanted, atol=1e-4)

        def goes_on():
            is_due = next(sent) < requests // versions
            return is_due or (number > 1 and server.states().get(number - 1) != "END")

        for number in range(1, versions + 1):
            if number > 1:
                shutil.copytree(base / "1", base / str(number))
            sent, turns = itertools.count(), itertools.count()
            taken += drive(call, 8, goes_on)[0]
            memory.append(f"{server.metric('process_resident_memory_bytes') / 2**20:.0f}")
    return (
        f"All {len(taken):,} requests from 8 clients succeeded across {versions - 1} swaps, the slowest in "
        f"{1000 * max(taken):.0f} ms. The server's MiB under each version: {', '.join(memory)}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="*", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--seconds", type=float, default=12, help="for each row")
    parser.add_argument("--requests", type=int, default=10_000, help="across the swaps")
    args = parser.parse_args()
    print(
        "| Model | Way | Clients | Requests/s | Median, ms | 99th percentile, ms |\n|---|---|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        summaries = [compare(name, Path(scratch, name), args.seconds) for name in args.models]
        print("", *summaries, sep="\n", flush=True)
        print(swap(Path(scratch), args.requests))


if __name__ == "__main__":
    main()
