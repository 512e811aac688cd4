"""`save_bert.py ROOT` exports the Estimator of BERT's own run_classifier.py as ROOT/bert."""

import os
import shutil
import sys
import tempfile

import numpy as np
import served_cases
import tensorflow as tf
from bert import modeling, run_classifier

REQUIRES = ["bert-tensorflow==1.0.1"]

LENGTH, WORDS, CLASSES = 12, 50, 3
CONFIG = modeling.BertConfig(
    vocab_size=WORDS,
    hidden_size=24,
    num_hidden_layers=2,
    num_attention_heads=3,
    intermediate_size=40,
    max_position_embeddings=16,
    type_vocab_size=2,
)


def sentences(count):
    random, places = np.random.RandomState(count), np.arange(LENGTH)
    lengths = random.randint(4, LENGTH + 1, (count, 1))
    mask = places < lengths
    found = {
        "input_ids": random.randint(1, WORDS, (count, LENGTH)) * mask,
        "input_mask": mask,
        "segment_ids": (places >= lengths // 2) & mask,
        "label_ids": np.zeros(count),  # The script's graph takes labels even to predict.
    }
    return {name: value.astype(np.int32) for name, value in found.items()}


def placeholders():
    return {name: tf.placeholder(tf.int32, [None, *x.shape[1:]], name) for name, x in sentences(1).items()}


def save(folder, scratch):
    with tf.Graph().as_default():
        tf.train.create_global_step()
        run_classifier.create_model(CONFIG, False, *placeholders().values(), CLASSES, False)
        prefix = served_cases.save_drawn(scratch + "/model", seed=1)
    estimator = tf.contrib.tpu.TPUEstimator(
        run_classifier.model_fn_builder(CONFIG, CLASSES, None, 0, 0, 0, False, False),
        config=tf.contrib.tpu.RunConfig(model_dir=scratch),
        use_tpu=False,
        export_to_tpu=False,
    )

    def receiver():
        return tf.estimator.export.build_raw_serving_input_receiver_fn(placeholders())()

    written = estimator.export_saved_model(scratch + "/out", receiver, checkpoint_path=prefix)
    shutil.copytree(written.decode(), folder + "/saved_model")
    served_cases.record(folder, [("serving_default", sentences(count)) for count in (1, 4)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save(os.path.join(sys.argv[1], "bert"), scratch)
