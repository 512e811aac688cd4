"""Runs programs on the CPU as they would run on a GPU, and has XLA compile each for an H100 as well.

    graphkit run h100.py records FILE... | workloads NAME... | script FILE ARGS... | features NAME...

The last line printed describes the compiled programs. The path must hold `scripts/gpu-compiler`'s folder.
"""

import collections
import importlib.util
import json
import re
import runpy
import sys
from pathlib import Path

import jax
import numpy as np
import stand_in
import tensorflow as tf
from jax.experimental import topologies

import graphkit
from graphkit.backends.xla.executable import Executable
from graphkit.runtime import settings
from graphkit.runtime.plan import FunctionPlan, Plan

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "tests" / "ops"), str(ROOT / "scripts" / "bench")]
RUNS = 3  # One program for the first shapes, and a padded one for those that follow.
programs = []


def h100():
    """The plugin's library holds XLA's description of one, as text."""
    folder = Path(importlib.util.find_spec("jax_plugins.xla_cuda12").origin).parent
    library = (folder / "xla_cuda_plugin.so").read_bytes()
    name = library.index(b'device_description_str: "NVIDIA H100 80GB HBM3"')
    text = library[library.rindex(b"gpu_device_info {", 0, name) : library.index(b"\0", name)].decode()
    devices = topologies.get_topology_desc("h100", "cuda", target_config=text, topology="1x1x1").devices
    return jax.NamedSharding(jax.sharding.Mesh(devices, "all"), jax.P())


def describe(text):
    lines = text.splitlines()
    having = lambda pattern: [line for line in lines if re.search(pattern, line)]
    precisions = lambda found: sorted({"highest" if re.search("(?i)highest", x) else "tf32" for x in found})
    convolutions = having(r'custom_call_target="__cudnn\$conv|(?<= )convolution\(')
    return {
        "convolutions": len(convolutions),
        "to cuDNN": len(having(r'custom_call_target="__cudnn\$conv')),
        "loops": len(having(r" while\(")),
        "counted loops": len(having(r" while\(.*known_trip_count")),
        "conditionals": len(having(r" conditional\(")),
        "calls to the host": len(having(r'custom_call_target="\w*(callback|lapack)')),
        "precision of convolutions": precisions(convolutions),
        "precision of products": precisions(having(r'custom_call_target="__cublas|(?<= )dot\(')),
    }


def compile_each_program(sharding):
    make = Executable.__init__

    def made(executable, function, origins, layout, arguments, use, path):
        make(executable, function, origins, layout, arguments, use, path)
        if layout.platform == "cuda":
            shapes = jax.tree.map(
                lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), arguments
            )
            donated = (0,) if use.donates else ()
            jitted = jax.jit(
                executable.jitted.__wrapped__,
                donate_argnums=donated,
                out_shardings=sharding,
                compiler_options=executable.options,
            )
            text = jitted.lower(*map(list, shapes)).compile().as_text()
            programs.append(describe(text) | {"runs ahead": executable.runs_ahead})

    Executable.__init__ = made


def records(*files):
    """With its GPU's lowerings, each must still give TensorFlow's answers."""
    import recording
    from recording import check

    settings.change(engine="xla", lenient_indices=False)
    for path in map(Path, files):
        answers = json.loads(path.with_suffix(".json").read_text())
        for name, record in check.load(path).RECORDS.items():
            fault = check.difference(answers[name], recording.observe(record), record.rtol, record.atol)
            assert fault is None, (name, fault)


def lowered(fetches, feed):
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    assert len(graphkit.lower(session, fetches, feed).steps) == 1


def workloads(*names):
    """One program for each, which is not run."""
    import full_size  # noqa: F401 It adds its workloads.
    from workloads import WORKLOADS

    for name in names:
        with tf.Graph().as_default():
            keep_prob = tf.placeholder(tf.float32, [])
            _, step, feed = WORKLOADS[name](keep_prob)
            lowered(step, feed | {keep_prob: 0.8})


def script(path, *arguments):
    """A plan's first runs are made, and its later ones only repeat the last result."""
    run, runs, latest = Plan.run, collections.Counter(), {}

    def first_few(plan, feed_dict):
        runs[plan] += 1
        if runs[plan] <= RUNS or not feed_dict:  # Without feeds, the end of its input may end a loop.
            latest[plan] = run(plan, feed_dict)
        return latest[plan]

    def first_few_calls(plan, arrays, *checked):
        """The same for an eager trace, whose plan serves many shapes."""
        if checked:
            return call(plan, arrays, *checked)
        key = plan, *[np.shape(x) if np.size(x) > 4 else x.tobytes() for x in arrays]
        runs[key] += 1
        if runs[key] <= RUNS:
            latest[key] = call(plan, arrays)
        return latest[key]

    call, FunctionPlan.call = FunctionPlan.call, first_few_calls
    Plan.run, sys.argv[:] = first_few, (path, *arguments)
    runpy.run_path(path, run_name="__main__")


def flag(x):
    training = tf.placeholder(tf.bool, [])
    for _ in range(5):
        x = tf.layers.batch_normalization(tf.layers.dense(x, 32), training=training)
        x = tf.layers.dropout(x, training=training)
    return x, {training: True}


def rnn(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(32), x[..., 0], dtype=tf.float32)[0], {}


def cudnn_lstm(x):
    return tf.keras.layers.CuDNNLSTM(32, return_sequences=True)(x[..., 0]), {}


def checked_loop(x):
    w = tf.Variable(tf.eye(32))
    turn = lambda i, x: (i + 1, tf.check_numerics(tf.matmul(x, w), "in a loop"))
    return tf.while_loop(lambda i, x: i < 20, turn, (0, x))[1], {}


def both(x):
    return tf.layers.dense(tf.layers.flatten(tf.layers.conv2d(x, 32, 3)), 64), {}


def features(*names):
    for name in names:
        with tf.Graph().as_default():
            x = tf.placeholder(tf.float32, [64, 16, 16, 32])
            y, feed = globals()[name](x)
            train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(tf.square(y)))
            lowered([train, *tf.get_collection(tf.GraphKeys.UPDATE_OPS)], feed | {x: np.ones(x.shape)})


stand_in.pretend()
jax.config.update("jax_enable_compilation_cache", False)
compile_each_program(h100())
globals()[sys.argv[1]](*sys.argv[2:])
print(json.dumps(programs))
