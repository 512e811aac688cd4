"""Texar: encoders and decoders train on text files, and decode greedily and with a beam."""

REQUIRES = [
    "texar==0.2.4",
    "funcsigs==1.0.2",
    "setuptools==68.0.0",
    "tensorflow-probability==0.8.0",
    "cloudpickle==1.1.1",
    "decorator==4.4.2",
    "gast==0.2.2",
]
NEEDS = ["pyyaml"]

import os
import tempfile

import numpy as np
import tensorflow as tf
from library_tools import describe, do_without, overwrite

do_without("regex", "requests", "sentencepiece")
import texar.tf as tx

RTOL, ATOL = 2e-3, 2e-4
START = {"end_token": 2, "max_decoding_length": 3}


def run(build):
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        files = {"files": os.path.join(folder, "text"), "vocab_file": os.path.join(folder, "words")}
        for name, text in zip(files.values(), ("a b c\nb c\nc a a\n", "a\nb\nc\n")):
            with open(name, "w") as file:
                file.write(text)
        data = tx.data.MonoTextData({"dataset": files, "batch_size": 3, "shuffle": False, "num_epochs": 9})
        iterator = tx.data.DataIterator(data)
        batch = iterator.get_next()
        embedder = tx.modules.WordEmbedder(vocab_size=data.vocab.size, hparams={"dim": 4})
        logits, decoded = build(embedder, tf.to_int32(batch["text_ids"]), batch["length"])
        loss = tx.losses.sequence_sparse_softmax_cross_entropy(
            batch["text_ids"][:, 1:], logits, batch["length"] - 1
        )
        optimizer = {"type": "MomentumOptimizer", "kwargs": {"learning_rate": 0.05, "momentum": 0.9}}
        step = tx.core.get_train_op(loss, hparams={"optimizer": optimizer})
        sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
        overwrite(sess, tf.trainable_variables(), 0.6)
        iterator.switch_to_dataset(sess)
        feed = {tx.global_mode(): tf.estimator.ModeKeys.EVAL}
        words = sess.run(decoded, feed)
        losses = np.array([sess.run(step, feed) for _ in range(3)])
        tf.train.Saver().save(sess, os.path.join(folder, "model"))
        return describe(tf.trainable_variables()), losses, words


def case_attention():
    def build(embedder, ids, lengths):
        cell = {"kwargs": {"num_units": 4}}
        memory, _ = tx.modules.UnidirectionalRNNEncoder(hparams={"rnn_cell": cell})(embedder(ids), lengths)
        options = {"rnn_cell": cell, "attention": {"kwargs": {"num_units": 4}}}
        decoder = tx.modules.AttentionRNNDecoder(memory, lengths, vocab_size=7, hparams=options)
        trained = decoder(inputs=embedder(ids[:, :-1]), sequence_length=lengths - 1)[0]
        greedy = decoder(
            decoding_strategy="infer_greedy", embedding=embedder, start_tokens=ids[:, 0], **START
        )[0]
        beams = tx.modules.beam_search_decode(
            decoder, embedder, beam_width=2, start_tokens=ids[:, 0], **START
        )[0]
        return trained.logits, [greedy.sample_id, beams.predicted_ids]

    return run(build)


def case_transformer():
    def build(embedder, ids, lengths):
        options = {
            "num_blocks": 1,
            "dim": 4,
            "multihead_attention": {"num_units": 4, "num_heads": 2, "output_dim": 4},
            "poswise_feedforward": tx.modules.default_transformer_poswise_net_hparams(4),
        }
        memory = tx.modules.TransformerEncoder(options)(embedder(ids), lengths)
        decoder = tx.modules.TransformerDecoder(vocab_size=7, hparams=options)
        source = {"memory": memory, "memory_sequence_length": lengths}
        trained = decoder(inputs=embedder(ids[:, :-1]), decoding_strategy="train_greedy", **source)
        beams = decoder(
            beam_width=2, embedding=lambda ids, _: embedder(ids), start_tokens=ids[:, 0], **source, **START
        )
        return trained.logits, beams["sample_id"]

    return run(build)
