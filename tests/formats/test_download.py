import hashlib
import io
import os
import tarfile

import pytest

from graphkit.formats import download, image_folders
from graphkit.graph.errors import DataLossError, UnavailableError
from tests.v1.file_probes import put


@pytest.mark.parametrize("algorithm", ["md5", "sha256"])
def test_a_file_is_fetched_once_and_again_if_it_is_damaged(algorithm, server, tmp_path):
    server.files["a"], path = b"content", tmp_path / "new" / "a"
    arguments = (server.url + "a", str(path), hashlib.new(algorithm, b"content").hexdigest())
    download.fetch(*arguments)
    download.fetch(*arguments)
    path.write_bytes(b"cont")
    download.fetch(*arguments)
    assert path.read_bytes() == b"content" and server.requests == ["a", "a"]


@pytest.mark.parametrize(
    "content, checksum, error",
    [(None, None, UnavailableError), ((b"ab", 9), None, UnavailableError), (b"ab", "0" * 64, DataLossError)],
)
def test_a_failed_download_leaves_nothing_and_says_what_goes_where(
    content, checksum, error, server, tmp_path
):
    server.files["a.gz"] = content
    with pytest.raises(error) as caught:
        download.fetch(server.url + "a.gz", str(tmp_path / "a.gz"), checksum)
    assert server.url + "a.gz" in str(caught.value) and str(tmp_path / "a.gz") in str(caught.value)
    assert os.listdir(tmp_path) == []


def test_a_failed_download_keeps_the_old_file(server, tmp_path):
    (tmp_path / "a").write_bytes(b"mine")
    with pytest.raises(DataLossError, match="a is short or damaged"):
        download.fetch(server.url + "a", str(tmp_path / "a"), "0" * 32)
    assert (tmp_path / "a").read_bytes() == b"mine"


@pytest.mark.parametrize("member, cut", [("../outside", 0), ("inside", 6)])
@pytest.mark.parametrize("has_filters", [True, False])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_bad_archive_unpacks_nothing(member, cut, has_filters, tmp_path, monkeypatch):
    if not has_filters:
        monkeypatch.setattr(download, "hasattr", lambda *_: False, raising=False)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("first"))
        archive.addfile(tarfile.TarInfo(member))
    (tmp_path / "a.tgz").write_bytes(buffer.getvalue()[: -cut or None])
    with pytest.raises(DataLossError, match="a.tgz"):
        download.extract(str(tmp_path / "a.tgz"), str(tmp_path))
    assert os.listdir(tmp_path) == ["a.tgz"]


def test_image_folders_skip_what_is_hidden(tmp_path):
    stray = "b/._1.png b/.cache/3.png b/notes.txt .git/5.png __MACOSX/6.png 7.png"
    for name in ["b/2.JPG", "b/1.png", "a/z/4.gif", *stray.split()]:
        put(str(tmp_path / name))
    paths, labels, names = image_folders.list_classes(tmp_path)
    assert [os.path.relpath(path, tmp_path) for path in paths] == ["a/z/4.gif", "b/1.png", "b/2.JPG"]
    assert (labels, names) == ([0, 1, 1], ["a", "b"])
    assert image_folders.list_classes(tmp_path, ["b", "a"]).labels == [0, 0, 1]
    with pytest.raises(ValueError, match="no subfolder 'c'"):
        image_folders.list_classes(tmp_path, ["c"])
