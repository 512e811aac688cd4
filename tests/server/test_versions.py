"""Versions come and go, and configurations change, while requests are answered."""

import gc
import os
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import served_models
import tensorflow as tf
from google.protobuf import text_format
from model_servers import floats, in_process, predict_request, until

from graphkit.formats import tfrecord
from graphkit.graph import errors
from graphkit.server import model, protos
from graphkit.server.failures import status_of


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    for number in (1, 2, 3):
        served_models.times(folder / str(number), number)
    return folder


@pytest.fixture
def put(stock, tmp_path):
    """Copies the version that multiplies by its number into the base path, `tmp_path`."""
    return lambda number: shutil.copytree(stock / str(number), tmp_path / str(number), dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def without_collections(monkeypatch):
    """Each takes seconds in a process that has run thousands of tests."""
    monkeypatch.setattr(model, "_free_memory", lambda: None)


def factor(client, **spec):
    return client.predict({"x": floats(1)}, **spec)["y"].item()


def settle(client):
    """The first look notes the files, and the second finds them unchanged."""
    client.catalog.poll()
    client.catalog.poll()


def error_of(client, number):
    return client.get(f"/v1/models/default/versions/{number}")[1]["model_version_status"][0]["status"]


def test_no_request_is_lost_in_a_swap_and_the_old_version_is_freed(put, tmp_path):
    put(1)
    with in_process(tmp_path) as client, ThreadPoolExecutor() as pool:
        with client.catalog.version(protos.ModelSpec(name="default")) as version:
            graph = weakref.ref(version._close.__self__.graph)
        del version
        begun, swapped = threading.Barrier(5), threading.Event()

        def ask(once):
            seen = [once()]
            begun.wait()
            while not swapped.is_set():
                seen.append(once())
            return [*seen, once()]

        ways = [
            lambda: factor(client),
            lambda: client.post("/v1/models/default:predict", {"inputs": [1]})[1]["outputs"][0],
        ]
        asking = [pool.submit(ask, way) for way in ways * 2]
        try:
            begun.wait(300)
            put(2)
            settle(client)
        finally:
            swapped.set()
        for seen in (future.result() for future in asking):
            assert seen == sorted(seen) and (seen[0], seen[-1]) == (1, 2)
        until(lambda: client.states() == {2: "AVAILABLE", 1: "END"})
        gc.collect()
        assert graph() is None


def test_a_version_stays_loaded_for_the_request_that_has_it(put, tmp_path):
    put(1)
    with in_process(tmp_path) as client:
        with client.catalog.version(protos.ModelSpec(name="default")) as old:
            put(2)
            settle(client)
            assert client.states() == {2: "AVAILABLE", 1: "UNLOADING"}
            assert old.run(old.signature(""), {"x": floats(5)}, ["y"], float("inf"))["y"] == [5]
        until(lambda: client.states()[1] == "END")


def cut(path):
    os.truncate(path, os.path.getsize(path) // 2)


DAMAGE = {
    "no graph": lambda folder: os.remove(folder / "saved_model.pb"),
    "an empty graph": lambda folder: os.truncate(folder / "saved_model.pb", 0),
    "half a graph": lambda folder: cut(folder / "saved_model.pb"),
    "no variables": lambda folder: shutil.rmtree(folder / "variables"),
    "half the variables": lambda folder: cut(folder / "variables/variables.data-00000-of-00001"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_half_copied_version_leaves_the_old_one_serving_until_it_is_whole(put, tmp_path, damage):
    put(1)
    with in_process(tmp_path) as client:
        DAMAGE[damage](put(2))
        settle(client)
        assert client.states() == {2: "END", 1: "AVAILABLE"} and factor(client) == 1
        assert error_of(client, 2)["error_code"] not in ("OK", "INTERNAL")
        shutil.rmtree(tmp_path / "1")
        settle(client)
        assert factor(client) == 1
        put(2)
        client.catalog.poll()
        assert factor(client) == 1  # The files have only just changed.
        client.catalog.poll()
        assert factor(client) == 2


def test_a_broken_version_is_tried_as_often_as_asked(put, tmp_path):
    put(1)
    cut(put(2) / "saved_model.pb")
    with in_process(tmp_path, max_num_load_retries=2, load_retry_interval_micros=0) as client:
        for _ in range(6):
            client.catalog.poll()
        series = f':tensorflow:cc:saved_model:load_attempt_count{{model_path="{tmp_path}/2",status="fail"}}'
        assert client.metric(series) == 3 and factor(client) == 1


def test_a_server_waits_for_its_first_version_and_goes_back_when_one_is_removed(put, tmp_path):
    (tmp_path / "temp-3").mkdir()
    with in_process(tmp_path, file_system_poll_wait_seconds=3600) as client:
        assert client.get("/v1/models/default")[0] == 404
        put(1), put(2)
        settle(client)
        assert client.states() == {2: "AVAILABLE"}
        shutil.rmtree(tmp_path / "2")
        settle(client)
        assert factor(client) == 1
        shutil.rmtree(tmp_path)
        settle(client)
        assert factor(client) == 1


def test_one_model_is_a_base_path_too(stock):
    with in_process(stock / "2") as client:
        assert client.states() == {2: "AVAILABLE"}


def test_versions_in_a_bucket(stock, bucket):
    def upload(number):
        for path in (stock / str(number)).rglob("*.*"):
            tf.gfile.Copy(str(path), f"{bucket}/m/{path.relative_to(stock)}")

    upload(1)
    with in_process(f"{bucket}/m") as client:
        assert factor(client) == 1
        upload(2)
        settle(client)
        assert factor(client) == 2


def write_warm_up(folder, *values):
    (folder / "assets.extra").mkdir(exist_ok=True)
    logs = [protos.PredictionLog(predict_log={"request": predict_request({"x": floats(x)})}) for x in values]
    records = b"".join(tfrecord.frame(log.SerializeToString()) for log in logs)
    (folder / "assets.extra/tf_serving_warmup_requests").write_bytes(records)


def test_a_version_must_pass_its_warm_up_records(put, tmp_path):
    write_warm_up(put(1), 1, 2)
    write_warm_up(put(2), 1, -1)
    with in_process(tmp_path) as client:
        message = error_of(client, 2)["error_message"]
        assert factor(client) == 1 and "Record 1" in message and "x is negative" in message
    with in_process(tmp_path, enable_model_warmup=False) as client:
        assert factor(client) == 2


def test_made_up_inputs_leave_a_model_s_state_alone(tmp_path):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.float32, [None])
        signatures["serving_default"] = {"x": x}, {"y": x * tf.assign_add(tf.Variable(0.0), 1)}
    with in_process(tmp_path) as client:
        assert [factor(client), factor(client)] == [1, 2]


def test_a_model_reaches_only_its_own_files(tmp_path):
    (tmp_path / "secret").write_text("secret")
    with served_models.saving(tmp_path / "m/1") as signatures:
        x = tf.placeholder(tf.string, [])
        signatures["serving_default"] = {"x": x}, {"y": tf.identity(x)}
        signatures["read"] = {"x": x}, {"y": tf.read_file(x)}
        with tf.control_dependencies([tf.write_file(str(tmp_path / "marker"), x)]):
            signatures["write"] = {"x": x}, {"y": tf.identity(x)}
    for warms in (True, False):
        with in_process(tmp_path / "m", enable_model_warmup=warms) as client:
            for name in ("read", "write"):
                request = {"signature_name": name, "inputs": str(tmp_path / "secret")}
                code, answer = client.post("/v1/models/default:predict", request)
                assert code != 200 and f"would {name}" in answer["error"]
    assert not (tmp_path / "marker").exists()
    (tmp_path / "m/1/assets.extra").symlink_to(tmp_path)
    with pytest.raises(errors.OpError, match="not among the model's own files"), in_process(tmp_path / "m"):
        pass


def listing(*models):
    return "model_config_list {" + " ".join(f"config {{ {text} }}" for text in models) + "}"


def reload(client, *models):
    config = text_format.Parse(listing(*models), protos.ModelServerConfig())
    return client.method("HandleReloadConfigRequest")(protos.ReloadConfigRequest(config=config))


def test_policies_labels_and_a_new_configuration(stock, tmp_path):
    def entry(name, rest=""):
        return f"name: '{name}' base_path: '{stock}' model_platform: 'tensorflow' {rest}\n"

    def pinned(number, label):
        policy = f"model_version_policy {{ specific {{ versions: 1 versions: {number} }} }}"
        return entry("c", f"{policy} version_labels {{ key: 'stable' value: {label} }}")

    every, two = (
        entry("a", "model_version_policy: { all: {} }"),
        entry("b", "model_version_policy { latest { num_versions: 2 } }"),
    )
    text = "# As saved on Windows\n" + listing(every, two, pinned(2, 1))
    (tmp_path / "config").write_text(text, "utf-8-sig", newline="\r\n")
    with in_process(model_config_file=str(tmp_path / "config")) as client:
        assert [list(client.states(name)) for name in "abc"] == [[3, 2, 1], [3, 2], [2, 1]]
        assert [factor(client, name="a"), factor(client, name="a", version={"value": 2})] == [3, 2]
        assert client.post("/v1/models/c/labels/stable:predict", {"inputs": [1]})[1] == {"outputs": [1]}

        for wrong, cause in [(pinned(9, 1), "has no version 9"), (pinned(3, 2), "not being served")]:
            with pytest.raises(grpc.RpcError, match=cause):
                reload(client, entry("d"), wrong)
            assert [factor(client, name="a"), factor(client, name="c"), client.states("d")] == [3, 2, {}]

        assert reload(client, entry("d"), pinned(3, 3)).status.error_code == 0
        assert [factor(client, name="d"), factor(client, name="c", version_label="stable")] == [3, 3]
        assert client.states("a") == {}
        until(lambda: client.states("c") == {3: "AVAILABLE", 2: "END", 1: "AVAILABLE"})


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        ("model_config_file", "", "no model_config_list"),
        ("model_config_file", "model_config_list { confg {} }", 'no field named "confg"'),
        ("model_config_file", listing("name: 'a'"), "needs a name and a base_path"),
        ("model_config_file", listing(*["name: 'a' base_path: '/a'"] * 2), "twice"),
        ("model_config_file", listing("name: 'a' base_path: '/a' model_platform: 'x'"), "model_platform"),
        ("model_config_file", listing("name: 'a' base_path: '/a' logging_config {}"), "logs no requests"),
        ("batching_parameters_file", "max_batch_size { value: 0 }", "at least 1"),
        ("batching_parameters_file", "max_batch_size { value: 8 } allowed_batch_sizes: 4", "which is 8"),
        ("batching_parameters_file", "enable_large_batch_splitting { value: true }", "needs max_execution"),
        ("monitoring_config_file", "\0", "as a MonitoringConfig"),
    ],
)
def test_files_that_are_refused(stock, tmp_path, flag, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises((errors.OpError, errors.UnsupportedError)) as caught:
        with in_process(stock, enable_batching=True, **{flag: str(tmp_path / "file")}):
            pass
    assert cause in status_of(caught.value).message
