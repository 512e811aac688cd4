"""One measurement in a process of its own, the same text for every engine. Prints a JSON value.

ENGINE probe.py first_step|peak WORKLOAD, or chain NODES, or bert, steps, shapes, threads
"""

import contextlib
import json
import resource
import sys
import tempfile
import time
from unittest import mock

import full_size  # noqa: F401 It adds its workloads.
import numpy as np
import tensorflow as tf
import workloads
from workloads import dense, fed, layer_norm, normal, weight


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def started(name):
    keep_prob = tf.placeholder(tf.float32, [])
    loss, train, feed = workloads.WORKLOADS[name](keep_prob)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return lambda: session.run([loss, train], {**feed, keep_prob: 0.8})


def first_step(name):
    """The clock at the end of the first training step."""
    started(name)()
    return time.time()


def peak(name):
    step = started(name)
    for _ in range(8):
        step()
    return megabytes()


def growth(step, count):
    """Peak memory after a tenth of the steps, and after all."""
    found = []
    for i in range(count):
        step(i)
        if i + 1 in (count // 10, count):
            found.append(megabytes())
    return found


def steps():
    step = started("regression")
    return growth(lambda i: step(), 100000)


def shapes():
    x = tf.placeholder(tf.float32, [None, 16])
    train = tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(dense(tf.tanh(dense(x, 32)), 16) - x)))
    session, sizes = tf.Session(), np.random.permutation(1000) + 1
    session.run(tf.global_variables_initializer())
    return growth(lambda i: session.run(train, {x: normal(sizes[i], 16)}), 1000)


def phases(build):
    """Seconds to build, to differentiate, and to run for the first time."""
    clock, feed = [time.perf_counter()], {}
    loss = build(feed)
    clock.append(time.perf_counter())
    train = tf.train.GradientDescentOptimizer(1e-4).minimize(loss)
    clock.append(time.perf_counter())
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(train, feed)
    return np.diff([*clock, time.perf_counter()]).tolist()


def chain(nodes):
    """An unrolled recurrence with this many forward nodes."""

    def build(feed):
        x = y = fed(feed, normal(4, 8))
        w = weight(8, 8)
        for _ in range(int(nodes) // 4):
            y = tf.tanh(tf.matmul(y, w) + x) * x
        return tf.reduce_mean(y)

    return phases(build)


def bert():
    """An encoder of BERT-base's size, on 2 sequences of 128 tokens."""

    def build(feed):
        x = tf.nn.embedding_lookup(weight(30522, 768), fed(feed, np.random.randint(0, 30522, 256)))
        for _ in range(12):
            q, k, v = [
                tf.transpose(tf.reshape(dense(x, 768), [-1, 128, 12, 64]), [0, 2, 1, 3]) for _ in range(3)
            ]
            mixed = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8), v)
            x = layer_norm(x + dense(tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, 768]), 768))
            hidden = dense(x, 3072)
            x = layer_norm(x + dense(hidden * 0.5 * (1 + tf.erf(hidden / 2**0.5)), 768))
        return tf.reduce_mean(tf.square(dense(x, 2)))

    return phases(build)


def threads():
    """Images a second through the pipeline of the job `jpeg_records`, on one thread and on two."""
    import jobs

    session, mapped, batches = tf.Session(), tf.data.Dataset.map, []

    def started_instead():
        raise InterruptedError  # The job has built its graph.

    def rate(step):
        start = time.perf_counter()
        for _ in range(12):
            session.run(step)
        return 12 * 32 / (time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(jobs, "started", started_instead):
        for count in (1, 2):
            with mock.patch.object(tf.data.Dataset, "map", lambda data, f, _, n=count: mapped(data, f, n)):
                with contextlib.suppress(InterruptedError):
                    jobs.jpeg_records(folder)
            batches.append(tf.get_default_graph().get_operations()[-1])
        return np.median([list(map(rate, batches)) for _ in range(8)][1:], axis=0).tolist()


np.random.seed(0)
print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
