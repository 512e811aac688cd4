"""`graphkit serve` as a command: its flags, its start and its end."""

import http.client
import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import model_servers
import pytest
import served_models
from model_servers import until

from graphkit.cli import serve
from graphkit.cli.main import build_parser, main
from graphkit.graph import errors
from graphkit.server import serving
from graphkit.server.options import Options

PREDICT = "/v1/models/default:predict"


def options(line):
    return serve._options(build_parser().parse_args(["serve", *line.split()]))


def test_the_flags_of_tensorflow_serving():
    line = (
        "--port=9000 --rest_api_port 9001 --model_name=m --model_base_path=/models/m --enable_batching "
        "--enable_model_warmup=false --rest_api_enable_cors_support=1 --tensorflow_intra_op_parallelism=2 "
        "--flush_filesystem_caches=false --prefer_tflite_model=false --platform_config_file= "
        "--file_system_poll_wait_seconds=-1"
    )
    assert options(line) == Options(
        port=9000,
        rest_api_port=9001,
        model_name="m",
        model_base_path="/models/m",
        enable_batching=True,
        enable_model_warmup=False,
        rest_api_enable_cors_support=True,
        file_system_poll_wait_seconds=-1,
    )


@pytest.mark.parametrize(
    ("line", "ports"),
    [("m", (8500, 8501)), ("m --port=0", (0, 8501)), ("--model_base_path=m --port=9000", (9000, 0))],
)
def test_the_ports_by_default(line, ports):
    found = options(line)
    assert (found.host, found.port, found.rest_api_port) == ("127.0.0.1", *ports)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "give a PATH"),
        ("m --model_base_path=n", "takes the place"),
        ("m --port=0 --rest_api_port=0", "nothing could be served"),
        ("m --port=8501", "both 8501"),
        ("m --port=70000", "0 to 65535"),
        ("m --max_pending_requests=0", "an integer from 1"),
        ("m --drain_seconds=nan", "a number from 0"),
        ("--enable_batching m", "a PATH goes before"),
        ("m --prefer_tflite_model", "does not support --prefer_tflite_model"),
        ("m --platform_config_file=x", "does not support --platform_config_file"),
    ],
)
def test_flags_that_are_refused(line, cause, capsys):
    with pytest.raises(SystemExit):
        options(line)
    assert cause in capsys.readouterr().err


def test_a_path_without_a_model_is_refused(tmp_path, capsys):
    for path, cause in [(tmp_path, "is no export or SavedModel"), (tmp_path / "no", "is not a folder")]:
        with pytest.raises(SystemExit):
            main(["serve", str(path)])
        assert cause in capsys.readouterr().err


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, serving.__name__)
    monkeypatch.delattr("graphkit.server.serving")
    with pytest.raises(SystemExit):
        main(["serve", "m"])
    assert '".[serve]"' in capsys.readouterr().err


@pytest.mark.parametrize(("flag", "address"), [("port", "grpc_address"), ("rest_api_port", "rest_address")])
def test_a_port_in_use_is_refused(everything, served, flag, address):
    taken = {flag: int(getattr(served, address).rpartition(":")[2])}
    with pytest.raises(errors.UnavailableError, match="Cannot listen on 127.0.0.1"):
        with model_servers.in_process(everything, enable_model_warmup=False, **taken):
            pass


def is_listening(address):
    host, _, port = address.rpartition(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def test_it_follows_versions_and_answers_what_it_has_begun_after_sigterm(tmp_path):
    served_models.times(tmp_path / "m/1", 1)
    served_models.times(tmp_path / "2", 2)
    # A batch waits until it is full, which holds the first request until the second is whole.
    (tmp_path / "batching").write_text(
        "max_batch_size { value: 2 } batch_timeout_micros { value: 900000000 }"
    )
    flags = [
        "--enable_batching",
        f"--batching_parameters_file={tmp_path / 'batching'}",
        "--drain_seconds=600",
    ]
    flags += ["--file_system_poll_wait_seconds=0.02", "--rest_api_timeout_in_ms=0"]
    with ThreadPoolExecutor() as pool, model_servers.started(tmp_path / "m", *flags) as server:
        assert server.rest_address.startswith("127.0.0.1:") and server.grpc_address.startswith("127.0.0.1:")
        assert server.post(PREDICT, {"inputs": [1, 2]}) == (200, {"outputs": [1, 2]})
        (tmp_path / "2").rename(tmp_path / "m/2")
        until(lambda: server.states() == {2: "AVAILABLE", 1: "END"})
        assert "jaxlib/_jax" not in Path(f"/proc/{server.process.pid}/maps").read_text()

        first = pool.submit(server.predict, {"x": model_servers.floats(3)})
        second, body = http.client.HTTPConnection(server.rest_address), b'{"inputs": [4]}'
        second.request("POST", PREDICT, body[:-1], {"Content-Length": len(body)})
        until(lambda: server.metric("graphkit_pending_requests") == 2)
        server.process.send_signal(signal.SIGTERM)
        until(lambda: not is_listening(server.rest_address))
        second.send(body[-1:])
        assert json.load(second.getresponse()) == {"outputs": [8]}
        assert first.result()["y"] == [6]
        assert server.process.wait() == 0
        assert "Traceback" not in server.log()


@pytest.mark.slow
def test_a_drain_has_a_limit_and_the_configuration_is_read_again(tmp_path):
    served_models.times(tmp_path / "1", 1)
    config = tmp_path / "models.config"
    listing = 'model_config_list {{ config {{ name: "{}" base_path: "%s" }} }}' % tmp_path
    config.write_text(listing.format("a"))
    flags = [f"--model_config_file={config}", "--model_config_file_poll_wait_seconds=0.02"]
    with model_servers.started(*flags, "--drain_seconds=0", "--rest_api_timeout_in_ms=0") as server:
        config.write_text("model_config_list {")
        until(lambda: "stays as it was" in server.log())
        assert server.states("a") == {1: "AVAILABLE"}
        config.write_text(listing.format("default"))
        until(lambda: server.states() and not server.states("a"))

        stalled = http.client.HTTPConnection(server.rest_address)
        stalled.request("POST", PREDICT, b"{", {"Content-Length": 2})
        until(lambda: server.metric("graphkit_pending_requests") == 1)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 1 and "--drain_seconds" in server.log()
