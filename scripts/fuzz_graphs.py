"""Builds seeded random graphs, runs each on graphkit and on TensorFlow 1.15.5, and compares them.

    python scripts/fuzz_graphs.py --count 2000          # one graph in 25 goes through XLA
    python scripts/fuzz_graphs.py --first 417 --count 1 --engine xla --verbose

Values, dtypes and gradients must agree, and graphkit must know as much of each static shape as
TensorFlow does. The graphs are in random_graphs.py. Runs on Python 3.7 too.
"""

import argparse
import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import random_graphs

HERE = Path(__file__).resolve().parent


def observe(tf, seed):
    """The steps that built a graph, and what it gave: labelled results, or an error."""
    with tf.Graph().as_default():
        graph = random_graphs.RandomGraph(tf, seed)
        try:
            fetches = graph.build()
            # TensorFlow's optimizer is slow on small graphs, and makes reads of variables race.
            config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
            config.graph_options.rewrite_options.disable_meta_optimizer = True
            config.graph_options.optimizer_options.opt_level = -1
            with tf.Session(config=config) as session:
                session.run(tf.global_variables_initializer())
                present = {label: tensor for label, tensor in fetches.items() if tensor is not None}
                runs = [session.run(present, graph.feeds) for _ in range(2)]
                variables = session.run(tf.global_variables())
        except Exception as error:
            return graph.steps, "%s: %.400s" % (type(error).__name__, error)
    results = {"variable %d" % i: (None, value) for i, value in enumerate(variables)}
    for label, tensor in present.items():
        static = None if tensor.shape.ndims is None else tensor.shape.as_list()
        results[label] = (
            static if label.startswith("step") else None,
            np.stack([run[label] for run in runs]),
        )
    return graph.steps, results


def difference(want, got):
    """The first way in which graphkit's results depart from TensorFlow's, or None."""
    if isinstance(got, str):
        return got
    for label, (static, value) in want.items():
        if label not in got:
            return "%s: is None" % label
        known, found = got[label]
        if (value.dtype, value.shape) != (found.dtype, found.shape):
            return "%s: want %s %s, got %s %s" % (label, value.dtype, value.shape, found.dtype, found.shape)
        if static is not None and (known is None or any(a not in (None, b) for a, b in zip(static, known))):
            return "%s: want the static shape %s, got %s" % (label, static, known)
        tolerance = {"float32": 1e-3, "float64": 1e-7}.get(value.dtype.name, 0)
        scale = np.max(np.abs(value[np.isfinite(value)]), initial=1) if tolerance else 0
        if not np.allclose(found, value, 0, tolerance * scale, equal_nan=True):
            return "%s: want %s, got %s" % (label, value.ravel()[:8], found.ravel()[:8])
    extra = sorted(set(got) - set(want))
    return "%s: should be None" % extra[0] if extra else None


def serve(seeds):
    """Under TensorFlow: write each graph's results to standard output."""
    import tensorflow as tf

    gc.freeze()
    for seed in seeds:
        pickle.dump(observe(tf, seed), sys.stdout.buffer)
        sys.stdout.flush()


def compare(seeds, engine, verbose):
    """Print each disagreement, and return how many there were."""
    sys.path.insert(0, str(HERE.parent))
    import graphkit
    from graphkit.runtime import settings

    python = subprocess.check_output([str(HERE / "reference-env"), "tf1"], text=True).strip()
    command = [python, __file__, "--serve", "--first", str(seeds.start), "--count", str(len(seeds))]
    quiet = dict(os.environ, PYTHONPATH="", TF_CPP_MIN_LOG_LEVEL="3")
    failed = refused = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=quiet) as reference:
        for seed in seeds:
            steps, want = pickle.load(reference.stdout)
            chosen = engine or ("numpy" if seed % 25 else "xla")
            if isinstance(want, str):
                refused += 1
                fault = "TensorFlow refuses it: " + want if verbose else None
            else:
                with settings.using(engine=chosen):
                    fault = difference(want, observe(graphkit, seed)[1])
                failed += fault is not None
            if fault:
                print("seed %d (%s): %s" % (seed, chosen, fault), *steps * verbose, sep="\n    ", flush=True)
    print("%d agree, %d differ, %d refused by TensorFlow" % (len(seeds) - failed - refused, failed, refused))
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many graphs")
    parser.add_argument("--engine", choices=["numpy", "xla", "auto"], help="one engine for every graph")
    parser.add_argument("--verbose", action="store_true", help="list the steps of each graph that fails")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    return serve(seeds) if args.serve else int(compare(seeds, args.engine, args.verbose) > 0)


if __name__ == "__main__":
    sys.exit(main())
