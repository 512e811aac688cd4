"""Runs random graphs, and keeps TensorFlow's answers in a folder. Runs on Python 3.7 too.

python random_answers.py FOLDER SEED...        # under TensorFlow 1.15.5
"""

import gc
import hashlib
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import random_graphs

HERE = Path(__file__).resolve().parent


def describe(error):
    return "%s: %.400s" % (type(error).__name__, error)


def observe(tf, graph, session):
    """A built graph's results by label: the value in each run, whether it is exact, and the static shape."""
    tensors = {label: fetch.tensor for label, fetch in graph.fetches.items()}
    runs = [session.run([tensors, graph.updates], feed)[0] for feed in graph.feeds]
    results = {}
    for label, (tensor, exact, has_static_shape) in graph.fetches.items():
        static = tensor.shape.as_list() if has_static_shape and tensor.shape.ndims is not None else None
        results[label] = [np.asarray(run[label]) for run in runs], exact, static
    for i, value in enumerate(session.run(tf.global_variables())):
        results["variable %d" % i] = [np.asarray(value)], False, None
    return results


def _answer(tf, seed):
    """TensorFlow's results, or its error."""
    # TensorFlow's optimizer is slow on small graphs, makes reads of variables race, and reorders arithmetic.
    config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = -1
    with tf.Graph().as_default():
        graph = random_graphs.RandomGraph(tf, seed)
        try:
            graph.build()
            with tf.Session(config=config) as session:
                session.run(tf.global_variables_initializer())
                return observe(tf, graph, session)
        except Exception as error:
            return describe(error)


def folder_in(root):
    """The folder for this version of the graphs, since any edit changes what a seed draws."""
    code = b"".join(path.read_bytes() for path in sorted(HERE.glob("random_*.py")))
    folder = Path(root) / hashlib.sha256(code).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _path(folder, seed):
    return Path(folder) / ("%s.pickle" % seed)


def load(folder, seed):
    return pickle.loads(_path(folder, seed).read_bytes())


def record(folder, seeds, jobs):
    """Have TensorFlow answer for the seeds that the folder lacks."""
    missing = [str(seed) for seed in seeds if not _path(folder, seed).exists()]
    if not missing:
        return
    python = subprocess.check_output([str(HERE / "reference-env"), "tf1"], text=True).strip()
    quiet = dict(os.environ, PYTHONPATH="", TF_CPP_MIN_LOG_LEVEL="3", PYTHONWARNINGS="ignore")
    commands = [
        [python, __file__, str(folder), *missing[job::jobs]] for job in range(min(jobs, len(missing)))
    ]
    statuses = [process.wait() for process in [subprocess.Popen(command, env=quiet) for command in commands]]
    if any(statuses):
        sys.exit("TensorFlow stopped with the statuses %s" % statuses)


def main(folder, *seeds):
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    gc.freeze()
    for seed in seeds:
        partial = _path(folder, "%s.%d" % (seed, os.getpid()))
        partial.write_bytes(pickle.dumps(_answer(tf, int(seed))))
        partial.replace(_path(folder, seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
