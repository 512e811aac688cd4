"""`ask_server.py ADDRESS SIGNATURE FOLDER...` holds a server to the cases, with TensorFlow Serving's client.

Each model is named as its folder is. An empty SIGNATURE stands for all of them.
"""

import os
import sys

import grpc
import numpy as np
import served_cases
import tensorflow as tf
from tensorflow_serving.apis import classification_pb2, predict_pb2, prediction_service_pb2_grpc

REQUIRES = ["tensorflow-serving-api==1.15.0"]


def predicted(stub, spec, inputs):
    tensors = {name: tf.make_tensor_proto(x) for name, x in inputs.items()}
    response = stub.Predict(predict_pb2.PredictRequest(model_spec=spec, inputs=tensors))
    return {name: tf.make_ndarray(tensor) for name, tensor in response.outputs.items()}


def classified(stub, spec, inputs):
    request = classification_pb2.ClassificationRequest(model_spec=spec)
    request.input.example_list.examples.extend(map(tf.train.Example.FromString, inputs["inputs"]))
    rows = [row.classes for row in stub.Classify(request).result.classifications]
    return {
        "classes": np.array([[item.label.encode() for item in row] for row in rows], object),
        "scores": np.float32([[item.score for item in row] for row in rows]),
    }


if __name__ == "__main__":
    address, signature, *folders = sys.argv[1:]
    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
    for folder in folders:
        for case in served_cases.read(folder, signature):
            spec = {"name": os.path.basename(folder), "signature_name": case.signature}
            for ask in [predicted, classified] if "scores" in case.outputs else [predicted]:
                served_cases.require_same(ask(stub, spec, case.inputs), case.outputs)
                print("agrees")
