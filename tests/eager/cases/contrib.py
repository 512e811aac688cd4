"""tf.contrib.eager and tf.contrib.summary."""

import glob
import os
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()

tfe, summary = tf.contrib.eager, tf.contrib.summary


def values(tensors):
    return [None if x is None else x.numpy() for x in tf.nest.flatten(tensors)]


def written(folder):
    events = [x for path in sorted(glob.glob(folder + "/*")) for x in tf.train.summary_iterator(path)]
    return [[x.step, v.tag, v.WhichOneof("value"), v.simple_value] for x in events for v in x.summary.value]


def case_derivatives_of_arguments():
    f, x = lambda a, b: a * a * a * b, tf.constant(2.0)
    second = tfe.gradients_function(lambda a: tfe.gradients_function(f, ["a"])(a, 5.0)[0])
    return [
        values(tfe.value_and_gradients_function(f)(x, x)),
        values(tfe.gradients_function(f, [1])(2.0, 3.0, dy=10.0)),
        values(second(2.0)),
        values(tfe.gradients_function(lambda a, b: a)(1.0, 2.0)),
    ]


def case_derivatives_of_variables():
    w, b, frozen = tfe.Variable(3.0, name="w"), tfe.Variable(1.0, name="b"), tf.Variable(2.0, trainable=False)
    loss = lambda x: (b + w * x) * frozen
    value, pairs = tfe.implicit_value_and_gradients(loss)(x=4.0)
    tf.train.GradientDescentOptimizer(0.5).apply_gradients(tfe.implicit_gradients(loss)(1.0))
    return [value.numpy(), [[g.numpy(), v.name] for g, v in pairs], values([w, b])]


def case_metrics():
    mean, accuracy, metrics = tfe.metrics.Mean("a loss"), tfe.metrics.Accuracy(), tfe.metrics
    mean([1, 2, 6])
    tf.function(mean, autograph=False)(tf.constant([4.0, 8.0]), tf.constant([1.0, 0.5]))
    accuracy([1, 2, 3], [1, 0, 3])
    scores = [[0.1, 0.9], [0.8, 0.2]]
    others = [metrics.SparseAccuracy(), metrics.CategoricalAccuracy(), metrics.BinaryAccuracy(0.5)]
    for metric, labels in zip(others, ([1, 1], [[0, 1], [1, 0]], [[0, 1], [0, 0]])):
        metric(labels, scores)
    found = values([metric.result() for metric in [mean, accuracy] + others])
    mean.init_variables()
    mean(7.0)
    return [found, mean.result().numpy(), mean.name, [v.name for v in mean.variables]]


def case_a_metric_in_a_graph():
    with tf.Graph().as_default(), tf.Session() as session:
        mean, x = tfe.metrics.Mean(), tf.placeholder(tf.float32)
        update = mean(x)
        session.run(mean.init_variables())
        return [[session.run(update, {x: fed}) for fed in ([1, 2], 6)], session.run(mean.result())]


def case_variables_are_restored_by_name():
    path = tfe.Saver([tf.Variable(3.0, name="v")]).save(os.path.join(tempfile.mkdtemp(), "c"), 4)
    with tfe.restore_variables_on_create(path, lambda name: name.lower()):
        made = [tf.Variable(0.0, name="V"), tf.Variable(1.0, name="v")]
    return [os.path.basename(path), values(made)]


def case_a_network_names_the_variables_of_its_layers():
    class Pair(tfe.Network):
        def __init__(self):
            super().__init__(name="pair")
            ones = tf.ones_initializer()
            self.first = self.track_layer(tf.layers.Dense(2, kernel_initializer=ones))
            steps = [tf.layers.Dense(1, use_bias=False, kernel_initializer=ones) for _ in range(2)]
            self.rest = self.track_layer(tfe.Sequential(steps + [tf.layers.Dropout(0.5), tf.negative]))

        def call(self, x):
            return self.rest(self.first(x), training=False)

    pair = Pair()
    return [values([pair(tf.ones([1, 3])), pair(tf.zeros([1, 3]))]), [v.name for v in pair.variables]]


def case_settings():
    with tfe.execution_mode(tfe.ASYNC):
        total = tf.ones(2) + 1
    tfe.async_wait()
    return [total.numpy(), tfe.list_devices()[0], tfe.DEVICE_PLACEMENT_SILENT, tfe.SYNC]


def case_summaries_are_written_every_few_steps():
    folder, step = tempfile.mkdtemp(), tf.Variable(0, dtype=tf.int64)

    def write(x):
        with tf.name_scope("train"):
            summary.scalar("loss", x, step=step)
        summary.histogram("h", [x, x], family="f", step=step)
        step.assign_add(1)

    with summary.create_file_writer(folder).as_default():
        summary.scalar("unrecorded", 1.0, step=0)
        with summary.record_summaries_every_n_global_steps(2, step):
            for run in [write] * 3 + [tf.function(write, autograph=False)] * 3:
                run(tf.cast(step, tf.float32) / 2)
        with summary.always_record_summaries():
            summary.generic("g", tf.constant("text"), step=9)
            summary.image("i", tf.zeros([1, 2, 2, 3]), step=9)
            summary.audio("a", tf.zeros([1, 4]), 8000.0, 1, step=9)
    return sorted(written(folder))


def case_summaries_of_version_two():
    folder, v2 = tempfile.mkdtemp(), tf.compat.v2.summary
    with v2.create_file_writer(folder).as_default():
        done = [v2.scalar("x", 1.5, step=i) for i in range(2)]
    return [values(done), [entry[:2] for entry in written(folder)]]


def refuse_labels_of_another_shape():
    tfe.metrics.Accuracy()(np.zeros(2), np.zeros(3))


def refuse_gradients_without_variables():
    tfe.implicit_gradients(lambda: tf.ones([]))()


def refuse_to_merge_all_summaries():
    tf.summary.merge_all()
