"""Patterns of ops."""

import tensorflow as tf
from tensorflow.contrib.quantize.python import graph_matcher as G


def case_patterns():
    x, y = tf.placeholder(tf.float32, name="x"), tf.constant(2.0, name="y")
    tf.multiply(y, tf.nn.relu(x, name="a"), name="first"), tf.add(tf.tanh(x, name="b"), y, name="second")
    tf.add(x, y, name="third")
    relu = G.OpTypePattern("Relu", "relu", ["*"])
    found = []
    for ordered in (True, False):
        whole = G.OpTypePattern(
            "Mul|Add", None, [G.OneofPattern([relu, G.OpTypePattern("Tanh")]), "Const"], ordered
        )
        for match in G.GraphMatcher(whole).match_graph(tf.get_default_graph()):
            found.append([match.get_op(whole).name, getattr(match.get_tensor("relu"), "name", None)])
    return found
