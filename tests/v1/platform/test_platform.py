import logging
import os
import pathlib
import subprocess
import sys

import pytest
from tensorflow.python.util import deprecation

import graphkit as tf
from graphkit.graph.errors import UnsupportedError
from graphkit.v1 import api, namespace

FLAGS = """
import logging, graphkit as tf
tf.app.flags.DEFINE_integer(flag_name="steps", default_value=1, docstring="How many.")
tf.flags.DEFINE_bool("fast", True, "")
tf.flags.DEFINE_list("sizes", [], "")
tf.flags.DEFINE_string("log_dir", "logs", "")
FLAGS = tf.flags.FLAGS
"""


def run(source, *arguments):
    env = {**os.environ, "PYTHONPATH": str(pathlib.Path(tf.__file__).parents[1])}
    return subprocess.run([sys.executable, "-c", source, *arguments], capture_output=True, text=True, env=env)


def test_flags_parse_when_first_read():
    source = (
        FLAGS + "FLAGS.fast = 0; print(FLAGS.is_parsed(), FLAGS.steps, FLAGS.sizes, 'steps' in FLAGS.__flags)"
    )
    assert run(source, "--steps=3", "--sizes", "a,b").stdout == "False 3 ['a', 'b'] True\n"


def test_app_run_passes_unknown_arguments_and_exits_with_the_result():
    source = FLAGS + "def main(argv): print(argv[1:], FLAGS.fast, FLAGS.log_dir); return 7\ntf.app.run()"
    result = run(source, "--nofast", "--other=1", "word")
    assert (result.stdout, result.returncode) == ("['--other=1', 'word'] False logs\n", 7)


def test_a_later_basic_config_does_not_double_the_log():
    source = FLAGS + "tf.logging.warning('a'); logging.basicConfig(); tf.logging.error('b')"
    assert run(source).stderr == "WARNING:tensorflow:a\nERROR:tensorflow:b\n"


def test_every_protobuf_name_loads():
    namespace.implementation("gfile.GFile")
    values = [
        value.value for name, value in api.exports.items() if "_pb2" in name and isinstance(value, api.Lazy)
    ]
    assert len(values) > 50 and all(value.DESCRIPTOR for value in values)


def test_log_first_n_counts_each_line_by_itself(caplog):
    for step in range(3):
        tf.logging.log_first_n(tf.logging.ERROR, "a%d", 1, step)
        tf.logging.log_first_n(tf.logging.ERROR, "b%d", 2, step)
    assert caplog.messages == ["a0", "b0", "b1"]


def test_deprecations_warn_once(caplog):
    function = deprecation.deprecated_args(None, "Use axis.", ("dim", None))(lambda x, dim=None: x)
    with caplog.at_level(logging.WARNING, "tensorflow"):
        assert [function(1, None), function(2, dim=0), function(3, 0)] == [1, 2, 3]
    assert len(caplog.messages) == 1 and "with dim is deprecated" in caplog.messages[0]


def test_gfile_loses_nothing(tmp_path):
    (tmp_path / "real").mkdir()
    path = tmp_path / "real" / "a"
    with tf.gfile.GFile(path, "w") as file:
        file.write("1")
    file.write("2")
    file.close()
    tf.gfile.Copy(path, f"file://{path}", overwrite=True)
    (tmp_path / "link").symlink_to("real")
    tf.gfile.DeleteRecursively(f"{tmp_path}/link/")
    assert path.read_text() == "12" and tf.gfile.Glob(f"{tmp_path}//*") == [f"{tmp_path}//real"]


def test_gfile_errors_name_their_cause(tmp_path):
    (tmp_path / "latin.txt").write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(UnicodeDecodeError, match="latin.txt, line 2"):
        tf.gfile.GFile(tmp_path / "latin.txt").readlines()
    with pytest.raises(UnsupportedError, match="hdfs://host/a"):
        tf.gfile.Exists("hdfs://host/a")


def test_gfile_handles_the_files_of_a_checkpoint_one_by_one(tmp_path):
    def each(action, old, new):
        for name in tf.gfile.Glob(f"{tmp_path}/{old}*"):
            action(name, name.replace(f"{tmp_path}/{old}", f"{tmp_path}/{new}"), overwrite=True)

    with tf.Graph().as_default(), tf.Session() as session:
        variable, saver = tf.Variable(0, name="v"), tf.train.Saver()
        for value in (1, 2):
            variable.load(value)
            saver.save(session, f"{tmp_path}/model", write_state=False)
            each(tf.gfile.Copy, "model", "copy")
            each(tf.gfile.Copy, "model", "copy")
            each(tf.gfile.Rename, "copy", "best")
            assert tf.train.load_variable(f"{tmp_path}/best", "v") == value
    for name in tf.gfile.Glob(f"{tmp_path}/model*"):
        tf.gfile.Remove(name)
    assert sorted(os.listdir(tmp_path)) == ["best", "best.data-00000-of-00001", "best.index", "best.meta"]
