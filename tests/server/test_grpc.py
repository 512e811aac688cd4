"""The gRPC services. `test_real_client.py` holds their bytes to TensorFlow Serving's own client."""

import grpc
import model_servers
import numpy as np
import pytest
import tensorflow as tf
from model_servers import floats, predict_request

from graphkit.server import protos

CODES = grpc.StatusCode
X = {"x": floats([1, 2])}


def refusal(call, *args, **options):
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **options)
    return caught.value.code(), caught.value.details()


def example(x):
    feature = tf.train.Feature(float_list=tf.train.FloatList(value=[x]))
    return tf.train.Example(features=tf.train.Features(feature={"x": feature})).SerializeToString()


def test_predict_lists_its_values_and_names_the_version(served):
    response = served.method("Predict")(predict_request(X, name="m"))
    assert response.outputs["y"].float_val == [2.5, 3] and not response.outputs["y"].tensor_content
    spec = response.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("m", 3, "serving_default")


@pytest.mark.parametrize("dtype", "float16 float32 float64 int8 uint8 int32 int64 bool complex64".split())
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_values_come_back_as_they_went(served, dtype, shape):
    value = np.asarray(np.random.default_rng(0).integers(-100, 100, shape)).astype(dtype)
    found = served.predict({"value": value}, name="m", signature_name=dtype)["same"]
    np.testing.assert_array_equal(found, value, strict=True)


def test_strings_and_an_output_filter(served):
    words = {"words": np.array([b"green", b"\xff\0"], object)}
    found = served.predict(words, name="m", signature_name="words", output_filter=["same", "ids"])
    assert {k: x.tolist() for k, x in found.items()} == {"ids": [1, -1], "same": [b"green", b"\xff\0"]}


@pytest.mark.parametrize(
    ("inputs", "options", "code", "cause"),
    [
        (X, {"name": ""}, CODES.INVALID_ARGUMENT, "no name"),
        (X, {"name": "é" * 20000}, CODES.NOT_FOUND, "Servable not found for request: Latest(éé"),
        (X, {"version": {"value": 0}}, CODES.NOT_FOUND, "Specific(m, 0)"),
        (X, {"signature_name": "no"}, CODES.FAILED_PRECONDITION, 'signature key "no" not found'),
        (X, {"signature_name": "sparse"}, CODES.UNIMPLEMENTED, "is sparse"),
        (X, {"output_filter": ["z"]}, CODES.INVALID_ARGUMENT, "alias not found in signature: z"),
        (X, {"output_filter": ["y", "y"]}, CODES.INVALID_ARGUMENT, "duplicate output tensor alias: y"),
        ({}, {}, CODES.INVALID_ARGUMENT, "Missing but required: {x}"),
        ({"z": X["x"]}, {}, CODES.INVALID_ARGUMENT, "Sent extra: {z}"),
        ({"x": np.ones((1, 2))}, {}, CODES.INVALID_ARGUMENT, "must be float32, but is float64"),
        ({"x": floats(1, 2)}, {}, CODES.INVALID_ARGUMENT, "must have the shape [-1, 2]"),
        ({"x": np.ones((9000, 2), np.float32)}, {}, CODES.RESOURCE_EXHAUSTED, "larger than max"),
        ({"x": np.broadcast_to(np.float32(1), (1 << 40, 2))}, {}, CODES.RESOURCE_EXHAUSTED, "past the limit"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(served, inputs, options, code, cause):
    found = refusal(served.predict, inputs, **{"name": "m", **options})
    assert found[0] == code and cause in found[1]


def test_damaged_messages_are_invalid_arguments(served):
    request = predict_request(X, name="m")
    request.inputs["x"].tensor_content = b"abc"
    assert refusal(served.method("Predict"), request)[0] == CODES.INVALID_ARGUMENT
    raw = served.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    assert refusal(raw, b"\xff\xff")[0] == CODES.INVALID_ARGUMENT
    assert refusal(raw, b"") == (CODES.INVALID_ARGUMENT, "Missing ModelSpec")


def tasks(*pairs):
    listed = [
        {"model_spec": {"name": "m", "signature_name": name}, "method_name": f"tensorflow/serving/{method}"}
        for name, method in pairs
    ]
    return protos.MultiInferenceRequest(tasks=listed, input={"example_list": {"examples": [example(3)]}})


def test_multi_inference(served):
    infer = served.method("MultiInference")
    first, second = infer(tasks(("regress", "regress"), ("classify", "classify"))).results
    assert (
        first.model_spec.signature_name == "regress" and first.regression_result.regressions[0].value == 1.5
    )
    classes = second.classification_result.classifications[0].classes
    assert [(item.label, item.score) for item in classes] == [("y", 1.5), ("-y", -1.5)]
    assert refusal(infer, tasks())[0] == CODES.INVALID_ARGUMENT
    assert "Duplicate" in refusal(infer, tasks(("regress", "regress"), ("regress", "regress")))[1]
    assert refusal(infer, tasks(("regress", "predict")))[0] == CODES.UNIMPLEMENTED


def test_no_examples_and_unknown_metadata_are_refused(served):
    spec = {"name": "m", "signature_name": "regress"}
    assert refusal(served.method("Regress"), protos.ExamplesRequest(model_spec=spec))[1] == "Input is empty."
    request = protos.GetModelMetadataRequest(model_spec=spec, metadata_field=["other"])
    assert refusal(served.method("GetModelMetadata"), request)[0] == CODES.INVALID_ARGUMENT


def test_a_unix_socket_tensor_content_and_the_health_check(everything, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    options = {"enable_serialization_as_tensor_content": True, "enable_grpc_healthcheck_service": True}
    with model_servers.in_process(everything, port=0, rest_api_port=0, grpc_socket_path=str(path), **options):
        client = model_servers.Client(None, f"unix:{path}")
        assert (
            client.method("Predict")(predict_request(X)).outputs["y"].tensor_content
            == floats(2.5, 3).tobytes()
        )
        assert client.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"  # SERVING
        client.close()


def test_tls(everything, tmp_path):
    key, certificate = self_signed()
    (tmp_path / "tls").write_text(str(protos.SSLConfig(server_key=key, server_cert=certificate)))
    with model_servers.in_process(everything, ssl_config_file=str(tmp_path / "tls")) as client:
        assert refusal(client.predict, X)[0] == CODES.UNAVAILABLE
        client.close()
        credentials = grpc.ssl_channel_credentials(certificate)
        client.channel = grpc.secure_channel(client.grpc_address, credentials, model_servers.CHANNEL_OPTIONS)
        assert client.predict(X)["y"].tolist() == [[2.5, 3]]


def self_signed():
    """With `cryptography`, which moto brings along."""
    import datetime
    import ipaddress

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.derive_private_key(12345, ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    valid = datetime.datetime(2020, 1, 1), datetime.datetime(2120, 1, 1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid).add_extension(address, False)
    return (
        key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()),
        builder.sign(key, hashes.SHA256()).public_bytes(forms.Encoding.PEM),
    )
