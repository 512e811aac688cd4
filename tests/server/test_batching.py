"""Batches, the queue, deadlines, and the sizes that are compiled ahead."""

import contextlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import jax
import numpy as np
import pytest
import served_models
import tensorflow as tf
from model_servers import floats, in_process, until

from graphkit.server import protos, threads

PREDICT = "/v1/models/default:predict"
UNTIL_FULL = "batch_timeout_micros { value: 900000000 }"


@pytest.fixture(scope="module")
def double(tmp_path_factory):
    served_models.times(folder := tmp_path_factory.mktemp("double") / "1", 2)
    return folder


@pytest.fixture
def batching(tmp_path):
    def options(text):
        (tmp_path / "parameters").write_text(text)
        return {"enable_batching": True, "batching_parameters_file": str(tmp_path / "parameters")}

    return options


def signature_of(client, name=""):
    with client.catalog.version(protos.ModelSpec(name="default")) as version:
        return version.signature(name)


def watch(client, gate=None):
    """The first input of each run from now on. Each waits for the gate."""
    signature, seen = signature_of(client), []
    call = signature.call

    def watched(feeds, *rest):
        seen.append(next(iter(feeds.values())).tolist())
        assert gate is None or gate.wait(300)
        return call(feeds, *rest)

    signature.call = watched
    return seen


@contextlib.contextmanager
def held(client):
    """Keeps runs from ending during the block. Gives a function that sends a request, and the runs."""
    gate = threading.Event()
    with ThreadPoolExecutor(8) as pool:
        try:
            yield (lambda *x: pool.submit(client.post, PREDICT, {"inputs": x})), watch(client, gate)
        finally:
            gate.set()


def at_once(client, *inputs, **rest):
    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(lambda x: client.post(PREDICT, {"inputs": x, **rest})[1], inputs))


def test_requests_share_a_run_and_a_bad_one_spoils_no_other(double, batching):
    with in_process(double, **batching("max_batch_size { value: 4 }" + UNTIL_FULL)) as client:
        runs = watch(client)
        assert at_once(client, [1], [2, 3], [4]) == [{"outputs": y} for y in ([2], [4, 6], [8])]
        assert [sorted(run) for run in runs] == [[1, 2, 3, 4]]
        first, bad, last = at_once(client, [1], [2, -3], [4])
        assert (first, last) == ({"outputs": [2]}, {"outputs": [8]}) and "x is negative" in bad["error"]
        assert "larger than maximum batch size 4" in client.post(PREDICT, {"inputs": [1] * 5})[1]["error"]
        assert client.post(PREDICT, {"inputs": []})[1] == {"outputs": []}


def test_batches_are_cut_and_padded_to_the_allowed_sizes(double, batching):
    splitting = "enable_large_batch_splitting { value: true } max_execution_batch_size { value: 4 }"
    with in_process(double, **batching(f"{splitting} allowed_batch_sizes: [2, 4]")) as client:
        runs = watch(client)
        assert client.predict({"x": floats(1, 2, 3, 4, 5)})["y"].tolist() == [2, 4, 6, 8, 10]
        assert runs == [[1, 2, 3, 4], [5, 5]]


def test_a_signature_that_mixes_its_rows_is_never_batched(tmp_path, batching):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.float32, [None])
        signatures["centred"] = {"x": x}, {"y": x - tf.reduce_mean(x)}
        signatures["masked"] = {"x": x}, {"y": tf.boolean_mask(x, x > 1)}
        signatures["total"] = {"x": x}, {"y": tf.reduce_sum(x)}
    with in_process(
        tmp_path, **batching("max_batch_size { value: 4 } allowed_batch_sizes: 4" + " " + UNTIL_FULL)
    ) as client:
        for name, wanted in {"centred": [[-1, 1], [0]], "masked": [[3], [5]], "total": [4, 5]}.items():
            assert at_once(client, [1, 3], [5], signature_name=name) == [{"outputs": y} for y in wanted]


def test_requests_of_other_shapes_get_other_batches(tmp_path, batching):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.float32, [None, None])
        signatures["serving_default"] = {"x": x}, {"y": tf.reduce_mean(x, 1)}
    text = "max_batch_size { value: 2 } pad_variable_length_inputs: true " + UNTIL_FULL
    with in_process(tmp_path, **batching(text)) as client:
        answers = at_once(client, [[1]], [[2, 4]], [[5]], [[6, 8]])
        assert answers == [{"outputs": [y]} for y in (1, 3, 5, 7)]


def test_a_full_queue_refuses_at_once_and_status_still_answers(double):
    with in_process(double, max_pending_requests=3, rest_api_timeout_in_ms=0) as client:
        before = client.metric("graphkit_pending_requests")
        with held(client) as (send, _):
            waiting = [send(n) for n in range(3)]
            until(lambda: client.metric("graphkit_pending_requests") == before + 3)
            code, answer = client.post(PREDICT, {"inputs": [1]})
            assert code == 503 and "--max_pending_requests" in answer["error"]
            with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
                client.predict({"x": floats(1)})
            assert client.states() == {1: "AVAILABLE"}
        assert [future.result()[1] for future in waiting] == [{"outputs": [2 * n]} for n in range(3)]
        assert client.post(PREDICT, {"inputs": [1]})[0] == 200


def test_the_batches_that_may_wait_are_limited(double, batching):
    text = " ".join(
        f"{n} {{ value: 1 }}" for n in ("max_batch_size", "max_enqueued_batches", "num_batch_threads")
    )
    with in_process(double, rest_api_timeout_in_ms=0, **batching(text)) as client:
        with held(client) as (send, runs):
            running = send(1)
            until(lambda: runs)
            others = [send(2), send(3)]
            until(lambda: any(future.done() for future in others))
        assert sorted(future.result()[0] for future in (running, *others)) == [200, 200, 503]


def test_a_deadline_ends_a_loop_and_frees_its_place(tmp_path):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.float32, [])
        signatures["serving_default"] = {"x": x}, {"y": tf.while_loop(lambda y: y > 5, lambda y: y + 1, [x])}
    with in_process(tmp_path, rest_api_timeout_in_ms=20) as client:
        before = client.metric("graphkit_pending_requests")
        for _ in range(3):  # More than may run at once on two cores.
            assert client.post(PREDICT, {"inputs": 6})[0] == 504
            with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
                client.predict({"x": np.float32(6)}, timeout=0.02)
        until(lambda: client.metric("graphkit_pending_requests") == before)
        assert client.predict({"x": np.float32(1)})["y"] == 1


def test_warm_up_finds_inputs_for_examples_and_images(tmp_path, caplog):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.string, [None])
        features = {
            "a": tf.FixedLenFeature([2], tf.float32),
            "b": tf.FixedLenFeature([], tf.string),
            "c": tf.VarLenFeature(tf.int64),
        }
        signatures["examples"] = {"x": x}, {"y": tf.parse_example(x, features)["a"]}
        signatures["images"] = {"x": x}, {"y": tf.map_fn(tf.image.decode_jpeg, x, tf.uint8)}
        signatures["numbers"] = {"x": x}, {"y": tf.string_to_number(x)}
        signatures["sounds"] = {"x": x}, {"y": tf.audio.decode_wav(x[0]).audio}
    with caplog.at_level("INFO", "graphkit.server"), in_process(tmp_path):
        refusing = [message for message in caplog.messages if "refuses made-up inputs" in message]
    assert len(refusing) == 1 and '"sounds"' in refusing[0]


@contextlib.contextmanager
def counting_compiles():
    found = []

    def listen(event, seconds, **details):
        if "backend_compile" in event and threading.current_thread().name.startswith("run_"):
            found.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield found
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


WEIGHTS = floats([1, 2, 3], [4, 5, 6])


def network():
    x = tf.placeholder(tf.float32, [None, 2])
    return {"x": x}, {"y": tf.nn.relu(tf.matmul(x, WEIGHTS))}


def assert_no_request_compiles(folder):
    with in_process(folder) as client, counting_compiles() as compiles:
        for size in [*range(1, 12), 31, 33, 100, *[5] * 70]:
            x = np.random.default_rng(size).standard_normal((size, 2), np.float32)
            np.testing.assert_allclose(client.predict({"x": x})["y"], np.maximum(x @ WEIGHTS, 0), atol=1e-5)
        assert not compiles


def test_no_request_waits_for_a_compile(tmp_path, on_either_device):
    with served_models.saving(tmp_path / "1") as signatures:
        signatures["serving_default"] = network()
    assert_no_request_compiles(tmp_path)


def test_without_warm_up_one_does(tmp_path, as_on_a_gpu):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.float32, [None, 37])
        signatures["serving_default"] = {"x": x}, {"y": tf.matmul(x, x, transpose_b=True)}
    with in_process(tmp_path, enable_model_warmup=False) as client, counting_compiles() as compiles:
        assert client.predict({"x": np.ones((1, 37), np.float32)})["y"] == 37 and compiles


@pytest.mark.parametrize("has_graph", [True, False])
def test_nor_for_that_of_an_export(tmp_path, has_graph):
    with tf.Session() as session:
        tf.export(session, *network(), tmp_path / "1")
    if not has_graph:
        manifest = json.loads((tmp_path / "1/manifest.json").read_text())
        del manifest["sha256"]["graph.pb"]
        (tmp_path / "1/manifest.json").write_text(json.dumps(manifest))
    assert_no_request_compiles(tmp_path)


def test_an_export_of_the_first_format(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "checkpoints/samples/export-v1", tmp_path / "export")
    with in_process(tmp_path / "export") as client:
        wanted = tf.load(tmp_path / "export")(x=floats([1, 2]))["y"]
        np.testing.assert_allclose(client.post(PREDICT, {"instances": [[1, 2]]})[1]["predictions"], wanted)
        signatures = client.get("/v1/models/default/metadata")[1]["metadata"]["signature_def"][
            "signature_def"
        ]
        assert signatures["serving_default"]["inputs"]["x"]["tensor_shape"]["dim"][0]["size"] == "-1"


def test_threads_are_reused_and_end_when_idle(monkeypatch):
    monkeypatch.setattr(threads, "_IDLE_SECONDS", 3600)
    pool = threads.Threads("tested")
    used = set()
    for _ in range(3):
        used.add(pool.submit(threading.current_thread).result())
        until(lambda: pool._idle)
    assert len(used) == 1
    monkeypatch.setattr(threads, "_IDLE_SECONDS", 0)
    assert isinstance(pool.submit(int, "x").exception(), ValueError)
    until(lambda: not any(thread.name == "tested" for thread in threading.enumerate()))
    assert pool.submit(int, "1").result() == 1
