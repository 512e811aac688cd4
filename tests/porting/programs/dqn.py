"""Q-learning with a target network, and a Gaussian policy."""

import random

import numpy as np
import tensorflow as tf


def network(state, name):
    with tf.variable_scope(name):
        hidden = tf.layers.dense(state, 8, tf.nn.relu, kernel_initializer=tf.orthogonal_initializer())
        advantage = tf.layers.dense(hidden, 3, kernel_initializer=tf.variance_scaling_initializer())
        return tf.layers.dense(hidden, 1) + advantage - tf.reduce_mean(advantage, 1, keep_dims=True)


state, following = tf.placeholder("float", [None, 4]), tf.placeholder("float", [None, 4])
action, reward = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None])
q, target_q = network(state, "online"), network(following, "target")
chosen = tf.gather_nd(q, tf.stack([tf.range(tf.shape(action)[0]), action], 1))
loss = tf.losses.huber_loss(tf.stop_gradient(reward + 0.9 * tf.reduce_max(target_q, 1)), chosen)
online, target = tf.global_variables("online"), tf.global_variables("target")
optimizer = tf.train.RMSPropOptimizer(0.01, 0.95, 0.9, 0.01, centered=True)
train = optimizer.apply_gradients(
    [(tf.clip_by_norm(g, 0.5), v) for g, v in optimizer.compute_gradients(loss, online)]
)
copy = [tf.assign(t, 0.9 * t + 0.1 * o) for t, o in zip(target, online)]
policy = tf.distributions.Normal(tf.layers.dense(state, 1), tf.layers.dense(state, 1, tf.nn.softplus))
move = tf.clip_by_value(tf.squeeze(policy.sample(1), 0), -2, 2)
gain = tf.reduce_mean(policy.log_prob(tf.stop_gradient(move)) * reward[:, None] + 0.01 * policy.entropy())
improve = tf.train.MomentumOptimizer(0.01, 0.9, use_nesterov=True).minimize(-gain)
average = tf.train.ExponentialMovingAverage(0.99, zero_debias=True).apply([gain, online[0]])

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        if random.random() < 0.7:
            tf.argmax(q, 1).eval({state: np.random.rand(1, 4)})
        feeds = {state: np.random.rand(5, 4), following: np.random.rand(5, 4), reward: np.random.randn(5)}
        session.run([train, loss], {action: np.random.randint(3, size=5), **feeds})
        session.run(copy)
        session.run([improve, move], feeds)
        session.run(average, feeds)
    session.run(tf.contrib.distributions.RelaxedOneHotCategorical(0.5, q).sample(), feeds)
