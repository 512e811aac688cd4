"""Mesh TensorFlow: a network whose hidden layer and batch are split over a mesh of four."""

REQUIRES = ["mesh-tensorflow==0.1.4", "gin-config==0.2.1"]

import os
import tempfile

import mesh_tensorflow as mtf
import numpy as np
import tensorflow as tf
from library_tools import describe, normal, overwrite

RTOL, ATOL = 2e-3, 2e-4


def case_split_training():
    graph = mtf.Graph()
    mesh = mtf.Mesh(graph, "mesh")
    batch, width, hidden, classes = map(mtf.Dimension, ["batch", "width", "hidden", "classes"], [4, 3, 6, 2])
    x = mtf.import_tf_tensor(mesh, tf.constant(normal(4, 3)), [batch, width])
    y = mtf.import_tf_tensor(mesh, tf.constant([0, 1, 1, 0]), [batch])
    h = mtf.layers.layer_norm(mtf.layers.dense(x, hidden, activation=mtf.relu, name="in"), hidden)
    logits = mtf.layers.dense(h, classes, name="out")
    loss = mtf.reduce_mean(
        mtf.layers.softmax_cross_entropy_with_logits(logits, mtf.one_hot(y, classes), classes)
    )
    gradients = mtf.gradients([loss], [v.outputs[0] for v in graph.trainable_variables])
    updates = mtf.optimize.AdafactorOptimizer(learning_rate=0.05).apply_grads(
        gradients, graph.trainable_variables
    )
    layout = mtf.placement_mesh_impl.PlacementMeshImpl(
        "rows:2;columns:2", "batch:rows;hidden:columns", [""] * 4
    )
    lowering = mtf.Lowering(graph, {mesh: layout})
    step = [lowering.lowered_operation(update) for update in updates]
    loss = lowering.export_to_tf_tensor(loss)
    masters = [variable for variable in tf.global_variables() if "slice" not in variable.name]
    with tf.Session() as sess, tempfile.TemporaryDirectory() as folder:
        sess.run(tf.global_variables_initializer())
        overwrite(sess, [variable for variable in masters if variable.name.endswith(("kernel:0", "scale:0"))])
        sess.run(lowering.copy_masters_to_slices())
        losses = []
        for _ in range(3):
            losses.append(sess.run(loss))
            sess.run(step)
        sess.run(lowering.copy_slices_to_masters())
        path = tf.train.Saver().save(sess, os.path.join(folder, "model"))
        return describe(tf.global_variables()), np.array(losses), tf.train.load_variable(path, "out/kernel")
