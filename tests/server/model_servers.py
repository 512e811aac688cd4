"""Starts `graphkit serve` on free loopback ports, and talks to it.

with model_servers.started(folder, "--model_name=m") as server:
    code, answer = server.post("/v1/models/m:predict", {"instances": [[1.0]]})
    # server.rest_address and server.grpc_address are "127.0.0.1:PORT", for other clients.
"""

import contextlib
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np

from graphkit.formats import tensor_proto
from graphkit.runtime import settings
from graphkit.server import protos, serving
from graphkit.server.options import ANY_PORT, Options

COMMAND = [sys.executable, "-m", "graphkit", "serve"]
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
_RESPONSES = {
    "Classify": "ClassificationResponse",
    "Regress": "RegressionResponse",
    "HandleReloadConfigRequest": "ReloadConfigResponse",
}


class Client:
    def __init__(self, rest_address, grpc_address):
        self.rest_address, self.grpc_address = rest_address, grpc_address
        self.channel = grpc_address and grpc.insecure_channel(grpc_address, CHANNEL_OPTIONS)

    def request(self, verb, path, body=None, headers=None):
        """The HTTP response, with its bytes as `.body`."""
        with contextlib.closing(http.client.HTTPConnection(self.rest_address)) as connection:
            connection.request(verb, path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response

    def get(self, path):
        response = self.request("GET", path)
        return response.status, json.loads(response.body)

    def post(self, path, document, headers=None):
        """The status and the parsed answer. `document` may also be the bytes to send."""
        body = document if isinstance(document, bytes) else json.dumps(document)
        response = self.request("POST", path, body, headers)
        return response.status, json.loads(response.body)

    def method(self, name):
        service = "Model" if name in ("GetModelStatus", "HandleReloadConfigRequest") else "Prediction"
        return self.channel.unary_unary(
            f"/tensorflow.serving.{service}Service/{name}",
            lambda request: request.SerializeToString(),
            getattr(protos, _RESPONSES.get(name, f"{name}Response")).FromString,
        )

    def predict(self, inputs, timeout=None, **options):
        """Arrays in and out, over gRPC."""
        response = self.method("Predict")(predict_request(inputs, **options), timeout=timeout)
        return {name: tensor_proto.array_from_proto(tensor) for name, tensor in response.outputs.items()}

    def states(self, name="default"):
        listed = self.get(f"/v1/models/{name}")[1].get("model_version_status", [])
        return {int(entry["version"]): entry["state"] for entry in listed}

    def metric(self, series):
        """The value of one line, such as 'name{label="x"}'."""
        lines = self.request("GET", "/monitoring/prometheus/metrics").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"{series} "))

    def close(self):
        if self.channel:
            self.channel.close()


def predict_request(inputs, output_filter=(), name="default", **spec):
    tensors = {key: tensor_proto.array_to_proto(value) for key, value in inputs.items()}
    return protos.PredictRequest(
        model_spec={"name": name, **spec}, inputs=tensors, output_filter=output_filter
    )


def floats(*values):
    return np.array(values, np.float32)


def until(condition, seconds=300):
    """Waits for what another thread or process is sure to bring about."""
    limit = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.01)


@contextlib.contextmanager
def started(*words):
    """A `Client` of the command with these arguments, once it serves. It also has `.process` and `.log()`."""
    with tempfile.NamedTemporaryFile() as log:
        command = [*COMMAND, "--port=auto", "--rest_api_port=auto", *map(str, words)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                line, read_log = process.stdout.readline(), Path(log.name).read_text
                assert line.startswith("Serving"), f"The server did not start:\n{read_log()}"
                places = dict(re.findall(r"(REST|gRPC) on (\S+)", line))
                with contextlib.closing(Client(places.get("REST"), places.get("gRPC"))) as client:
                    client.process, client.log = process, read_log
                    yield client
            finally:
                process.kill()


@contextlib.contextmanager
def in_process(path="", **options):
    """The same in this process, which is quicker. It sees new versions only at `.catalog.poll()`."""
    given = {"port": ANY_PORT, "rest_api_port": ANY_PORT, "file_system_poll_wait_seconds": 0, **options}
    with settings.using(engine="native"):
        server = serving.Server(Options(model_base_path=str(path), **given))
        try:
            with contextlib.closing(Client(server.rest_address, server.grpc_address)) as client:
                client.catalog = server.catalog
                yield client
        finally:
            server.stop()
