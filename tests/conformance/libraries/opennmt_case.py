"""OpenNMT-tf: a Transformer and a recurrent model train from text files, translate and are exported."""

REQUIRES = ["OpenNMT-tf==1.25.3"]
NEEDS = ["pyyaml"]

import os
import tempfile

import numpy as np
import tensorflow as tf
from library_tools import do_without, normal

do_without("pyonmttok")
import opennmt as onmt

RTOL, ATOL = 5e-3, 5e-4
SOURCE, TARGET = ["a b c", "b c", "c a a", "a b"], ["c b a", "c b", "a a c", "b a"]


def write(folder, name, lines):
    with open(os.path.join(folder, name), "w") as file:
        file.write("".join(line + "\n" for line in lines))
    return file.name


def embedder(key):
    return onmt.inputters.WordEmbedder(key, embedding_size=4, dropout=0.0)


def runner(folder, make):
    source, target = write(folder, "source", SOURCE), write(folder, "target", TARGET)
    os.mkdir(os.path.join(folder, "model"))
    config = {
        "model_dir": os.path.join(folder, "model"),
        "data": {
            "words": write(folder, "words", "<blank> <s> </s> a b c".split()),
            "train_features_file": source,
            "train_labels_file": target,
            "eval_features_file": source,
            "eval_labels_file": target,
        },
        "params": {
            "optimizer": "GradientDescentOptimizer",
            "learning_rate": 0.1,
            "clip_gradients": 1.0,
            "beam_width": 2,
            "maximum_iterations": 4,
            "label_smoothing": 0.1,
        },
        "train": {"batch_size": 4, "bucket_width": 10, "sample_buffer_size": 0, "train_steps": 1},
    }
    return onmt.Runner(make(), config), config


def overwrite_checkpoint(folder):
    path = tf.train.latest_checkpoint(folder)
    with tf.Session(graph=tf.Graph()) as sess:
        saver = tf.train.import_meta_graph(path + ".meta")
        saver.restore(sess, path)
        for seed, variable in enumerate(sorted(tf.trainable_variables(), key=lambda v: v.name)):
            variable.load(normal(*variable.shape.as_list(), seed=seed) / 2, sess)
        saver.save(sess, path, write_meta_graph=False)


def run(make):
    with tempfile.TemporaryDirectory() as folder:
        first, config = runner(folder, make)
        first.train()
        overwrite_checkpoint(config["model_dir"])
        config["train"]["train_steps"] = 3
        second = onmt.Runner(make(), config)
        second.train()
        scores = second.evaluate()
        second.infer(config["data"]["train_features_file"], os.path.join(folder, "out"))
        exported = second.export()
        with open(os.path.join(folder, "out")) as file:
            return {
                "variables": [name for name, _ in tf.train.list_variables(config["model_dir"])],
                "loss": scores["loss"],
                "step": np.int64(scores["global_step"]),
                "text": file.read(),
                "exported": tf.saved_model.contains_saved_model(tf.compat.as_text(exported)),
            }


def case_transformer():
    return run(
        lambda: onmt.models.Transformer(
            embedder("words"),
            embedder("words"),
            1,
            4,
            2,
            6,
            dropout=0.0,
            attention_dropout=0.0,
            relu_dropout=0.0,
        )
    )


def case_recurrent():
    return run(
        lambda: onmt.models.SequenceToSequence(
            embedder("words"),
            embedder("words"),
            onmt.encoders.BidirectionalRNNEncoder(1, 4, dropout=0.0),
            onmt.decoders.AttentionalRNNDecoder(1, 4, bridge=onmt.layers.DenseBridge(), dropout=0.0),
        )
    )
