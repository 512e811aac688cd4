"""The tools that libraries built on TF1 reach for."""

import tensorflow as tf


def case_backward_walk():
    from tensorflow.contrib.graph_editor import get_backward_walk_ops

    a = tf.constant(1.0, name="a")
    tf.constant(2.0, name="unused")
    return sorted(op.name for op in get_backward_walk_ops(tf.negative(a, name="b").op, control_inputs=True))


def case_timeline_of_a_traced_run():
    import json
    from tensorflow.python.client import timeline

    metadata = tf.RunMetadata()
    with tf.Session() as sess:
        sess.run(
            tf.ones(2) * 2, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=metadata
        )
    return "traceEvents" in json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())


def case_tfprof_counts_parameters():
    analyzer = tf.contrib.tfprof.model_analyzer
    tf.get_variable("w", [3, 4])
    options = dict(analyzer.TRAINABLE_VARS_PARAMS_STAT_OPTIONS, output="none")
    return analyzer.print_model_analysis(tf.get_default_graph(), tfprof_options=options).total_parameters
