"""Bijectors whose shifts and scales come from a network."""

import numpy as np
import tensorflow as tf

B = tf.contrib.distributions.bijectors
LOGITS = np.float32([[0.2, -1, 2], [1, 0.5, 0]])


def case_flows():
    options = dict(hidden_layers=[6], kernel_initializer=tf.glorot_uniform_initializer(seed=1))
    coupling = B.RealNVP(1, B.real_nvp_default_template(**options))
    autoregressive = B.MaskedAutoregressiveFlow(B.masked_autoregressive_default_template(**options))
    x, found = tf.constant(LOGITS), []
    for flow in (coupling, autoregressive):
        y = flow.forward(x) + 0
        found += [y, flow.inverse(y), flow.inverse_log_det_jacobian(y, 1)]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return [sess.run(found), [v.name for v in tf.global_variables()]]
