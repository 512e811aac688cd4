"""tf.estimator: training, evaluation, prediction and export around a model function."""
