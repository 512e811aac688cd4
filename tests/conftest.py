"""`import tensorflow` gives graphkit in every test, and each test starts with an empty default graph."""

import errno
import gc
import http.server
import os
import signal
import subprocess
import threading
import types
import urllib.request
import uuid
from pathlib import Path

import bucket_servers
import pytest

import graphkit
from graphkit.compiler import pipeline
from graphkit.runtime.devices import Devices

graphkit.install()
pipeline.verifies = True
# A shell starts background jobs with Ctrl-C ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """Full collections, which walk over every test and module, would take a tenth of a suite's time."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], 300)


@pytest.fixture(autouse=True)
def fresh_graph():
    graphkit.reset_default_graph()


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Sessions choose their ways of running as they would on a GPU, and so compile from the first run."""
    monkeypatch.setattr(Devices, "is_cpu", False)


@pytest.fixture(params=["as on a CPU", "as on a GPU"])
def on_either_device(request):
    if request.param == "as on a GPU":
        request.getfixturevalue("as_on_a_gpu")


@pytest.fixture
def no_downloads(monkeypatch):
    """Fails a test that tries to fetch anything but a loopback address."""
    urlopen = urllib.request.urlopen

    def guarded(url, **options):
        assert url.startswith("http://127.0.0.1:"), f"a test tried to download {url}"
        return urlopen(url, **options)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(urllib.request, "urlopen", guarded)


@pytest.fixture
def server(no_downloads):
    """A loopback server at `.url`. `.files` maps a name to its bytes, or to those and a false length."""
    files, requests = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path[1:])
            content = files.get(self.path[1:])
            if content is None:
                return self.send_error(404)
            body, length = content if isinstance(content, tuple) else (content, len(content))
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        yield types.SimpleNamespace(
            url=f"http://127.0.0.1:{httpd.server_port}/", files=files, requests=requests
        )
        httpd.shutdown()
        thread.join()


@pytest.fixture(scope="session")
def reference_python():
    """Gives the Python of real TensorFlow: "tf1" for 1.15.5, "tf2" for the current one."""
    script = Path(__file__).parents[1] / "scripts" / "reference-env"
    return lambda name: subprocess.check_output([script, name], text=True).strip()


@pytest.fixture(scope="session")
def _stores():
    with bucket_servers.s3_server() as s3, bucket_servers.gs_server() as gs_url:
        yield s3, gs_url


@pytest.fixture
def s3_server(_stores, monkeypatch):
    """The S3 server on loopback that clients now use. Set `.refuses(method, path)` to have requests fail."""
    server, gs_url = _stores
    bucket_servers.isolate(monkeypatch, server.url, gs_url)
    server.requests.clear()
    yield server
    server.refuses = None
    graphkit.summary.FileWriterCache.clear()


@pytest.fixture
def bucket(s3_server):
    """A new, empty "s3://name", which subprocesses reach too."""
    import s3fs

    name = f"bucket-{uuid.uuid4().hex[:12]}"
    s3fs.S3FileSystem().mkdir(name)
    return f"s3://{name}"


@pytest.fixture
def gs_bucket(s3_server):
    """The same for "gs://name", on an emulator that is used anonymously."""
    import gcsfs

    name = f"bucket-{uuid.uuid4().hex[:12]}"
    gcsfs.GCSFileSystem(project="tests", token="anon").mkdir(name)
    return f"gs://{name}"


@pytest.fixture(params=["bucket", "gs_bucket"])
def any_bucket(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """A local folder in which, as under gcsfuse, only files can be renamed."""

    def files_only(rename):
        def renaming(source, target, **options):
            if os.path.isdir(source) and os.fsdecode(source).startswith(str(tmp_path / "mount")):
                raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))
            rename(source, target, **options)

        return renaming

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, files_only(getattr(os, name)))
    (tmp_path / "mount").mkdir()
    return str(tmp_path / "mount")
