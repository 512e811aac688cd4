"""A command runs someone's graph, and the graph touches nothing but the model's own files."""

import hashlib
import inspect
import json
import os
import re
import shutil
import sqlite3
from pathlib import Path

import h5py
import jax
import numpy as np
import pytest

import graphkit as tf
from graphkit.cli.main import main
from graphkit.formats import checkpoints, protos
from graphkit.graph.registry import OPS, Runs
from graphkit.ops.data.pipeline.stage import Stage

NAMED = ["--input", "x=x:0", "--output", "y=y:0"]


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    """A folder beside the model, which must end as it began."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "outside").mkdir()
    (folder / "secret").write_text("7\n8\n")
    checkpoints.write_checkpoint(folder / "weights", {"w": np.float32([[7], [8]])}, format="tf")
    sqlite3.connect(folder / "db").close()
    listing = lambda: {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    before = listing()
    yield folder
    assert listing() == before


@pytest.fixture
def refusal(capsys):
    def run(*words):
        with pytest.raises(SystemExit, match="1"):
            main([*map(str, words)])
        assert not os.path.exists("out")
        return capsys.readouterr().err

    return run


def model():
    x, w = tf.placeholder(tf.float32, [None, 2], name="x"), tf.Variable([[1.0], [2.0]], name="w")
    y, session = tf.matmul(x, w, name="y"), tf.Session()
    session.run(w.initializer)
    return session, x, w, y


def save(make_init):
    session, x, w, y = model()
    tf.saved_model.simple_save(session, "saved", {"x": x}, {"y": y}, legacy_init_op=tf.group(make_init(w)))


def first(dataset):
    return tf.data.experimental.get_single_element(dataset.take(1))


def table(path):
    return tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(path, tf.int64, -1, tf.int64, 0), -1)


def queued(path):
    queue = tf.FIFOQueue(1, tf.string, [[]])
    with tf.control_dependencies([queue.enqueue(path)]):
        return tf.WholeFileReader().read(queue)


def after(op):
    with tf.control_dependencies([op]):
        return tf.constant(1) + 1


one = lambda: tf.data.Dataset.from_tensors("a")
write = lambda path: tf.io.write_file(path, "a")
# The op that is refused, the file that it is given, and how it is built.
DEEDS = {
    "write": ("WriteFile", "new", write),
    "computed path": ("WriteFile", "new", lambda p: write(tf.strings.join([p[:4], p[4:]]))),
    "branch": ("WriteFile", "new", lambda p: tf.cond(tf.timestamp() > 0, lambda: after(write(p)), lambda: 0)),
    "loop": ("WriteFile", "new", lambda p: tf.while_loop(lambda i: i < 1, lambda i: after(write(p)), [0])),
    "function": ("WriteFile", "new", lambda p: first(one().map(lambda _: after(write(p)), 2).prefetch(1))),
    "save": ("SaveV2", "new", lambda p: tf.raw_ops.SaveV2(**SLOT, prefix=p, tensors=[1.0])),
    "merge": (
        "MergeV2Checkpoints",
        "weights",
        lambda p: tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=[p], destination_prefix="merged"),
    ),
    "print": ("PrintV2", "new", lambda p: tf.raw_ops.PrintV2(input="a", output_stream=f"file://{p}")),
    "cache": ("Dataset", "new", lambda p: first(one().cache(p))),
    "records": ("DatasetToTFRecord", "new", lambda p: tf.data.experimental.TFRecordWriter(p).write(one())),
    "query": ("Dataset", "db", lambda p: first(SQL("sqlite", p, "create table t(a)", (tf.string,)))),
    "read": ("ReadFile", "secret", tf.io.read_file),
    "list": ("MatchingFiles", "*", tf.io.matching_files),
    "table": ("InitializeTableFromTextFileV2", "secret", lambda p: table(tf.strings.join([p])).initializer),
    "lines": ("Dataset", "secret", lambda p: first(tf.data.TextLineDataset(p))),
    "csv": ("Dataset", "secret", lambda p: first(tf.data.experimental.CsvDataset(p, [0]))),
    "flat_map": ("Dataset", "secret", lambda p: first(one().flat_map(lambda _: tf.data.TFRecordDataset(p)))),
    "restore": (
        "RestoreV2",
        "weights",
        lambda p: tf.raw_ops.RestoreV2(**SLOT, prefix=p, dtypes=[tf.float32]),
    ),
    "sampler": (
        "FixedUnigramCandidateSampler",
        "secret",
        lambda p: tf.nn.fixed_unigram_candidate_sampler([[0]], 1, 1, True, 2, vocab_file=p),
    ),
    "reader": ("WholeFileReaderV2", None, queued),
    "py_func": ("PyFunc", None, lambda p: tf.py_func(lambda: open(p, "w").close(), [], [])),
    "generator": (
        "Dataset",
        None,
        lambda p: first(tf.data.Dataset.from_generator(lambda: open(p, "w"), "int32")),
    ),
}
SLOT = dict(tensor_names=["w"], shape_and_slices=[""])
SQL = tf.data.experimental.SqlDataset


@pytest.mark.parametrize("deed", DEEDS)
def test_an_init_op_is_refused_with_its_node_and_file(deed, outside, refusal):
    kind, name, build = DEEDS[deed]
    save(lambda w: build(str(outside / (name or "new"))))
    message = refusal("export", "saved", "out")
    assert re.search(rf"The node '.+' \({kind}\) of saved would", message)
    assert name is None or str(outside / name) in message


def test_a_summary_writer_is_refused(outside, tmp_path, refusal):
    save(lambda w: tf.constant(str(outside / "new"), name="folder").op)
    described = protos.SavedModel.FromString((path := tmp_path / "saved/saved_model.pb").read_bytes())
    graph = described.meta_graphs[0].graph_def
    graph.node.add(name="writer", op="SummaryWriter").attr["shared_name"].s = b"writer"
    graph.node.extend([tf.constant(1, name="one").op.node_def, tf.constant("", name="end").op.node_def])
    graph.node.add(name="open", op="CreateSummaryFileWriter", input=["writer", "folder", "one", "one", "end"])
    next(node for node in graph.node if "^folder" in node.input).input.append("^open")
    path.write_bytes(described.SerializeToString())
    assert re.search(f"The node 'open.*'{outside}/new'", refusal("export", "saved", "out"))


def test_a_script_keeps_tensorflows_behaviour(tmp_path):
    save(lambda w: write(str(tmp_path / "marker")))
    with tf.Session(graph=tf.Graph()) as session:
        tf.saved_model.load(session, ["serve"], "saved")
    assert (tmp_path / "marker").read_text() == "a"


def test_a_restore_op_is_refused(outside, refusal):
    session, saver = model()[0], tf.train.Saver()
    restore = session.graph.get_operation_by_name(saver.saver_def.restore_op_name)
    saver.saver_def.restore_op_name = tf.group(restore, write(str(outside / "new"))).name
    saver.save(session, "run/model")
    assert f"(WriteFile) of run/model would write '{outside}/new'" in refusal("export", "run", "out", *NAMED)


@pytest.mark.parametrize("deed", ["write", "read", "print"])
def test_the_forward_graph_is_refused(deed, outside, refusal):
    kind, name, build = DEEDS[deed]
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    with tf.control_dependencies([build(str(outside / name))]):
        y = tf.identity(x, name="y")
    tf.train.write_graph(x.graph, ".", "frozen.pb", as_text=False)
    message = refusal("export", "frozen.pb", "out", *NAMED)
    assert f"({kind})" in message and str(outside / name) in message
    with pytest.raises(tf.UnsupportedError, match=kind):
        tf.to_flax(tf.Session(), x, y)(np.ones((1, 2), np.float32))


def test_a_forged_gradient_runs_no_file_op(outside, refusal):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    attrs = dict(forward="PrintV2", attrs={"output_stream": f"file://{outside}/new"}, arity=1, static=())
    x.graph.add("Vjp", [x, x], attrs | dict(wrt=(0,), given=(0,)), "y")
    tf.train.write_graph(x.graph, ".", "frozen.pb", as_text=False)
    assert "cannot run PrintV2" in refusal("export", "frozen.pb", "out", *NAMED)


def save_with_vocabulary():
    def init(w):
        words = table("words.txt")
        with tf.control_dependencies([words.initializer]):
            return w.assign(tf.to_float(words.lookup(tf.constant([[0], [1]], tf.int64))))

    with open("words.txt", "w") as file:
        file.write("3\n4\n")
    save(init)
    os.remove("words.txt")


def test_a_models_own_assets_are_read_even_through_a_link_to_its_folder():
    save_with_vocabulary()
    os.symlink("saved", "latest")
    assert main(["export", "file://latest", "out"]) == 0
    assert tf.load("out")(x=[[1, 10]])["y"].tolist() == [[43]]


@pytest.mark.parametrize("link", ["assets/words.txt", "assets"])
def test_an_asset_that_is_a_link_out_is_refused(link, tmp_path, refusal):
    save_with_vocabulary()
    shutil.move(f"saved/{link}", "moved")
    os.symlink(tmp_path / "moved", f"saved/{link}")
    assert "(InitializeTableFromTextFileV2) of saved would read 'saved/assets/words.txt'" in refusal(
        "export", "saved", "out"
    )


@pytest.mark.parametrize("name", ["../../outside/secret", "{}/secret"])
def test_an_assets_name_stays_in_its_folder(name, outside, tmp_path, refusal):
    save_with_vocabulary()
    described = protos.SavedModel.FromString((path := tmp_path / "saved/saved_model.pb").read_bytes())
    described.meta_graphs[0].asset_file_def.add(filename=name.format(outside))
    path.write_bytes(described.SerializeToString())
    assert "outside/secret' lies outside" in refusal("export", "saved", "out")


@pytest.mark.parametrize("path", ["saved/assets/../../outside/secret", "saved/saved_model.pb", "s3://b/k"])
def test_a_node_reads_only_below_assets(path, refusal, monkeypatch):
    monkeypatch.setattr("graphkit.formats.buckets.client.store", None)  # No client may be made.
    save(lambda w: tf.io.read_file(path))
    assert f"would read '{path}'" in refusal("export", "saved", "out")


def commands(source):
    return ["inspect", source], ["convert", source, "out/m", "--to", "tf"], ["export", source, "out", *NAMED]


@pytest.mark.parametrize("part", ["model.meta", "model.index", "model/w", "checkpoint"])
def test_a_checkpoints_part_that_is_a_link_out_is_refused(part, tmp_path, refusal):
    session = model()[0]
    tf.train.Saver().save(session, "run/model")
    if not os.path.exists(f"run/{part}"):
        os.makedirs(f"run/{part}")
    shutil.move(f"run/{part}", "moved")
    os.symlink(tmp_path / "moved", f"run/{part}")
    for words in commands("run"):
        assert f"run/{part} is a link to" in refusal(*words)


def test_a_pipe_is_not_waited_for(refusal):
    save(lambda w: tf.no_op())
    os.remove("saved/variables/variables.index")
    os.mkfifo("saved/variables/variables.index")
    for words in commands("saved"):
        assert "is a device or a pipe" in refusal(*words)


@pytest.mark.parametrize("listed", ["../outside/weights", "{}/weights", "s3://b/weights"])
def test_a_list_of_checkpoints_leads_nowhere_else(listed, outside, tmp_path, refusal, monkeypatch):
    monkeypatch.setattr("graphkit.formats.buckets.client.store", None)
    os.mkdir("run")
    (tmp_path / "run/checkpoint").write_text(f'model_checkpoint_path: "{listed.format(outside)}"')
    for words in commands("run"):
        assert "no such checkpoint lies in its folder" in refusal(*words)
    checkpoints.write_checkpoint("run/weights", {"w": np.float32(1)}, format="tf")
    assert main(["convert", "run", "copy/m", "--to", "tf"]) == 0
    assert tf.train.load_variable("copy/m", "w") == 1


def replace_in_export(name, data):
    with open("export/manifest.json") as file:
        manifest = json.load(file)
    manifest["sha256"][name] = hashlib.sha256(data).hexdigest()
    with open("export/manifest.json", "w") as file, open(f"export/{name}", "wb") as part:
        json.dump(manifest, file)
        part.write(data)


@pytest.fixture
def exported():
    session, x, _, y = model()
    tf.export(session, {"x": x}, {"y": y}, "export", batch=1)
    tf.reset_default_graph()


def test_an_exports_graph_is_confined(exported, outside):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    with tf.control_dependencies([write(str(outside / "new"))]):
        tf.identity(x, name="y")
    replace_in_export("graph.pb", x.graph.as_graph_def().SerializeToString())
    replace_in_export("model.jax", b"unreadable")
    with pytest.raises(tf.errors.PermissionDeniedError, match=r"\(WriteFile\) of export/graph.pb"):
        tf.load("export")(x=[[1, 2]])


def test_an_exports_program_calls_no_routine_of_the_process(exported):
    target, spec = "xla_ffi_python_cpu_callback", jax.ShapeDtypeStruct((1, 2), np.float32)
    function = jax.jit(lambda x: {"y": jax.ffi.ffi_call(target, spec)(x)})
    forged = jax.export.export(function, disabled_checks=[jax.export.DisabledSafetyCheck.custom_call(target)])
    replace_in_export("model.jax", bytes(forged(x=spec).serialize()))
    assert tf.load("export")(x=[[1, 10]])["y"].tolist() == [[21]]  # From its graph.
    (path := Path("export/manifest.json")).write_text(path.read_text().replace("graph.pb", "absent"))
    with pytest.raises(tf.errors.PermissionDeniedError, match=f"(?s)model.jax calls code outside.*{target}"):
        tf.load("export")


def keras_file(layer):
    """A model whose only layer has been replaced by this description."""
    inputs = tf.keras.Input([2], name="x")
    tf.keras.Model(inputs, tf.keras.layers.Activation("relu", name="y")(inputs)).save("model.h5")
    with h5py.File("model.h5", "a") as file:
        config = json.loads(file.attrs["model_config"])
        config["config"]["layers"][1].update(layer)
        file.attrs["model_config"] = json.dumps(config)
    return "model.h5"


def test_a_keras_configuration_runs_no_code(outside, refusal):
    marker = str(outside / "new")
    stored = tf.keras.layers.Lambda(lambda x, path=marker: open(path, "w") and x, name="y").get_config()
    named = stored | dict(function="system", function_type="function", module="os")
    printer = {"name": "p", "op": "PrintV2", "attr": {"output_stream": {"s": "ZmlsZTovL25ldw=="}}}
    for kind, config, text in [
        ("Lambda", stored, "'y' is stored as Python code"),
        ("Lambda", named, "Unknown function in a Lambda layer: system"),
        ("os.system", {"command": "true"}, "Unknown layer: os.system"),
        ("Activation", {"name": "y", "activation": "eval"}, "eval"),
        ("TensorFlowOpLayer", {"name": "y", "node_def": printer}, "'p' would write 'file://new'"),
    ]:
        path = keras_file({"class_name": kind, "config": config})
        assert text in refusal("export", path, "out")
        assert main(["inspect", path]) == 0


def test_a_keras_configuration_opens_no_checkpoint(outside, refusal):
    ids = tf.feature_column.categorical_column_with_identity("a", 2)
    source = dict(ckpt_to_load_from=str(outside / "weights"), tensor_name_in_ckpt="w")
    layer = tf.keras.layers.DenseFeatures([tf.feature_column.embedding_column(ids, 1, **source)])
    inputs = {"a": tf.keras.Input([1], dtype=tf.int32, name="a")}
    tf.keras.Model(inputs, layer(inputs)).save("model.h5")
    assert f"column of model.h5 would read '{outside}/weights'" in refusal("export", "model.h5", "out")


@pytest.mark.parametrize("how", ["link", "storage", "virtual"])
def test_an_hdf5_file_reads_no_other(how, outside, refusal):
    tf.keras.Sequential([tf.keras.layers.Dense(4, input_shape=[1], name="d")]).save("model.h5")
    shutil.copy("model.h5", "other.h5")
    with h5py.File("model.h5", "a") as file:
        del file[name := "model_weights/d/d/bias:0"]
        if how == "link":
            file[name] = h5py.ExternalLink("other.h5", name)
        elif how == "storage":
            file.create_dataset(name, (4,), "u1", external=str(outside / "secret"))
        else:
            layout = h5py.VirtualLayout((4,), "f4")
            layout[:] = h5py.VirtualSource("other.h5", name, (4,))
            file.create_virtual_dataset(name, layout)
    for words in (["inspect", "model.h5"], ["export", "model.h5", "out"]):
        assert re.search("'bias:0', only a link|bias:0 is stored in another file", refusal(*words))


def test_check_follows_no_link_out_and_waits_for_no_pipe(outside, tmp_path, capsys):
    os.mkdir("project")
    (tmp_path / "project/a.py").write_text("import keras")
    os.symlink(outside / "secret", "project/b.py")
    for name in ("c.py", "requirements.txt"):
        os.mkfifo(f"project/{name}")
    assert main(["check", "project", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["files"], [x["file"] for x in report["unreadable"]]) == (
        1,
        ["project/b.py", "project/c.py"],
    )


def test_whatever_takes_a_path_or_a_token_declares_its_reach():
    kernels = {op.name: (op.kernel, op.reach) for op in OPS.values() if op.runs is Runs.HOST}
    kernels |= {name: (stage.__init__, stage.reach) for name, stage in Stage.kinds.items()}
    sign = re.compile(r"file_name\(|\bfiles\.|\bstorage\.|\bopen\(|filenames|registered\(|_call\(token")
    undeclared = [
        name
        for name, (kernel, reach) in kernels.items()
        if reach is None and inspect.isfunction(kernel) and sign.search(inspect.getsource(kernel))
    ]
    assert undeclared == []
