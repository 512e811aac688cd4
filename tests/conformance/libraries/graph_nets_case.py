"""Graph Nets: message passing and attention over a batch of graphs of different sizes."""

REQUIRES = ["graph-nets==1.0.5", "dm-sonnet==1.23", "networkx==2.5", "decorator==5.1.1"]

import numpy as np
import sonnet as snt
import tensorflow as tf
from graph_nets import modules, utils_np, utils_tf
from library_tools import describe, normal, overwrite

RTOL, ATOL = 2e-3, 2e-4
GRAPHS = [
    {
        "globals": normal(2, seed=n),
        "nodes": normal(n, 3),
        "edges": normal(n + 1, 2),
        "senders": np.arange(n + 1) % n,
        "receivers": np.arange(n + 1) * 2 % n,
    }
    for n in (3, 4)
]


def case_message_passing():
    def mlp():
        return snt.Sequential([snt.nets.MLP([4, 3]), snt.LayerNorm()])

    graphs = utils_tf.placeholders_from_data_dicts(GRAPHS)
    encoded = latent = modules.GraphIndependent(mlp, mlp, mlp)(graphs)
    core = modules.GraphNetwork(mlp, mlp, mlp)
    for _ in range(2):
        latent = core(utils_tf.concat([encoded, latent], axis=1))
    loss = tf.reduce_mean(tf.square(latent.nodes - graphs.nodes)) + tf.reduce_mean(latent.globals**2)
    step = tf.train.MomentumOptimizer(0.02, 0.9).minimize(loss)
    feed = utils_tf.get_feed_dict(graphs, utils_np.data_dicts_to_graphs_tuple(GRAPHS))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        overwrite(sess, tf.trainable_variables())
        losses = [sess.run([loss, step], feed)[0] for _ in range(3)]
        return describe(tf.trainable_variables()), losses, sess.run(utils_tf.get_graph(latent, 1), feed)


def case_attention_on_full_graphs():
    graphs = utils_tf.data_dicts_to_graphs_tuple([{"nodes": graph["nodes"]} for graph in GRAPHS])
    graphs = utils_tf.fully_connect_graph_dynamic(graphs, exclude_self_edges=True)
    heads = graphs.nodes[:, None]
    attended = modules.SelfAttention()(heads, heads, heads, graphs)
    with tf.Session() as sess:
        return sess.run([attended.nodes, attended.senders, attended.n_edge])
