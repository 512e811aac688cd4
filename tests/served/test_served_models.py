"""A detector, a wide-and-deep Estimator and BERT, saved by TensorFlow 1.15.5, give its answers everywhere."""

import base64
import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import model_servers
import numpy as np
import pytest
import served_cases
import third_party

import graphkit
from graphkit.cli.main import main

HERE = Path(__file__).parent
SCRIPTS = {"ssd_jpeg": "ssd", "ssd_pixels": "ssd", "wide_and_deep": "wide_and_deep", "bert": "bert"}
MODELS = ["ssd_jpeg", "wide_and_deep", "bert"]
DEFAULT = "serving_default"
pytestmark = pytest.mark.reference


def run(python, script, *words):
    """How many cases agreed."""
    has_packages = "\nREQUIRES = " in (HERE / script).read_text()
    environment = dict(
        os.environ, PYTHONPATH=str(third_party.installed(HERE / script)) if has_packages else ""
    )
    done = subprocess.run([python, HERE / script, *words], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.count("agrees")


@pytest.fixture(scope="module")
def saved(tmp_path_factory, reference_python):
    """Gives a model's folder, with saved_model/ and its cases."""
    root = tmp_path_factory.mktemp("served")

    def folder(name):
        if not (root / name / "cases.json").exists():
            run(reference_python("tf1"), f"save_{SCRIPTS[name]}.py", root)
        return root / name

    return folder


@pytest.fixture(scope="module")
def exported(saved):
    """Gives the same folder, once it has export/1."""

    @functools.cache
    def folder(name):
        assert main(["export", str(saved(name) / "saved_model"), str(saved(name) / "export" / "1")]) == 0
        return saved(name)

    return folder


@pytest.fixture(scope="module", params=["original", "export"])
def server(request, saved, exported, tmp_path_factory):
    """One `graphkit serve` for the three. It has `.signature`, as an export keeps only one."""
    for name in MODELS:
        if request.param == "original":
            shutil.copytree(saved(name) / "saved_model", saved(name) / "original" / "1")
        else:
            exported(name)
    entries = [
        f'config {{ name: "{name}" base_path: "{saved(name) / request.param}" model_platform: "tensorflow" }}'
        for name in MODELS
    ]
    config = tmp_path_factory.mktemp("server") / "models.config"
    config.write_text(f"model_config_list {{ {' '.join(entries)} }}")
    with model_servers.started(f"--model_config_file={config}") as client:
        client.signature = DEFAULT if request.param == "export" else ""
        yield client


def as_json(array):
    wrapped = np.frompyfunc(lambda item: {"b64": base64.b64encode(item).decode()}, 1, 1)
    return (wrapped(array) if array.dtype == object else array).tolist()


def require_same_json(found, wanted):
    def array(name):
        values = np.array(found[name], wanted[name].dtype)
        return np.frompyfunc(str.encode, 1, 1)(values) if values.dtype == object else values

    served_cases.require_same({name: array(name) for name in found}, wanted)


@pytest.mark.parametrize("name", MODELS)
def test_the_export_in_graphkit(name, exported):
    model = graphkit.load(exported(name) / "export" / "1")
    first, second = served_cases.read(exported(name), DEFAULT)
    for case in (first, second):
        served_cases.require_same(model(**case.inputs), case.outputs)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("source", ["saved_model", "export/1"])
def test_predict_on_files_as_people_have_them(name, source, saved, exported, tmp_path, capsys):
    folder = saved(name) if source == "saved_model" else exported(name)
    _, case = served_cases.read(folder, DEFAULT)
    if name == "ssd_jpeg":
        files = [("inputs", f"{n}.jpg", picture) for n, picture in enumerate(case.inputs["inputs"])]
    elif name == "wide_and_deep":
        files = [("inputs", "people.json", (folder / "features.json").read_bytes())]
    else:
        files = [(key, f"{key}.json", json.dumps(x.tolist()).encode()) for key, x in case.inputs.items()]
    words = ["predict", str(folder / source)]
    for key, file, content in files:
        (tmp_path / file).write_bytes(content)
        words += ["--input", f"{key}={tmp_path / file}"]
    assert main(words) == 0
    require_same_json(json.loads(capsys.readouterr().out.splitlines()[-1]), case.outputs)


def test_the_exports_in_current_tensorflow(exported, reference_python):
    assert run(reference_python("tf2"), "consume_export.py", *map(exported, MODELS)) == 2 * len(MODELS)


def curl(server, call, document):
    command = ["curl", "-sS", "--noproxy", "*", "-d", "@-", f"http://{server.rest_address}/v1/models/{call}"]
    answer = json.loads(subprocess.check_output(command, input=json.dumps(document), text=True))
    assert "error" not in answer, answer["error"]
    return answer


@pytest.mark.parametrize("name", MODELS)
def test_served_to_curl(name, server, saved):
    for case in served_cases.read(saved(name), server.signature):
        columns, (first, *others) = {key: as_json(x) for key, x in case.inputs.items()}, case.outputs
        instances = [dict(zip(columns, row)) for row in zip(*columns.values())]
        call, chosen = f"{name}:predict", {"signature_name": case.signature}
        outputs = curl(server, call, chosen | {"inputs": columns})["outputs"]
        rows = curl(server, call, chosen | {"instances": instances})["predictions"]
        if not others:  # A lone output has no name.
            outputs, rows = {first: outputs}, [{first: row} for row in rows]
        require_same_json(outputs, case.outputs)
        require_same_json({key: [row[key] for row in rows] for key in rows[0]}, case.outputs)


def test_features_are_classified_for_curl(server, saved):
    folder = saved("wide_and_deep")
    people = json.loads((folder / "features.json").read_text())
    examples = [{key: value for key, value in person.items() if value != []} for person in people]
    rows = curl(server, "wide_and_deep:classify", {"examples": examples})["results"]
    found = {key: [[pair[i] for pair in row] for row in rows] for i, key in enumerate(["classes", "scores"])}
    require_same_json(found, served_cases.read(folder, DEFAULT)[-1].outputs)


def test_served_to_tensorflow_servings_client(server, saved, reference_python):
    words = server.grpc_address, server.signature, *map(saved, MODELS)
    assert run(reference_python("tf1"), "ask_server.py", *words) == (8 if server.signature else 12)


@pytest.mark.parametrize("name", ["ssd_pixels", "bert"])
def test_in_onnx_runtime_at_two_batch_sizes(name, saved, tmp_path):
    import onnxruntime

    path = str(tmp_path / "model.onnx")
    assert main(["export", str(saved(name) / "saved_model"), path, "--format", "onnx"]) == 0
    model = onnxruntime.InferenceSession(path)
    first, second = served_cases.read(saved(name))
    for case in (first, second):
        found = model.run(list(case.outputs), case.inputs)
        served_cases.require_same(dict(zip(case.outputs, found)), case.outputs)
