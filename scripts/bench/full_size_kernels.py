"""For each full-size network: its arithmetic rate, its speed in bfloat16, and its time against OpenVINO's.

    graphkit run full_size_kernels.py

The rate counts the multiply-adds of the direct methods, of which Winograd's does fewer.
"""

import statistics
import tempfile
import time

import full_size
import numpy as np
import openvino
import tensorflow as tf
from workloads import WORKLOADS

import graphkit
from graphkit.runtime import settings


def on_graphkit(fetches, feed, bfloat16):
    with settings.using(bfloat16=bfloat16):
        session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session, lambda: session.run(fetches, feed)


def on_openvino(session, output, feed):
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, [output.op.name])
    (value,) = [value for value in feed.values() if np.ndim(value)]
    with tempfile.NamedTemporaryFile(suffix=".pb") as file:
        file.write(frozen.SerializeToString())
        file.flush()
        model = openvino.Core().read_model(file.name)
    model.reshape(list(value.shape))
    options = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = openvino.Core().compile_model(model, "CPU", options).create_infer_request()
    np.testing.assert_allclose(request.infer([value])[0], session.run(output, feed), rtol=2e-3, atol=1e-6)
    return lambda: request.infer([value])


def multiply_adds(node):
    return node.op.cost(*[[value.type.shape for value in side] for side in (node.inputs, node.outputs)])


def seconds(step):
    time.sleep(0.05)  # The threads of the engine before it stop spinning.
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 0.2:
        step()
        steps += 1
    return (time.perf_counter() - start) / steps


print("%-16s%10s%10s%18s%22s" % ("", "ms", "GFLOP/s", "bfloat16's speed", "time over OpenVINO's"))
for name in [name for name in WORKLOADS if name in vars(full_size)]:
    np.random.seed(0)
    with tf.Graph().as_default():
        loss, step, feed = WORKLOADS[name](0.8)
        (session, plain), (other, mixed) = (on_graphkit([loss, step], feed, flag) for flag in (False, True))
        (segment,) = graphkit.lower(session, [loss, step], feed).segments
        products = [node for node in segment.passes["drop_unused"].nodes if node.op.bilinear]
        engines = [plain, mixed, *([on_openvino(session, step, feed)] if name.endswith("_serve") else [])]
        for engine in engines * 2:
            engine()
        ours, *others = map(statistics.median, zip(*[list(map(seconds, engines)) for _ in range(5)]))
        rate = 2e-9 * sum(map(multiply_adds, products)) / ours
        ratios = "".join("%*.2f" % (width, ours / time) for width, time in zip((18, 22), others))
        print("%-16s%10.1f%10.0f%s" % (name, 1e3 * ours, rate, ratios), flush=True)
        session.close(), other.close()
