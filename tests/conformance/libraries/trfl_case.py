"""TRFL: the losses of reinforcement learning, with their gradients."""

REQUIRES = [
    "trfl==1.1.0",
    "dm-sonnet==1.23",
    "wrapt==1.16.0",
    "tensorflow-probability==0.8.0",
    "cloudpickle==1.1.1",
    "decorator==4.4.2",
    "gast==0.2.2",
]

import sys

import numpy as np
import tensorflow as tf
from library_tools import normal

sys.modules.setdefault("tree", tf.nest)  # The compiled dm-tree has the same functions.
import trfl


def case_losses():
    q, other = tf.constant(normal(4, 2, 3)), tf.constant(normal(4, 2, 3, seed=1))
    actions, rewards = (
        tf.constant(np.arange(8, dtype=np.int32).reshape(4, 2) % 3),
        tf.constant(normal(4, 2, seed=2)),
    )
    discounts, values, atoms = tf.fill([4, 2], 0.9), q[..., 0], tf.linspace(-1.0, 1.0, 4)
    logits = tf.transpose(q, [1, 2, 0])
    losses = [
        trfl.double_qlearning(q[0], actions[0], rewards[0], discounts[0], other[0], q[1]).loss,
        trfl.qlambda(q, actions, rewards, discounts, other, discounts / 2).loss,
        trfl.td_lambda(values, rewards, discounts, values[0], 0.8).loss,
        trfl.retrace(0.9, q, other, actions, rewards, discounts, tf.nn.softmax(other), discounts / 2).loss,
        trfl.sequence_advantage_actor_critic_loss(q, values, actions, rewards, discounts, values[0]).loss,
        trfl.categorical_dist_qlearning(
            atoms, logits, actions[0], rewards[0], discounts[0], atoms, -logits
        ).loss,
    ]
    targets = trfl.vtrace_from_logits(other, q, actions, discounts, rewards, values, values[0])
    with tf.Session() as sess:
        return sess.run(
            [losses, [tf.convert_to_tensor(tf.gradients(loss, q)[0])[0] for loss in losses], targets.vs]
        )
