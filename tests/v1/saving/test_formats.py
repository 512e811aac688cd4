"""The choice of a checkpoint format, and what scripts do with the files of each."""

import glob
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf

from graphkit.formats import checkpoint_format

each_format = pytest.mark.parametrize("run", checkpoint_format.FORMATS, indirect=True)
with_a_folder = pytest.mark.parametrize("run", ["orbax", "both"], indirect=True)


def only(format):
    return pytest.mark.parametrize("run", [format], indirect=True)


class Run:
    def __init__(self):
        self.score = tf.Variable(0, name="score")
        self.session, self.saver = tf.Session(), tf.train.Saver()

    def save(self, prefix, score, step=None):
        self.score.load(score, self.session)
        return self.saver.save(self.session, prefix, step)

    def restored(self, prefix):
        self.score.load(-1, self.session)
        self.saver.restore(self.session, prefix)
        return self.session.run(self.score)


@pytest.fixture
def run(request, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint_format, "current", request.param)
    monkeypatch.chdir(tmp_path)
    return Run()


def copy_dotted(source, target):
    for path in glob.glob(source + ".*"):
        shutil.copy(path, target + path[len(source) :])


def python(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "GRAPHKIT_ALIAS"}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


SAVE = "v = tf.Variable(1); s = tf.Session(); s.run(v.initializer); tf.train.Saver().save(s, 'run/m')\n"
CHILD = "import subprocess, sys; subprocess.run([sys.executable, 'save.py'], check=True)"
FILES = {
    "orbax": ["m", "m.index", "m.meta"],
    "tf": ["m.data-00000-of-00001", "m.index", "m.meta"],
    "both": ["m", "m.data-00000-of-00001", "m.index", "m.meta"],
}


@pytest.mark.parametrize(
    "arguments, format",
    [
        (["-c", "import graphkit as tf\n" + SAVE], "orbax"),
        (["-m", "graphkit", "run", "save.py"], "both"),
        (["-m", "graphkit", "run", "--checkpoint-format", "tf", "parent.py"], "tf"),
        (["-c", "import graphkit as tf; tf.install(checkpoint_format='tf'); tf.install()\n" + SAVE], "tf"),
    ],
    ids=["import", "run", "child", "install"],
)
def test_the_choice(tmp_path, arguments, format):
    (tmp_path / "save.py").write_text("import tensorflow as tf\n" + SAVE)
    (tmp_path / "parent.py").write_text(CHILD)
    assert python(tmp_path, *arguments).stderr == ""
    assert sorted(os.listdir(tmp_path / "run")) == ["checkpoint", *FILES[format]]


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="orbax, tf, both, not 'zarr'"):
        tf.install(checkpoint_format="zarr")


@only("both")
@pytest.mark.parametrize("call", ["shutil.copy('m', 'best')", "os.remove('m')"])
def test_a_file_call_that_fails_on_the_folder_names_the_flag(run, tmp_path, call):
    run.save("m", 1)
    (tmp_path / "keep.py").write_text(f"import os, shutil\n{call}")
    assert "--checkpoint-format tf" in python(tmp_path, "-m", "graphkit", "run", "keep.py").stderr


@only("orbax")
@pytest.mark.parametrize("has_older", [False, True])
def test_a_marker_that_was_copied_without_its_folder(run, has_older):
    if has_older:
        run.save("best", 1)
    copy_dotted(run.save("latest", 2), "best")
    with pytest.raises(tf.errors.DataLossError, match="best.index.*folder.*--checkpoint-format tf"):
        run.restored("best")


@with_a_folder
def test_a_folder_that_was_copied_without_its_files(run):
    run.save("best", 1)
    time.sleep(0.02)  # A file's date is coarser than the clock.
    shutil.rmtree("best")
    shutil.copytree(run.save("latest", 2), "best")
    with pytest.raises(tf.errors.DataLossError, match="copied"):
        run.restored("best")
    shutil.copytree("latest", "alone")
    assert run.restored("best/") == run.restored("alone") == 2
    copy_dotted("latest", "best")
    assert run.restored("best") == 2


@with_a_folder
def test_a_folder_that_was_copied_with_its_index(run):
    run.save("run/m", 2)
    shutil.copytree("run/m", "kept/m")
    shutil.copy("run/m.index", "kept")
    assert run.restored("kept/m") == 2


@only("both")
def test_a_bundle_that_was_copied_in_part_gives_no_older_weights(run):
    run.save("latest", 2)
    for suffix in (".index", ".data-00000-of-00001"):
        shutil.copy("latest" + suffix, run.save("best", 1) + suffix)
        with pytest.raises(tf.errors.DataLossError):
            run.restored("best")


@only("both")
def test_a_folder_whose_files_were_removed_opens_only_on_request(run):
    for path in glob.glob(run.save("m", 1) + ".*"):
        os.remove(path)
    assert not tf.train.checkpoint_exists("m")
    with pytest.raises(ValueError, match="pass m/"):
        run.restored("m")
    assert (
        run.restored("m/")
        == run.restored(tf.train.latest_checkpoint("m"))
        == tf.train.load_variable("m", "score")
        == 1
    )
    assert run.restored(run.save("m", 2)) == 2


@with_a_folder
@pytest.mark.parametrize("stray", [".DS_Store", "notes.txt"])
def test_plain_orbax_opens_the_prefix_after_a_stray_file(run, stray):
    import orbax.checkpoint as ocp

    for score in range(3):
        open(os.path.join(run.save("m", score), stray), "w").close()
    assert ocp.PyTreeCheckpointer().restore(os.path.abspath("m")) == {"score": 2}
    assert tf.train.latest_checkpoint("m") == tf.train.get_checkpoint_state("m/").model_checkpoint_path == "m"
    tf.train.remove_checkpoint("m")
    assert glob.glob("m*/*") == ["m/notes.txt"] * (stray == "notes.txt")


@each_format
def test_a_stale_list_hides_no_checkpoint(run):
    paths = [run.save("run/m", step, step) for step in (9, 10, 11)]
    tf.train.Saver().save(run.session, "run/best-99", write_state=False)
    tf.train.remove_checkpoint(paths[2])
    assert tf.train.latest_checkpoint("run") == "run/m-10"
    tf.train.update_checkpoint_state("run", "/another/machine/m-5")
    assert tf.train.get_checkpoint_state("run").model_checkpoint_path == "run/m-10"
    tf.train.update_checkpoint_state("run", "run/other-5")
    assert tf.train.latest_checkpoint("run") is None
    tf.train.remove_checkpoint("run/best-99")
    assert tf.train.latest_checkpoint("run") == "run/m-10"
    tf.train.update_checkpoint_state("run", "run/input-5", latest_filename="inputs")
    assert tf.train.latest_checkpoint("run", "inputs") is None


@each_format
def test_keras_weights_follow_the_format_and_a_whole_model_is_a_folder(run):
    tf.keras.backend.clear_session()
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=[3])])
    model.save("older", save_format="tf")
    wanted = [np.ones((3, 2)), np.ones(2)]
    model.set_weights(wanted)
    model.save_weights("weights")
    model.save("model", save_format="tf")
    shutil.rmtree("older")
    shutil.copytree("model", "older")
    np.testing.assert_equal(tf.keras.models.load_model("older").get_weights(), wanted)
    model.save("plain")
    assert os.path.isfile("plain") == (checkpoint_format.current == "tf")
    if checkpoint_format.current != "orbax":
        copy_dotted("weights", "best")
        other = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=[3])])
        other.load_weights("best")
        np.testing.assert_equal(other.get_weights(), wanted)


@only("both")
@pytest.mark.reference
def test_tensorflow_reads_a_prefix_that_is_also_a_folder(run, reference_python):
    tf.data.Dataset.range(3).make_one_shot_iterator().get_next()
    for path in tf.gfile.Glob(run.save("run/latest", 1) + "*"):
        tf.gfile.Copy(path, path.replace("latest", "best"))
    run.save("run/latest", 2)
    program = """if True:
        import tensorflow as tf
        best = tf.train.NewCheckpointReader("run/best").get_tensor("score")
        print(best, tf.train.load_variable("run", "score"))
        session = tf.Session()
        tf.train.import_meta_graph("run/best.meta").restore(session, "run/best")
        print(session.run("score:0"))
        try:
            session.run("IteratorGetNext:0")
        except tf.errors.OpError:
            print("refused")
    """
    found = subprocess.check_output([reference_python("tf1"), "-c", program], text=True)
    assert found.split() == ["1", "2", "1", "refused"]


ESTIMATOR = """
import sys
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, ids = rng.rand(16, 2).astype("f"), rng.randint(0, 5, 16)
data = lambda: tf.data.Dataset.from_tensors(({"x": x, "id": ids}, (x[:, 0] > 0.5).astype("i"))).repeat()
column = tf.feature_column.categorical_column_with_identity("id", 5)
deep = [tf.feature_column.numeric_column("x", 2), tf.feature_column.embedding_column(column, 3)]
model = tf.estimator.DNNLinearCombinedClassifier(
    sys.argv[1], [column], dnn_feature_columns=deep, dnn_hidden_units=[4],
    batch_norm=True, config=tf.estimator.RunConfig(tf_random_seed=2),
)
found = model.train(data, steps=5).evaluate(data, steps=1)
print(found["global_step"], found["loss"])
"""


@pytest.mark.reference
def test_tensorflow_and_graphkit_resume_each_others_estimators(tmp_path, reference_python):
    (tmp_path / "train.py").write_text(ESTIMATOR)
    ours, theirs = [sys.executable, "-m", "graphkit", "run"], [reference_python("tf1")]

    def train(python, folder):
        output = subprocess.check_output([*python, "train.py", folder], cwd=tmp_path, text=True)
        return list(map(float, output.split()))

    train(ours, "mixed")
    for step, (first, second) in [(10, (theirs, ours)), (15, (ours, theirs))]:
        shutil.copytree(tmp_path / "mixed", tmp_path / f"copy{step}")
        (tmp_path / f"copy{step}" / "checkpoint").write_text(
            f'model_checkpoint_path: "model.ckpt-{step - 5}"'
        )
        found = train(first, "mixed")
        assert found[0] == step
        np.testing.assert_allclose(train(second, f"copy{step}"), found, rtol=1e-4)
