"""tf.profiler's counts, its views, and traces of a run."""

import json
import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.python.client import timeline
from tensorflow.python.framework import ops

Builder = tf.profiler.ProfileOptionBuilder
FLOPS = dict(Builder.float_operation(), output="none")
PARAMETERS = dict(Builder.trainable_variables_parameter(), output="none")
TRACE = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)


def network(batch=2):
    x = tf.placeholder(tf.float32, [batch, 8, 8, 3], "x")
    with tf.variable_scope("net"):
        y = tf.layers.conv2d(x, 4, 3, activation=tf.nn.relu, name="conv")
        y = tf.layers.batch_normalization(y, name="norm")
        y = tf.layers.separable_conv2d(tf.layers.max_pooling2d(y, 2, 2), 5, 2, name="separable")
    return x, tf.nn.softmax(tf.layers.dense(tf.layers.flatten(y), 7, name="head"), name="y")


def tree(node, field):
    return [
        node.name,
        getattr(node, field),
        getattr(node, "total_" + field),
        [tree(c, field) for c in node.children],
    ]


def by_type(node):
    """The operations of each type in an op view."""
    found = {}
    while node.children:
        node = node.children[0]
        found[node.name] = [node.float_ops, node.total_float_ops]
    return found


def case_parameters_by_scope():
    network()
    tf.Variable(1.0, name="scalar")
    changes = [
        {},
        {"max_depth": 2},
        {"start_name_regexes": ["net/conv", "head"], "order_by": "params"},
        {"hide_name_regexes": [".*bias"], "trim_name_regexes": ["net/norm"]},
        {"hide_name_regexes": [".*bias"], "account_displayed_op_only": False},
        {"min_params": 50},
        {"account_type_regexes": ["VariableV2"], "show_name_regexes": [".*moving.*"]},
    ]
    return [tree(tf.profiler.profile(options=dict(PARAMETERS, **change)), "parameters") for change in changes]


def case_operations_of_a_network_with_its_initializers():
    network()
    return [
        tf.profiler.profile(cmd=cmd, options=FLOPS).total_float_ops for cmd in ("scope", "graph", "op")
    ] + [by_type(tf.profiler.profile(cmd="op", options=FLOPS))]


def case_operations_of_each_initializer():
    init = tf.initializers
    kinds = [
        init.random_normal(),
        init.truncated_normal(),
        init.random_uniform(),
        init.he_normal(),
        init.glorot_uniform(),
    ]
    for i, kind in enumerate(kinds):
        tf.get_variable("v%d" % i, [3, 5], initializer=kind)
    return {
        n.name: n.total_float_ops for n in tf.profiler.profile(options=dict(FLOPS, min_float_ops=0)).children
    }


def case_operations_of_each_counted_op():
    x, m = tf.placeholder(tf.float32, [2, 6, 6, 3]), tf.placeholder(tf.float32, [4, 5])
    w = tf.placeholder(tf.float32, [2, 2, 3, 4])
    made = [
        f(m)
        for f in (
            tf.square,
            tf.rsqrt,
            tf.log,
            tf.negative,
            tf.reciprocal,
            tf.nn.softmax,
            tf.nn.l2_loss,
            tf.tanh,
        )
    ]
    made += [
        f(m, m[0])
        for f in (tf.add, tf.subtract, tf.divide, tf.pow, tf.maximum, tf.less, tf.squared_difference)
    ]
    made += [f(m, 1) for f in (tf.reduce_sum, tf.reduce_mean, tf.argmax)]
    made += [m + m, tf.add_n([m] * 3), tf.matmul(m, m, transpose_a=True), tf.matmul(x, x, transpose_b=True)]
    made += [f(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME") for f in (tf.nn.max_pool, tf.nn.avg_pool)]
    y = tf.nn.conv2d(x, w, [1, 2, 2, 1], "SAME")
    made += [y, tf.nn.depthwise_conv2d_native(x, w, [1] * 4, "VALID")]
    made += [tf.nn.conv2d_backprop_input([2, 6, 6, 3], w, y, [1, 2, 2, 1], "SAME")]
    made += [tf.nn.conv2d_backprop_filter(x, [2, 2, 3, 4], y, [1, 2, 2, 1], "SAME")]
    counts = [ops.get_stats_for_node_def(m.graph, t.op.node_def, "flops").value for t in made]
    return [count and int(count) for count in counts]


def case_a_traced_run_supplies_the_batch_size():
    x, y = network(None)
    metadata, options = tf.RunMetadata(), dict(FLOPS, account_type_regexes=["Conv2D", "MatMul"])
    before = tf.profiler.profile(options=options).total_float_ops
    config = tf.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})
    with tf.Session(config=config) as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(y, {x: np.ones([5, 8, 8, 3])}, TRACE, metadata)
    profiler = tf.profiler.Profiler(sess.graph)
    profiler.add_step(3, metadata)
    return [
        before,
        by_type(tf.profiler.profile(run_meta=metadata, cmd="op", options=options)),
        by_type(profiler.profile_operations(options)),
    ]


def case_graph_view_follows_the_inputs():
    a = tf.placeholder(tf.float32, [3], "a")
    b = tf.square(a, "b")
    tf.multiply(tf.subtract(b, a, "c"), tf.negative(b, "d"), "e")
    changes = [{}, {"min_float_ops": 0, "order_by": "name"}, {"account_type_regexes": ["Mul", "Square"]}]
    return [tree(tf.profiler.profile(cmd="graph", options=dict(FLOPS, **c)), "float_ops") for c in changes]


def case_the_table_in_a_file():
    network()
    path = os.path.join(tempfile.mkdtemp(), "table")
    tf.profiler.profile(options=Builder(PARAMETERS).with_file_output(path).build())
    with open(path) as file:
        return [line.rstrip() for line in file if line.endswith("params)\n")]


def case_an_op_log_adds_types_and_operations():
    tf.tanh(tf.zeros([2]), "t")
    log = tf.profiler.OpLogProto(log_entries=[{"name": "t", "float_ops": 11, "types": ["mine"]}])
    return tree(
        tf.profiler.profile(op_log=log, options=dict(FLOPS, account_type_regexes=["mine"])), "float_ops"
    )


def case_the_builder_gives_the_same_options():
    built = (
        Builder()
        .with_max_depth(3)
        .with_min_memory(1, 2)
        .with_node_names(hide_name_regexes=["a"])
        .with_step(2)
    )
    analyzer = tf.contrib.tfprof.model_analyzer
    given = [
        built.select(["bytes"]).build(),
        Builder.time_and_memory(),
        FLOPS,
        PARAMETERS,
        analyzer.FLOAT_OPS_OPTIONS,
    ]
    return [json.dumps(options, sort_keys=True) for options in given + [analyzer.PRINT_ALL_TIMING_MEMORY]]


def case_a_context_profiles_chosen_steps():
    x, y = network()
    folder = tempfile.mkdtemp()
    with tf.contrib.tfprof.ProfileContext(folder, trace_steps=[], dump_steps=[2]) as context:
        context.add_auto_profiling("scope", PARAMETERS, [1, 3])
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(3):
                sess.run(y, {x: np.ones([2, 8, 8, 3])})
        return [
            {step: view.total_parameters for step, view in context.get_profiles("scope").items()},
            os.listdir(folder),
        ]


def case_timeline_of_given_statistics():
    stats = tf.RunMetadata().step_stats
    device = stats.dev_stats.add(device="/cpu:0")
    for name, start, inputs in [("a", 10, ""), ("b", 12, ""), ("c", 20, "a, b")]:
        entry = device.node_stats.add(node_name=name, all_start_micros=start, all_end_rel_micros=5)
        entry.timeline_label = "%s = Op(%s)" % (name, inputs)
        allocation = entry.output.add().tensor_description.allocation_description
        allocation.requested_bytes, allocation.allocator_name = start, "cpu"
    analysis = timeline.Timeline(stats).analyze_step_stats()
    events = json.loads(analysis.chrome_trace.format_to_string())["traceEvents"]
    peak = analysis.allocator_maximums["cpu"]
    shown = sorted(json.dumps(event, sort_keys=True) for event in events if event["ph"] in "MXst")
    return [shown, peak.num_bytes, peak.timestamp, sorted(peak.tensors)]


def refuse_an_unknown_view():
    tf.profiler.profile(cmd="layers")
