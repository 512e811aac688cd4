"""`tf.gfile` and records in buckets."""

import gc
import os
import subprocess
import sys

import bucket_servers
import numpy as np
import pytest
import tensorflow as tf

import graphkit
from graphkit.formats import files, storage

errors = tf.errors


def put(path, data=b""):
    with tf.gfile.GFile(path, "wb") as file:
        file.write(data)


def get(path):
    with tf.gfile.GFile(path, "rb") as file:
        return file.read()


def run(code, *args):
    return subprocess.run(
        [sys.executable, "-c", "import sys, graphkit as tf\n" + code, *args], capture_output=True, text=True
    )


def test_writes_show_at_flush_and_close(any_bucket):
    path = f"{any_bucket}/a/b.txt"
    with tf.gfile.GFile(path, "w") as file:
        file.write("one\n")
        assert not tf.gfile.Exists(path)
        file.flush()
        assert get(path) == b"one\n"
        file.write("twö\n")
        assert file.tell() == file.size() == 9
    with tf.gfile.GFile(path, "a") as file:
        assert file.tell() == 9
        file.write("three")
    assert tf.gfile.GFile(path).readlines() == ["one\n", "twö\n", "three"]
    with tf.gfile.GFile(f"{any_bucket}/new", "a+") as file:
        file.write("x")
        assert file.read() == "x"
        file.write("yz")
        assert file.read() == "yz"
    put(path)
    assert get(path) == b"" and tf.gfile.Stat(path).length == 0


def test_a_long_file_is_read_in_few_requests(bucket, s3_server):
    data = np.random.default_rng(0).bytes(3_000_000)
    put(f"{bucket}/long", data)
    s3_server.requests.clear()
    with tf.gfile.GFile(f"{bucket}/long", "rb") as file:
        assert b"".join(iter(lambda: file.read(1000), b"")) == data
        assert len(s3_server.requests) <= 6
        for offset in (2_999_990, 5, 262_140, 3_000_000, 4_000_000):
            file.seek(offset)
            assert file.read(20) == data[offset : offset + 20]
        file.seek(-7, 2)
        assert file.read() == data[-7:]


@pytest.mark.parametrize("size", [-1, 1000])
def test_a_file_that_was_replaced_after_opening_is_not_cut(bucket, size):
    put(f"{bucket}/state", b"short")
    with storage.open(f"{bucket}/state") as file:
        put(f"{bucket}/state", b"a longer one")
        assert file.read(size) == b"a longer one"


def test_folders(any_bucket):
    root = any_bucket
    assert tf.gfile.IsDirectory(root) and tf.gfile.ListDirectory(root) == []
    tf.gfile.MakeDirs(f"{root}/a/b/c")
    tf.gfile.MakeDirs(f"{root}/a/b/")
    tf.gfile.MkDir(root)
    put(f"{root}/a/x[1]", b"123")
    put(f"{root}/a.txt")
    assert tf.gfile.ListDirectory(f"{root}/a/b/c") == []
    assert list(tf.gfile.Walk(f"{root}/a")) == [
        (f"{root}/a", ["b"], ["x[1]"]),
        (f"{root}/a/b", ["c"], []),
        (f"{root}/a/b/c", [], []),
    ]
    assert get(f"{root}//a/./b/../x[1]") == b"123"
    with pytest.raises(errors.FailedPreconditionError):
        tf.gfile.MakeDirs(f"{root}/a.txt")
    for call in (tf.gfile.Remove, get):
        for folder in (root, f"{root}/a"):
            with pytest.raises(errors.FailedPreconditionError):
                call(folder)
    tf.gfile.Rename(f"{root}/a", f"{root}/moved")
    tf.gfile.DeleteRecursively(f"{root}/moved/b/c")
    assert tf.gfile.ListDirectory(root) == ["a.txt", "moved"]
    assert tf.gfile.ListDirectory(f"{root}/moved/") == ["b", "x[1]"]
    tf.gfile.DeleteRecursively(root)
    assert tf.gfile.ListDirectory(root) == []
    for call in (tf.gfile.DeleteRecursively, tf.gfile.ListDirectory, tf.gfile.Stat, get):
        with pytest.raises(errors.NotFoundError, match=f"{root}/moved"):
            call(f"{root}/moved")


def test_patterns(any_bucket):
    for name in ("a/1.txt", "a/2.bin", "a/deep/3.txt", "b/4.txt", "ab"):
        put(f"{any_bucket}/{name}")
    expected = {
        "a/*": ["a/1.txt", "a/2.bin", "a/deep"],
        "*/*.txt": ["a/1.txt", "b/4.txt"],
        "a*": ["a", "ab"],
        "a*/": ["a/"],
        "?/deep/[0-9].txt": ["a/deep/3.txt"],
        "ab": ["ab"],
        "absent/*": [],
    }
    for pattern, names in expected.items():
        assert tf.gfile.Glob(f"{any_bucket}/{pattern}") == [f"{any_bucket}/{name}" for name in names]


def test_copies_and_moves_between_stores(bucket, gs_bucket, tmp_path):
    places = [
        f"{tmp_path}/a",
        f"{bucket}/a",
        f"{bucket}/b",
        f"{gs_bucket}/a",
        f"{gs_bucket}/b",
        f"{tmp_path}/b",
    ]
    put(places[0], b"data")
    for source, target in zip(places, places[1:]):
        tf.gfile.Copy(source, target)
        with pytest.raises(errors.AlreadyExistsError):
            tf.gfile.Rename(source, target)
        tf.gfile.Rename(source, target, overwrite=True)
        tf.gfile.Rename(target, target, overwrite=True)
        tf.gfile.Copy(target, target, overwrite=True)
        assert get(target) == b"data" and not tf.gfile.Exists(source)
    assert os.listdir(tmp_path) == ["b"]
    for call in (tf.gfile.Copy, tf.gfile.Rename):
        for source, target in (places[:2], places[1:3], places[1::-1]):
            with pytest.raises(errors.NotFoundError, match=source):
                call(source, target)


def test_a_folder_does_not_move_over_others_files(bucket):
    put(f"{bucket}/a/x")
    put(f"{bucket}/b/y")
    for source, target in ("a", "b"), ("a", "b/y"), ("a/x", "b"):
        with pytest.raises(errors.FailedPreconditionError):
            tf.gfile.Rename(f"{bucket}/{source}", f"{bucket}/{target}", overwrite=True)
    with pytest.raises(errors.InvalidArgumentError):
        tf.gfile.Rename(f"{bucket}/a", f"{bucket}//a/inner")
    assert storage.find(bucket) == ["a/x", "b/y"]


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_records(any_bucket, compression):
    records = [b"", b"one", bytes(300_000), b"last"]
    for shard in range(2):
        with tf.io.TFRecordWriter(f"{any_bucket}/data/{shard}.tfrecord", compression) as writer:
            for record in records:
                writer.write(record)
    options = tf.io.TFRecordOptions(compression)
    assert list(tf.io.tf_record_iterator(f"{any_bucket}/data/0.tfrecord", options)) == records
    names = tf.data.Dataset.list_files(f"{any_bucket}/data/*", shuffle=False)
    dataset = tf.data.TFRecordDataset(names, compression).cache(f"{any_bucket}/cache").repeat(2)
    assert tf.Session().run(dataset.batch(99).make_one_shot_iterator().get_next()).tolist() == records * 4


def test_ops_that_read_and_write(bucket):
    path, session = f"{bucket}/in/words.csv", tf.Session()
    session.run(tf.write_file(path, "a,1\nb,2\n"))

    def elements(dataset):
        return np.asarray(session.run(dataset.batch(9).make_one_shot_iterator().get_next())).tolist()

    assert session.run(tf.read_file(path)) == b"a,1\nb,2\n"
    assert session.run(tf.matching_files(f"{bucket}/*/*.csv")).tolist() == [path.encode()]
    assert elements(tf.data.TextLineDataset(path)) == [b"a,1", b"b,2"]
    assert elements(tf.data.FixedLengthRecordDataset(path, 4)) == [b"a,1\n", b"b,2\n"]
    assert elements(tf.data.experimental.CsvDataset(path, [0], select_cols=[1])) == [[1, 2]]
    table = tf.contrib.lookup.index_table_from_file(path)
    queue = tf.FIFOQueue(2, tf.string)
    session.run([tf.tables_initializer(), queue.enqueue_many([[path, path]])])
    assert session.run(table.lookup(tf.constant(["b,2", "c"]))).tolist() == [1, -1]
    assert session.run(tf.TextLineReader().read(queue)[1]) == b"a,1"
    assert session.run(tf.WholeFileReader().read(queue)[1]) == b"a,1\nb,2\n"
    assert tf.feature_column.categorical_column_with_vocabulary_file("word", path).vocabulary_size == 2


def test_a_failed_write_keeps_the_old_file(bucket, s3_server):
    path = f"{bucket}/file"
    put(path, b"old")
    for opened in (storage.open(path, "wb"), storage.open(path, "ab"), files.replacing(path)):
        with pytest.raises(KeyError), opened as file:
            file.write(b"half")
            raise KeyError
    s3_server.refuses = lambda method, _: method == "PUT"
    file, records = tf.gfile.GFile(path, "w"), tf.io.TFRecordWriter(path)
    file.write("new")
    for call in (file.flush, records.flush, records.close, lambda: tf.gfile.Rename(path, path + "2")):
        with pytest.raises(errors.PermissionDeniedError, match=f"{path}.*Access Denied"):
            call()
    assert get(path) == b"old"
    s3_server.refuses = None
    file.close()
    assert get(path) == b"new"


def test_a_later_read_raises_tensorflows_error(bucket, s3_server):
    put(f"{bucket}/file", bytes(1 << 20))
    with tf.io.TFRecordWriter(f"{bucket}/records") as writer:
        writer.write(b"first")
        writer.write(bytes(1 << 20))
    file, records = tf.gfile.GFile(f"{bucket}/file", "rb"), tf.io.tf_record_iterator(f"{bucket}/records")
    assert (file.read(1), next(records)) == (b"\0", b"first")
    s3_server.refuses = lambda *_: True
    for call in (file.read, file.readline, lambda: next(records), lambda: tf.gfile.Exists(f"{bucket}/x")):
        with pytest.raises(errors.PermissionDeniedError, match=bucket):
            call()


def test_no_such_bucket(any_bucket):
    absent = f"{any_bucket}-absent"
    assert not tf.gfile.Exists(f"{absent}/file") and not tf.gfile.IsDirectory(absent)
    for call in (put, tf.gfile.MakeDirs, tf.gfile.MkDir, tf.summary.FileWriter):
        with pytest.raises(errors.NotFoundError, match=f"The bucket {absent[5:]} does not exist"):
            call(f"{absent}/file")
    with pytest.raises(errors.InvalidArgumentError, match="names no bucket"):
        tf.gfile.Exists(any_bucket[:5])


def test_cloud_storage_denies(s3_server, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", s3_server.url)  # Any server that says 403 will do.
    s3_server.refuses = lambda *_: True
    for call in (put, get, tf.gfile.Exists, tf.gfile.MakeDirs):
        with pytest.raises(errors.PermissionDeniedError, match="gs://bucket/file; Permission denied"):
            call("gs://bucket/file")


def test_a_full_disk_sends_nothing(bucket):
    put(f"{bucket}/file", b"old")
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
with tf.gfile.GFile(sys.argv[1], "wb") as file:
    file.write(bytes(2 << 20))
"""
    assert "File too large for the local copy" in run(code, f"{bucket}/file").stderr
    assert get(f"{bucket}/file") == b"old"


@pytest.mark.slow
def test_threads_and_forked_processes(bucket):
    code = """
import multiprocessing.pool
def copy(number):
    with tf.gfile.GFile(f"{sys.argv[1]}/{number}", "w") as file:
        file.write(str(number))
    return int(tf.gfile.GFile(file.name).read())
held = tf.gfile.GFile(sys.argv[1] + "/held", "w")
held.write("once")
assert multiprocessing.pool.ThreadPool(16).map(copy, range(32)) == list(range(32))
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(copy, range(4)) == list(range(4))
"""
    done = run(code, bucket)
    assert done.returncode == 0, done.stderr
    assert get(f"{bucket}/held") == b"once"


@pytest.mark.slow
def test_a_file_of_several_parts(any_bucket, tmp_path):
    data = np.random.default_rng(0).bytes(110 << 20)
    with tf.io.TFRecordWriter(f"{any_bucket}/long") as writer:
        writer.write(data)
    tf.gfile.Rename(f"{any_bucket}/long", f"{any_bucket}/moved")
    tf.gfile.Copy(f"{any_bucket}/moved", tmp_path / "copy")
    for path in (f"{any_bucket}/moved", tmp_path / "copy"):
        assert [record == data for record in tf.io.tf_record_iterator(path)] == [True]


def test_no_credentials(bucket, monkeypatch, request):
    request.addfinalizer(bucket_servers.forget_clients)
    bucket_servers.forget_clients()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    for call in (put, get, tf.gfile.Exists, tf.gfile.Glob):
        with pytest.raises(errors.UnauthenticatedError, match=f"{bucket}/file.*credentials"):
            call(f"{bucket}/file")


def test_tensorflows_variables(bucket, s3_server, monkeypatch):
    put(f"{bucket}/file", b"data")
    monkeypatch.setenv("S3_USE_HTTPS", "0")
    with bucket_servers.refusing_port() as port:
        monkeypatch.setenv("S3_ENDPOINT", f"127.0.0.1:{port}")
        with pytest.raises(errors.UnknownError, match=f"{bucket}/file; The connection failed.*{port}"):
            tf.gfile.Exists(f"{bucket}/file")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("S3_ENDPOINT", s3_server.url.removeprefix("http://"))
        monkeypatch.setenv("AWS_REGION", "eu-west-2")
        assert get(f"{bucket}/file") == b"data"
    assert "/eu-west-2/s3/" in s3_server.authorization


def test_a_dropped_file_is_sent(bucket):
    file = storage.open(f"{bucket}/file", "wb")
    file.write(b"data")
    file.cycle = file
    del file
    gc.collect()
    assert get(f"{bucket}/file") == b"data"


def test_open_files_are_sent_at_exit(bucket, s3_server, monkeypatch):
    # Unlike an address, a name is looked up in a pool of threads, and Python has closed those by then.
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.url.replace("127.0.0.1", "localhost"))
    code = """
file, records = tf.gfile.GFile(sys.argv[1] + "/file", "w"), tf.io.TFRecordWriter(sys.argv[1] + "/z", "GZIP")
file.write("text")
records.write(b"record")
"""
    done = run(code, bucket)
    assert (done.returncode, done.stderr) == (0, "")
    assert get(f"{bucket}/file") == b"text"
    assert list(tf.io.tf_record_iterator(f"{bucket}/z", "GZIP")) == [b"record"]


def test_local_files_need_no_client_and_buckets_name_the_extra(s3_server, tmp_path):
    code = """
tf.summary.FileWriter(sys.argv[1]).close()
tf.gfile.Copy(*tf.gfile.Glob(sys.argv[1] + "/*"), sys.argv[1] + "/copy")
assert "fsspec" not in sys.modules
sys.modules["s3fs"] = None
tf.gfile.GFile("s3://bucket/file", "w").write("")
"""
    assert 'UnsupportedError: s3://bucket/file needs the extra for buckets: pip install ".[buckets]"' in (
        run(code, str(tmp_path)).stderr
    )


def test_other_schemes_are_refused():
    with pytest.raises(graphkit.UnsupportedError, match="hdfs://host/a"):
        tf.gfile.Exists("hdfs://host/a")
