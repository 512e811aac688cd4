"""A model that TensorFlow 1.15.5 saved gives its answers to the real `tensorflow-serving-api` client."""

import os
import subprocess
from pathlib import Path

import model_servers
import pytest
import third_party

CLIENT = Path(__file__).with_name("real_client.py")


@pytest.mark.reference
def test_every_method_and_warm_up_records_of_every_kind(reference_python, tmp_path):
    def run(*words):
        environment = dict(os.environ, PYTHONPATH=str(third_party.installed(CLIENT)))
        done = subprocess.run(
            [reference_python("tf1"), CLIENT, *words], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]

    run("save", tmp_path)
    with model_servers.started("--model_name=m", f"--model_base_path={tmp_path}") as server:
        run("ask", tmp_path, server.grpc_address)
