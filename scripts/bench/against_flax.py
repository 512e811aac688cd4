"""One workload beside its version in flax_networks.py. `scripts/check-gpu` asks it for times, line by line.

Both sides take NumPy batches. A step fetches its results, or for training also nothing.
"""

import json
import sys
import threading
import time

import flax_networks
import full_size  # noqa: F401 It adds its workloads.
import jax
import numpy as np
import tensorflow as tf
from workloads import WORKLOADS

WARM_UP = 300 if jax.default_backend() == "gpu" else 1  # After these steps graphkit makes one CUDA graph.


def build(name):
    """For each side and way of fetching, a step."""
    np.random.seed(0)
    keep_prob = tf.placeholder(tf.float32, [])
    loss, step, feed = WORKLOADS[name](keep_prob)
    theirs = flax_networks.NETWORKS[name](*feed.values())
    session, feed = tf.Session(), {**feed, keep_prob: 0.8}
    session.run(tf.global_variables_initializer())
    steps = {
        "results": {
            "graphkit": lambda: session.run([loss, step], feed),
            "flax": lambda: jax.device_get(theirs()),
        }
    }
    if not name.endswith("_serve"):
        steps["nothing"] = {"graphkit": lambda: session.run(step, feed), "flax": theirs}
    for sides in steps.values():
        for run in [*sides.values()] * WARM_UP:
            run()
        for thread in threading.enumerate():
            if thread.name == "graphkit compile":
                thread.join()
        for run in [*sides.values()] * 3:
            run()
    assert all(np.isfinite(run()[0]) for run in steps["results"].values())
    return steps


def seconds(step, last, duration):
    """Per step. The `last` one fetches, so that the time includes all that the device had left to do."""
    start, count = time.perf_counter(), 1
    while time.perf_counter() - start < duration:
        step()
        count += 1
    last()
    return (time.perf_counter() - start) / count


def main():
    for line in sys.stdin:
        verb, *words = json.loads(line)
        if verb == "build":
            reply = list(steps := build(*words))
        elif verb == "time":
            side, way, duration = words
            reply = seconds(steps[way][side], steps["results"][side], duration)
        else:
            reply = True
        print("reply " + json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
