"""Under TensorFlow 1.15.5: `save FOLDER` writes a model, and `ask FOLDER ADDRESS` holds a server to it."""

import os
import sys

import grpc
import numpy as np
import served_models
import tensorflow as tf
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

DTYPES = "float16 float32 float64 int8 uint8 int32 int64 bool complex64".split()
PREDICTIONS = {
    "serving_default": {"x": np.float32([[1, 2], [3, 4]])},
    "pair": {"x": np.float32([[1, 2]]), "n": np.int64([2**40])},
    "total": {"x": np.float32([[1, 2]])},
    "words": {"words": np.array([b"blue", b"\xff"], object)},
    **{dtype: {"value": np.array([[-3, 0, 100]]).astype(dtype)} for dtype in DTYPES},
}


def addressed(request, signature=""):
    request.model_spec.name, request.model_spec.signature_name = "m", signature
    return request


def prediction(signature):
    request = addressed(predict_pb2.PredictRequest(), signature)
    for name, value in PREDICTIONS[signature].items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    return request


def with_examples(request):
    listed = request.input.example_list_with_context
    listed.context.features.feature["n"].int64_list.value.append(10)
    for x in (1, 4):
        listed.examples.add().features.feature["x"].float_list.value.append(x)
    return request


def requests():
    classify = with_examples(addressed(classification_pb2.ClassificationRequest(), "classify"))
    regress = with_examples(addressed(regression_pb2.RegressionRequest(), "regress"))
    both = with_examples(inference_pb2.MultiInferenceRequest())
    for name in ("classify", "regress"):
        addressed(both.tasks.add(method_name="tensorflow/serving/" + name), name)
    return classify, regress, both


def save(base):
    served_models.everything(base + "/7")
    os.mkdir(base + "/7/assets.extra")
    kinds = "predict_log", "classify_log", "regress_log", "multi_inference_log"
    with tf.io.TFRecordWriter(base + "/7/assets.extra/tf_serving_warmup_requests") as writer:
        for kind, request in zip(kinds, [prediction("words"), *requests()]):
            writer.write(prediction_log_pb2.PredictionLog(**{kind: {"request": request}}).SerializeToString())


def ask(base, address):
    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
    session = tf.Session()
    signatures = tf.saved_model.load(session, ["serve"], base + "/7").signature_def
    for name, inputs in PREDICTIONS.items():
        signature, response = signatures[name], stub.Predict(prediction(name))
        feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
        wanted = session.run({key: info.name for key, info in signature.outputs.items()}, feeds)
        found = {key: tf.make_ndarray(tensor) for key, tensor in response.outputs.items()}
        np.testing.assert_equal(found, wanted)
        assert all(found[key].dtype == wanted[key].dtype for key in wanted)
        assert (response.model_spec.version.value, response.model_spec.signature_name) == (7, name)

    classify, regress, both = requests()
    classified, regressed = stub.Classify(classify).result, stub.Regress(regress).result
    pairs = [[(item.label, item.score) for item in row.classes] for row in classified.classifications]
    assert pairs == [[("y", 10.5), ("-y", -10.5)], [("y", 12), ("-y", -12)]]
    assert [item.value for item in regressed.regressions] == [10.5, 12]
    first, second = stub.MultiInference(both).results
    assert (first.classification_result, second.regression_result) == (classified, regressed)

    request = addressed(get_model_metadata_pb2.GetModelMetadataRequest(metadata_field=["signature_def"]))
    described = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(request).metadata["signature_def"].Unpack(described)
    assert dict(described.signature_def) == dict(signatures)

    models = model_service_pb2_grpc.ModelServiceStub(channel)
    request = model_management_pb2.ReloadConfigRequest()
    config = request.config.model_config_list.config.add(
        name="m", base_path=base, model_platform="tensorflow"
    )
    config.model_version_policy.specific.versions.append(7)
    config.version_labels["stable"] = 7
    assert models.HandleReloadConfigRequest(request).status.error_code == 0
    (status,) = models.GetModelStatus(
        addressed(get_model_status_pb2.GetModelStatusRequest())
    ).model_version_status
    assert (status.version, status.state, status.status.error_code) == (7, status.AVAILABLE, 0)
    request = prediction("total")
    request.model_spec.version_label = "stable"
    assert stub.Predict(request).outputs["total"].float_val == [3]
    request.model_spec.version.value = 8
    assert stub.Predict.future(request).code() == grpc.StatusCode.NOT_FOUND


REQUIRES = ["tensorflow-serving-api==1.15.0"]

if __name__ == "__main__":
    {"save": save, "ask": ask}[sys.argv[1]](*sys.argv[2:])
