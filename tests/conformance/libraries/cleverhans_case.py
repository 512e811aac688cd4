"""CleverHans: a small classifier is trained on adversarial examples, and its robustness is measured."""

REQUIRES = ["cleverhans==3.0.1"]
NEEDS = ["scipy", "joblib"]

import numpy as np
import tensorflow as tf
from cleverhans import attacks, picklable_model, utils_tf
from cleverhans.loss import CrossEntropy
from cleverhans.train import train
from library_tools import normal, overwrite

RTOL, ATOL = 2e-3, 2e-4
X = 1 / (1 + np.exp(-normal(4, 3, 3, 1)))
Y = np.eye(3, dtype=np.float32)[[0, 1, 2, 0]]
RANGE = {"clip_min": 0.0, "clip_max": 1.0}


def classifier(sess):
    layers = picklable_model
    model = layers.MLP(
        [
            layers.Conv2D(2, (2, 2), (1, 1), "VALID"),
            layers.Tanh(),
            layers.Flatten(),
            layers.Linear(3),
            layers.Softmax(),
        ],
        (None, 3, 3, 1),
    )
    overwrite(sess, tf.global_variables(), 1.0)
    return model


def case_examples():
    with tf.Session() as sess:
        model = classifier(sess)
        methods = {
            attacks.FastGradientMethod: {"eps": 0.1},
            attacks.BasicIterativeMethod: {"eps": 0.2, "eps_iter": 0.05, "nb_iter": 3, "ord": 2},
            attacks.MomentumIterativeMethod: {"eps": 0.2, "nb_iter": 3},
            attacks.SaliencyMapMethod: {"theta": 0.5, "gamma": 0.5, "y_target": Y},
            attacks.DeepFool: {"nb_candidate": 2, "max_iter": 3},
            attacks.CarliniWagnerL2: {
                "batch_size": 4,
                "max_iterations": 10,
                "binary_search_steps": 1,
                "learning_rate": 0.2,
                "initial_const": 10,
                "abort_early": False,
            },
        }
        return {
            kind.__name__: kind(model, sess=sess).generate_np(X, **options, **RANGE)
            for kind, options in methods.items()
        }


def case_training():
    with tf.Session() as sess:
        model = classifier(sess)
        method = attacks.FastGradientMethod(model, sess=sess)
        loss = CrossEntropy(model, smoothing=0.1, attack=lambda x: method.generate(x, eps=0.1, **RANGE))
        options = {"nb_epochs": 3, "batch_size": 4, "learning_rate": 0.05}
        train(
            sess,
            loss,
            X,
            Y,
            args=options,
            rng=np.random.RandomState(0),
            init_all=False,
            var_list=model.get_params(),
        )
        x, y = tf.placeholder(tf.float32, X.shape), tf.placeholder(tf.float32, Y.shape)
        accuracy = utils_tf.model_eval(sess, x, y, model.get_logits(x), X, Y, args=options)
        return accuracy, sess.run(model.get_logits(x), {x: X})
