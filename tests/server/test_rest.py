"""The REST API, against TensorFlow Serving's published rules and arithmetic."""

import base64
import gzip
import json
import math

import model_servers
import numpy as np
import pytest
import served_models
import tensorflow as tf

PREDICT = "/v1/models/m:predict"


def b64(data):
    return {"b64": base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ({"instances": [[1, 2.0], [4, 6]]}, {"predictions": [[2.5, 3], [4, 5]]}),
        ({"instances": [{"x": [1, 2]}]}, {"predictions": [[2.5, 3]]}),
        ({"inputs": [[1, 2]]}, {"outputs": [[2.5, 3]]}),
        ({"signature_name": "", "inputs": {"x": [[1, 2]], "ignored": 1}}, {"outputs": [[2.5, 3]]}),
        (
            {"signature_name": "pair", "instances": [{"x": [1, 2], "n": 2**62}, {"n": -1, "x": [3, 4]}]},
            {"predictions": [{"sum": 3, "next": 2**62 + 1}, {"sum": 7, "next": 0}]},
        ),
        (
            {"signature_name": "pair", "inputs": {"x": [[1, 2]], "n": [1, 2, 3]}},
            {"outputs": {"sum": [3], "next": [2, 3, 4]}},
        ),
        ({"signature_name": "total", "inputs": [[1, 2], [3, 4]]}, {"outputs": 10}),
        (
            {"signature_name": "words", "instances": [b64(b"blue"), "é", b64(b"\xff\0")]},
            {
                "predictions": [
                    {"ids": 2, "same": "blue", "same_bytes": b64(b"blue")},
                    {"ids": -1, "same": "é", "same_bytes": b64("é".encode())},
                    {"ids": -1, "same": b64(b"\xff\0"), "same_bytes": b64(b"\xff\0")},
                ]
            },
        ),
        ({"signature_name": "string", "inputs": {"b64": "cm\nVk\n"}}, {"outputs": "red"}),
        ({"signature_name": "string", "inputs": {"b64": "YQ"}}, {"outputs": "a"}),
    ],
)
def test_predict(served, request_, answer):
    assert served.post(PREDICT, request_) == (200, answer)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("float16", [0.5, -2]),
        ("float32", [0.1, 1e-30]),
        ("float32", [math.inf, -math.inf]),
        ("float32", [[], []]),
        ("float32", 0.1),
        ("float64", [0.1 + 2**-50]),
        ("int8", [-128, 127]),
        ("uint8", [[[255]]]),
        ("int64", -(2**63)),
        ("bool", [True, False]),
        ("bool", True),
        ("string", [["a\0b", ""]]),
        ("string", []),
    ],
)
def test_values_come_back_as_they_went(served, dtype, value):
    assert served.post(PREDICT, {"signature_name": dtype, "inputs": value}) == (200, {"outputs": value})


def test_nan_is_a_bare_word_both_ways(served):
    assert served.request("POST", PREDICT, '{"instances": [[NaN, 1e39]]}').body.split() == [
        b'{"predictions":[[NaN,',
        b"Infinity]]}",
    ]
    answer = served.post("/v1/models/m:classify", {"signature_name": "scores", "examples": [{"x": math.nan}]})
    assert math.isnan(answer[1]["results"][0][0][1])


def test_floats_keep_every_bit(served):
    values = np.random.default_rng(0).standard_normal(500).astype(np.float32)
    answer = served.post(PREDICT, {"signature_name": "float32", "instances": values.tolist()})[1]
    np.testing.assert_array_equal(np.float32(answer["predictions"]), values)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (b"", "The document is empty"),
        (b'{"instances": [1,', "JSON Parse error"),
        (b"\xff{", "JSON Parse error"),
        pytest.param(b"[" * 50000, "JSON Parse error", id="deep"),
        ([1], "must be a JSON object"),
        ({}, "Missing 'inputs' or 'instances' key"),
        ({"inputs": 1, "instances": [1]}, "only one"),
        ({"instances": []}, "one item or more"),
        ({"instances": 1}, "must be a list"),
        ({"instances": [[1, 2], [3]]}, "differ in length"),
        ({"instances": [[1, 2], 3]}, "differ in length"),
        ({"instances": [[1, 2, 3]]}, "must have the shape [-1, 2], but has [1, 3]"),
        ({"instances": [["1", 2]]}, "not of expected type: float32"),
        ({"instances": [[True, 2]]}, "not of expected type"),
        ({"instances": [[None, 2]]}, "not of expected type"),
        ({"instances": [{"z": [1, 2]}]}, "keys ['x']"),
        ({"instances": [{"x": [1, 2]}, [1, 2]]}, "Item 1"),
        ({"inputs": {"z": 1}}, "Missing named input: x"),
        ({"signature_name": 1, "inputs": 1}, "must be a string"),
        ({"signature_name": "no", "inputs": 1}, '"no" not found'),
        ({"signature_name": "\ud800", "inputs": 1}, "not Unicode"),
        ({"signature_name": "pair", "instances": [1]}, "name each"),
        ({"signature_name": "int32", "inputs": 1.0}, "not of expected type: int32"),
        ({"signature_name": "uint8", "inputs": [256]}, "uint8 cannot hold"),
        ({"signature_name": "int64", "inputs": [2**63]}, "int64 cannot hold"),
        ({"signature_name": "float32", "inputs": 10**400}, "float32 cannot hold"),
        ({"signature_name": "float32", "inputs": json.loads("[" * 70 + "]" * 70)}, "64 dimensions"),
        ({"signature_name": "string", "inputs": {"b64": "!"}}, "Unable to base64 decode"),
        ({"signature_name": "string", "inputs": ["a", {"a": 1}]}, "Expected a string"),
        ({"signature_name": "string", "inputs": "\ud800"}, "not Unicode"),
        ({"signature_name": "total", "instances": [[1, 2]]}, "no batch size in common"),
        ({"signature_name": "regress", "instances": ["not an example"]}, "parse"),
    ],
)
def test_bad_predictions_are_refused_with_their_cause(served, request_, cause):
    code, answer = served.post(PREDICT, request_)
    assert code == 400 and cause in answer["error"] and ".py" not in answer["error"]


@pytest.mark.parametrize(("signature", "cause"), [("sparse", "is sparse"), ("complex64", "Use gRPC")])
def test_what_json_cannot_hold_is_unimplemented(served, signature, cause):
    code, answer = served.post(PREDICT, {"signature_name": signature, "inputs": [1]})
    assert code == 501 and cause in answer["error"]


def test_classify_and_regress(served):
    examples = {"context": {"n": 10, "x": 100.0}, "examples": [{"x": 1.0}, {"x": [4.0], "n": [True]}]}
    assert served.post("/v1/models/m:regress", {"signature_name": "regress", **examples}) == (
        200,
        {"results": [10.5, 3]},
    )
    assert served.post("/v1/models/m/versions/3:classify", {"signature_name": "classify", **examples}) == (
        200,
        {"results": [[["y", 10.5], ["-y", -10.5]], [["y", 3], ["-y", -3]]]},
    )
    scores = {"signature_name": "scores", "examples": [{"x": 1.0, "unused": ["a", b64(b"b")], "empty": []}]}
    assert served.post("/v1/models/m:classify", scores) == (200, {"results": [[["", 0.5]]]})


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "'examples' must be a list"),
        ({"examples": [1]}, "must be a JSON object"),
        ({"examples": [{"x": [1, 2.5]}]}, "all floats"),
        ({"examples": [{"x": [[1.0]]}]}, "all floats"),
        ({"examples": [{"n": 2**63}]}, "cannot be stored"),
        ({"examples": [{"\ud800": 1}]}, "cannot be stored"),
        ({"examples": [{"x": 1}]}, "types don't match"),
        ({"examples": [{"n": 1}]}, "required"),
        ({"examples": [{"x": 1.0}], "signature_name": "classify"}, "use Predict"),
        ({"examples": [{"x": 1.0}], "signature_name": ""}, "use Predict"),
    ],
)
def test_bad_examples_are_refused_with_their_cause(served, request_, cause):
    code, answer = served.post("/v1/models/m:regress", {"signature_name": "regress", **request_})
    assert code == 400 and cause in answer["error"]


def test_status_and_metadata(served):
    status = {"version": "3", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    for path in ("/v1/models/m", "/v1/models/%6D/versions/3?query"):
        assert served.get(path) == (200, {"model_version_status": [status]})
    answer = served.get("/v1/models/m/metadata")[1]
    assert answer["model_spec"] == {"name": "m", "signature_name": "", "version": "3"}
    signature = answer["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["method_name"] == "tensorflow/serving/predict"
    assert signature["inputs"]["x"] == {
        "name": "Placeholder:0",
        "dtype": "DT_FLOAT",
        "tensor_shape": {
            "dim": [{"size": "-1", "name": ""}, {"size": "2", "name": ""}],
            "unknown_rank": False,
        },
    }


@pytest.mark.parametrize(
    ("line", "code", "error"),
    [
        ("POST /v1/models/no:predict", 404, "Servable not found for request: Latest(no)"),
        ("POST /v1/models/m/versions/0:predict", 404, "Servable not found for request: Specific(m, 0)"),
        ("POST /v1/models/m/labels/no:predict", 400, "Unrecognized servable version label: no"),
        ("GET /v1/models/no", 404, "Could not find any versions of model no"),
        ("GET /v1/models/m/versions/9", 404, "Could not find version 9 of model m"),
        ("GET /v1/models/no/metadata", 404, "Servable not found"),
        ("GET /v1/models/m:predict", 400, "Malformed request: GET /v1/models/m:predict"),
        ("POST /v1/models/m", 400, "Malformed request"),
        ("DELETE /v1/models/m", 400, "Malformed request"),
        ("GET /", 404, "Malformed request"),
    ],
)
def test_addresses_that_name_nothing(served, line, code, error):
    response = served.request(*line.split(), "{}")
    assert response.status == code and json.loads(response.body)["error"].startswith(error)
    assert response.getheader("Content-Type") == "application/json"


def test_a_body_may_be_compressed_or_begin_with_a_bom(served):
    body, answer = b'{"inputs": [[0, 0]]}\r\n', (200, {"outputs": [[2, 2]]})
    assert served.post(PREDICT, gzip.compress(body), {"Content-Encoding": "gzip"}) == answer
    assert served.post(PREDICT, b"\xef\xbb\xbf" + body) == answer
    assert served.post(PREDICT, body, {"Content-Encoding": "gzip"})[0] == 400


def test_a_large_request_is_refused_however_it_comes(served):
    announced = served.request("POST", PREDICT, None, {"Content-Length": str(1 << 40)})  # It never sends it.
    assert announced.status == 413 and b"65,536 bytes" in announced.body
    assert served.request("POST", PREDICT, iter([b" " * 40000] * 2)).status == 413
    assert served.post(PREDICT, gzip.compress(b" " * (1 << 20)), {"Content-Encoding": "gzip"})[0] == 413
    copied = {"signature_name": "regress", "context": {"a": "a" * 1000}, "examples": [{}] * 1000}
    assert served.post("/v1/models/m:regress", copied)[0] == 429


def test_metrics_count_requests_by_status(served):
    count = ':tensorflow:serving:request_count{{model_name="{}",status="{}"}}'.format
    series = [
        count("m", "OK"),
        count("m", "INVALID_ARGUMENT"),
        count("", "NOT_FOUND"),
        ':tensorflow:serving:request_latency_count{API="predict",entrypoint="REST",model_name="m"}',
    ]
    before = [served.metric(name) for name in series]
    for path, inputs in [
        (PREDICT, [[1, 2]]),
        (PREDICT, [[3, 4]]),
        (PREDICT, 1),
        ("/v1/models/no:predict", 1),
    ]:
        served.post(path, {"inputs": inputs})
    assert [served.metric(name) - value for name, value in zip(series, before)] == [2, 1, 1, 2]


def test_cors_and_the_place_of_the_metrics(everything, served, tmp_path):
    assert served.request("OPTIONS", PREDICT).getheader("Access-Control-Allow-Origin") is None
    config = tmp_path / "monitoring"
    config.write_text('prometheus_config { enable: true, path: "/metrics" }')
    options = {"rest_api_enable_cors_support": True, "monitoring_config_file": str(config)}
    with model_servers.in_process(everything, enable_model_warmup=False, **options) as client:
        response = client.request("OPTIONS", PREDICT)
        assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (200, "*")
        assert b"graphkit_pending_requests" in client.request("GET", "/metrics").body
        assert client.request("GET", "/monitoring/prometheus/metrics").status == 404


def test_method_names_are_checked_only_on_request(tmp_path):
    with served_models.saving(tmp_path / "1") as signatures:
        x = tf.placeholder(tf.string, [None])
        signatures["serving_default"] = {"inputs": x}, {"outputs": tf.ones(tf.shape(x))}
    for checks, code in [(False, 200), (True, 400)]:
        with model_servers.in_process(tmp_path, enable_signature_method_name_check=checks) as client:
            assert client.post("/v1/models/default:regress", {"examples": [{}]})[0] == code


def test_other_tags_are_named_in_the_error(everything):
    with pytest.raises(tf.errors.OpError, match=r"It has the tags \[\['serve'\]\]"):
        with model_servers.in_process(everything, saved_model_tags="serve,gpu"):
            pass
