"""TF-GAN: losses with penalties, alternating steps, its Estimator and its measures."""

REQUIRES = ["tensorflow-gan==1.0.0.dev0"]

import tempfile

import numpy as np
import tensorflow as tf
import tensorflow_gan as tfgan
from library_tools import describe, normal, overwrite

RTOL, ATOL = 2e-3, 2e-4
REAL, NOISE = normal(6, 3), normal(6, 2, seed=1)


def dense(x, units):
    start = tf.constant_initializer(normal(int(x.shape[-1]), units, seed=units) / 2)
    return tf.layers.dense(x, units, kernel_initializer=start)


def generator(noise):
    return dense(tf.tanh(dense(noise, 4)), 3)


def discriminator(x, _):
    return dense(tf.nn.leaky_relu(dense(x, 4)), 1)


def case_alternating_steps():
    model = tfgan.gan_model(generator, discriminator, tf.constant(REAL), tf.constant(NOISE))
    loss = tfgan.gan_loss(
        model, tfgan.losses.modified_generator_loss, tfgan.losses.modified_discriminator_loss
    )
    ops = tfgan.gan_train_ops(model, loss, tf.train.AdamOptimizer(0.01), tf.train.AdamOptimizer(0.02))
    with tempfile.TemporaryDirectory() as folder:
        last = tfgan.gan_train(ops, folder, hooks=[tf.train.StopAtStepHook(3)])
        return (
            describe(tf.trainable_variables()),
            last,
            tf.train.load_variable(folder, "Generator/dense/kernel"),
        )


def case_estimator():
    with tempfile.TemporaryDirectory() as folder:
        estimator = tfgan.estimator.GANEstimator(
            folder,
            generator,
            discriminator,
            tfgan.losses.least_squares_generator_loss,
            tfgan.losses.least_squares_discriminator_loss,
            tf.train.GradientDescentOptimizer(0.1),
            tf.train.GradientDescentOptimizer(0.1),
        )
        estimator.train(lambda: (tf.constant(NOISE), tf.constant(REAL)), steps=3)
        scores = estimator.evaluate(lambda: (tf.constant(NOISE), tf.constant(REAL)), steps=1)
        return scores, np.array(list(estimator.predict(lambda: tf.data.Dataset.from_tensors(NOISE))))


def case_features_and_measures():
    real, fake = tf.constant(REAL), tf.constant(normal(6, 3, seed=2))
    values = [
        tfgan.eval.frechet_classifier_distance_from_activations(real, fake),
        tfgan.eval.classifier_score_from_logits(real),
        tfgan.features.VBN(real)(fake),
        tfgan.features.instance_norm(tf.reshape(real, [1, 3, 2, 3])),
        tfgan.features.compute_spectral_norm(real, power_iteration_rounds=60),
    ]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        overwrite(sess, tf.global_variables())
        return sess.run(values)
