"""Times the mnist_cnn step when fed by `feed_dict`, by arrays in memory and by a TFRecord file.

    graphkit run pipelines.py [--rounds 20] [--examples 20000]

The three take turns, and each is judged by its median against the `feed_dict` turn of the same round. The
last line shows how much the process grew while it streamed the file.
"""

import argparse
import os
import resource
import tempfile
import time
from unittest import mock

import numpy as np
import tensorflow as tf
import workloads

BATCH, STEPS = 128, 5


def scaled(image, label):
    return tf.reshape(tf.cast(image, tf.float32) / 255, [28, 28, 1]), label


def parsed(record):
    features = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    found = tf.parse_single_example(record, features)
    return scaled(tf.decode_raw(found["image"], tf.uint8), found["label"])


def write_records(path, images, labels):
    with tf.io.TFRecordWriter(path) as writer:
        for image, label in zip(images, labels):
            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(image.tobytes())
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())


def step_over(dataset):
    """The workload's training op, with a dataset's batches in the place of its placeholders."""
    batches = dataset.shuffle(2000).repeat().batch(BATCH).prefetch(2).make_one_shot_iterator().get_next()
    with mock.patch.object(workloads, "fed", side_effect=batches):
        return workloads.mnist_cnn(1.0)[1], {}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def seconds_per_step(session, step, feed):
    start = time.perf_counter()
    for _ in range(STEPS):
        session.run(step, feed)
    return (time.perf_counter() - start) / STEPS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--examples", type=int, default=20000)
    args = parser.parse_args()
    random = np.random.RandomState(0)
    images, labels = (
        random.randint(0, 256, (args.examples, 784), np.uint8),
        random.randint(0, 10, args.examples),
    )
    with tempfile.TemporaryDirectory() as folder, tf.Session() as session:
        path = os.path.join(folder, "train.tfrecord")
        write_records(path, images, labels)
        steps = {
            "feed_dict": workloads.mnist_cnn(1.0)[1:],
            "memory": step_over(tf.data.Dataset.from_tensor_slices((images, labels)).map(scaled)),
            "tfrecord": step_over(tf.data.TFRecordDataset(path).map(parsed)),
        }
        session.run(tf.global_variables_initializer())
        for step in steps.values():
            seconds_per_step(session, *step)
        before = peak_megabytes()
        times = np.array(
            [[seconds_per_step(session, *step) for step in steps.values()] for _ in range(args.rounds)]
        )
    for name, column in zip(steps, times.T):
        print(f"{name:10} {1000 * np.median(column):7.1f} ms a step  {np.median(column / times[:, 0]):.2f}x")
    print(
        f"peak memory grew by {peak_megabytes() - before:.0f} MB over {args.rounds * STEPS * BATCH} records"
    )


main()
