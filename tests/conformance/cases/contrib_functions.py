"""tf.contrib's image transforms, metric learning, nn and k-means."""

import numpy as np
import tensorflow as tf

contrib = tf.contrib
RTOL, ATOL = 1e-3, 1e-4


def normal(*shape):
    return tf.constant(np.random.normal(size=shape).astype(np.float32))


def case_image_transforms():
    image, x = contrib.image, normal(2, 3, 4, 1)
    skew = [1.0, 0.2, -0.3, 0.1, 0.9, 0.4, 0.05, -0.02]
    turned = image.rotate(x, [0.3, -1.0], "BILINEAR")
    flow = normal(2, 3, 4, 2)
    warped = image.dense_image_warp(x, flow)
    found = [
        turned,
        tf.gradients(turned * x, x),
        image.rotate(tf.cast(x[0, :, :, 0] * 20 + 100, tf.uint8), 0.7),
        image.translate(x[0], [1.5, -0.5]),
        image.transform(x, skew, "bilinear", output_shape=[2, 5]),
        image.compose_transforms(skew, image.translations_to_projective_transforms([1, 2])),
        warped,
        tf.gradients(warped, [x, flow]),
    ]
    return [tf.Session().run(found), str(turned.shape)]


def case_metric_learning():
    losses, x, other = contrib.losses.metric_learning, normal(6, 2), normal(6, 2)
    labels = tf.constant([0, 1, 0, 2, 1, 0])
    found = [
        losses.triplet_semihard_loss(labels, x),
        losses.lifted_struct_loss(labels, x),
        losses.npairs_loss(labels, x, other),
        losses.contrastive_loss(labels % 2, x, other, 2.0),
    ]
    return tf.Session().run([found, [tf.gradients(loss, x) for loss in found]])


def case_nn():
    tf.set_random_seed(1)
    x = normal(8)
    return tf.Session().run(
        [contrib.nn.alpha_dropout(x, 0.6, seed=2), contrib.nn.scaled_softplus(x, 0.5, 1.0)]
    )


def clustered(**options):
    tf.set_random_seed(1)
    points = normal(12, 2)
    distances, nearest, least, ready, start, step = contrib.factorization.KMeans(
        points, 3, **options
    ).training_graph()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(start)
        for _ in range(2):
            sess.run(step)
        return sess.run([distances, nearest, least, ready])


def case_k_means():
    return clustered(initial_clusters=[[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]])
