"""The first argument names what each of several processes does. The second is a folder that they share."""

import atexit
import json
import os
import signal
import sys
import threading
import time

import numpy as np
import tensorflow as tf

from graphkit.runtime import cluster

folder = sys.argv[2]
x, w = tf.placeholder(tf.float32, [None, 2]), tf.Variable([[1.0], [2.0]])
step = tf.train.create_global_step()
train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_sum(tf.matmul(x, w)), step)
feed = {x: np.ones((4, 2))}


def agree():
    saver, session = tf.train.Saver(max_to_keep=2), tf.InteractiveSession()
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=w), f"{folder}/objects", 2)
    session.run(tf.global_variables_initializer())
    for i in range(3):
        saver.save(session, f"{folder}/model", i)
        manager.save()
    kept = saver.last_checkpoints + manager.checkpoints
    assert all(map(tf.train.checkpoint_exists, kept))
    letters = "".join(list(set("abcdefghijklmnopqrstuvwxyz")))
    print(json.dumps([letters, [*map(os.path.basename, kept)], sys.warnoptions]))


def fail():
    """The process that the third argument names does what the fourth says, in the middle of training."""
    log = open(f"{folder}/log.{cluster.index}", "w")
    atexit.register(log.write, " and left")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        log.write("began")
        print("began")
        for i in range(10**9):
            if i == 3 and cluster.index == int(sys.argv[3]):
                exec(sys.argv[4], {"signal": signal, "sys": sys, "threading": threading, "time": time})
            session.run(train, feed)


def end_alone():
    """Likewise, once the other process has finished."""
    print("began")
    if cluster.index == int(sys.argv[3]):
        time.sleep(2)
        exec(sys.argv[4])


def terminate():
    asked, ask = [], cluster._of_all
    cluster._of_all = lambda numbers: asked.append(1) or ask(numbers)
    try:
        with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, save_checkpoint_secs=600) as session:
            for i in range(10**9):
                if i == 300 and cluster.index:
                    signal.raise_signal(signal.SIGTERM)
                session.run(train, feed)
    finally:
        print(json.dumps([i + 1, len(asked)]))


def share():
    """Trains on 23 files, of which one is damaged if asked. Prints the files read, and what came of them."""
    from graphkit.formats import files

    for i in range(23) if cluster.index == 0 else ():
        with open(f"{folder}/{i}.txt", "w") as file:
            file.write("damaged" if sys.argv[3:] == [str(i)] else str(i))
    cluster.anyone(False)
    read, reading = [], files.read_bytes
    files.read_bytes = lambda name: read.append(name) or reading(name)
    parse = lambda name: tf.string_to_number(tf.read_file(name)) * [1.0, 0.1]
    names = tf.data.Dataset.from_tensor_slices([f"{folder}/{i}.txt" for i in range(23)])
    rows = (
        names.shuffle(9, seed=1).map(parse, 2).map(lambda row: (row, row[0])).repeat(2).batch(7).prefetch(1)
    )
    features, labels = rows.make_one_shot_iterator().get_next()
    loss = tf.reduce_mean(tf.square(tf.matmul(features, w)[:, 0] - labels) * tf.cumsum(tf.ones_like(labels)))
    update, session = tf.train.GradientDescentOptimizer(1e-4).minimize(loss), tf.InteractiveSession()
    session.run(tf.global_variables_initializer())
    first, losses = session.run(labels).tolist(), []
    while True:
        try:
            losses.append(float(session.run([loss, update])[0]))
        except tf.errors.InvalidArgumentError as error:
            losses.append("damaged" in error.message)
        except tf.errors.OutOfRangeError:
            return print(json.dumps([len(read), first, losses]))


globals()[sys.argv[1]]()
