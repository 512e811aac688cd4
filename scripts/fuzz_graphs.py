"""Builds seeded random graphs, and compares each way in which graphkit runs them with TensorFlow 1.15.5.

    python scripts/fuzz_graphs.py --count 2000 --jobs 2 --answers /tmp/answers
    python scripts/fuzz_graphs.py --first 417 --count 1 --ways xla --verbose

Values, dtypes and gradients must agree, and graphkit must know as much of each static shape as
TensorFlow does. Integers, booleans, the places of NaN and Inf, and correctly rounded results must be
the same. The graphs are in random_graphs.py.
"""

import argparse
import collections
import contextlib
import functools
import gc
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import random_answers
import random_graphs

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import graphkit as tf  # noqa: E402
from graphkit.runtime import settings  # noqa: E402

WAYS = {engine: {"engine": engine} for engine in ("numpy", "native", "xla", "padded")}
"""Keyword arguments for `settings.using`."""
TOLERANCES = {"float32": 1e-3, "float64": 1e-7}
"""For inexact results, as a share of the largest element."""


def _value_difference(want, got, exact):
    if (want.dtype, want.shape) != (got.dtype, got.shape):
        return "want %s %s, got %s %s" % (want.dtype, want.shape, got.dtype, got.shape)
    if exact or want.dtype.name not in TOLERANCES:
        same = (want == got) | ((want != want) & (got != got))
    else:
        scale = np.max(np.abs(want[np.isfinite(want)]), initial=1)
        same = np.isclose(got, want, 0, TOLERANCES[want.dtype.name] * scale, equal_nan=True)
    if not same.all():
        i = np.argmin(same)
        return "element %d: want %s%r, got %r" % (i, "exactly " * exact, want.flat[i], got.flat[i])


def difference(want, got):
    """The first way in which graphkit's results depart from TensorFlow's, or None."""
    for label, (runs, exact, static) in want.items():
        if label not in got:
            return "%s: is None" % label
        found, _, known = got[label]
        if static is not None and (known is None or any(a not in (None, b) for a, b in zip(static, known))):
            return "%s: want the static shape %s, got %s" % (label, static, known)
        for run, pair in enumerate(zip(runs, found)):
            fault = _value_difference(*pair, exact)
            if fault:
                return "%s: run %d: %s" % (label, run, fault)
    extra = sorted(set(got) - set(want))
    return "%s: should be None" % extra[0] if extra else None


def _initial_values():
    """Worked out on the host, so that no way compiles an initialiser."""
    with settings.using(**WAYS["numpy"]), tf.Session() as session:
        session.run(tf.global_variables_initializer())
        variables = [variable._as_graph_element() for variable in tf.global_variables()]
        return dict(zip(variables, session.run(variables)))


def _fault(graph, initial, want, way):
    try:
        with settings.using(**WAYS[way]), tf.Session() as session:
            session.load({variable: np.array(value) for variable, value in initial.items()})
            return difference(want, random_answers.observe(tf, graph, session))
    except Exception as error:
        return random_answers.describe(error)


def examine(folder, ways, seed):
    """A graph's steps, and TensorFlow's error or else the fault of each way, which is None if it agrees."""
    want = random_answers.load(folder, seed)
    if isinstance(want, str):
        return [], want
    with tf.Graph().as_default():
        graph = random_graphs.RandomGraph(tf, seed)
        try:
            graph.build()
            initial = _initial_values()
        except Exception as error:
            return graph.steps, dict.fromkeys(ways, random_answers.describe(error))
        return graph.steps, {way: _fault(graph, initial, want, way) for way in ways}


def compare(seeds, ways, folder, jobs, verbose):
    """Print each disagreement and the counts, and say whether all agree."""
    differing, failed, refused = collections.Counter(), 0, 0
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), gc.freeze) as pool:
        for seed, (steps, faults) in zip(seeds, pool.map(functools.partial(examine, folder, ways), seeds)):
            if isinstance(faults, str):
                refused += 1
                if verbose:
                    print("seed %d: TensorFlow refuses it: %s" % (seed, faults))
                continue
            faults = {way: fault for way, fault in faults.items() if fault}
            differing.update(list(faults))
            failed += bool(faults)
            for way, fault in faults.items():
                print("seed %d (%s): %s" % (seed, way, fault), *steps * verbose, sep="\n    ", flush=True)
    answered = len(seeds) - refused
    print("%d agree, %d differ, %d refused by TensorFlow" % (answered - failed, failed, refused))
    for way in ways:
        print("  %s: %d agree, %d differ" % (way, answered - differing[way], differing[way]))
    return not failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many graphs")
    parser.add_argument(
        "--ways", nargs="+", choices=WAYS, default=list(WAYS), help="the ways to run; all by default"
    )
    parser.add_argument("--answers", metavar="DIR", help="keep TensorFlow's answers here for later runs")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--verbose", action="store_true", help="list the steps of each graph that fails")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    with contextlib.nullcontext(args.answers) if args.answers else tempfile.TemporaryDirectory() as root:
        folder = random_answers.folder_in(root)
        random_answers.record(folder, seeds, args.jobs)
        return int(not compare(seeds, args.ways, folder, args.jobs, args.verbose))


if __name__ == "__main__":
    sys.exit(main())
