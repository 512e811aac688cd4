"""Stores on loopback, and the environment in which a client reaches nothing else."""

import contextlib
import logging
import os
import socket
import sys
import threading
import types

_OTHERS_SETTINGS = ("AWS_", "S3_", "GOOGLE_", "GCE_", "GCSFS_", "FSSPEC_", "BOTO_", "STORAGE_EMULATOR_")


def isolate(monkeypatch, s3_url, gs_url):
    """Dummy credentials, no files of settings, no proxy and no metadata server. Subprocesses inherit it."""
    for name in list(os.environ):
        if name.startswith(_OTHERS_SETTINGS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ENDPOINT_URL": s3_url,
        "AWS_MAX_ATTEMPTS": "1",
        "BOTO_CONFIG": os.devnull,
        "FSSPEC_CONFIG_DIR": os.devnull,
        "FSSPEC_GS_TOKEN": "anon",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",  # It would ask another service for a bucket's type.
        "GCSFS_NO_TELEMETRY": "true",
        "NO_GCE_CHECK": "true",
        "STORAGE_EMULATOR_HOST": gs_url,
        "no_proxy": "*",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    import fsspec.config

    for name in list(fsspec.config.conf):  # It has read the environment, perhaps long ago.
        monkeypatch.delitem(fsspec.config.conf, name)
    monkeypatch.setitem(fsspec.config.conf, "gs", {"token": "anon"})


def forget_clients():
    """A client keeps the credentials that it started with."""
    for module, kind in ("s3fs", "S3FileSystem"), ("gcsfs", "GCSFileSystem"):
        if module in sys.modules:
            getattr(sys.modules[module], kind).clear_instance_cache()


@contextlib.contextmanager
def refusing_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextlib.contextmanager
def gs_server():
    from gcp_storage_emulator.server import create_server

    with refusing_port() as port:
        pass
    with create_server("127.0.0.1", port, in_memory=True):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def s3_server():
    """moto at `.url`. `.requests` lists each (method, path), and those that `.refuses` says so of get 403."""
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    app = create_backend_app("s3")
    state = types.SimpleNamespace(requests=[], refuses=None)

    def serve(environ, respond):
        request = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        state.requests.append(request)
        state.authorization = environ.get("HTTP_AUTHORIZATION")
        if not (state.refuses and state.refuses(*request)):
            return app(environ, respond)
        environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        respond("403 Forbidden", [("Content-Type", "application/xml")])
        body = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
        return [] if request[0] == "HEAD" else [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    httpd = make_server("127.0.0.1", 0, serve, threaded=True)
    state.url = f"http://127.0.0.1:{httpd.server_port}"
    thread = threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    yield state
    httpd.shutdown()
    thread.join()
