"""The names under `tensorflow.python` and `tf.compat.v2` that are no alias of a public TF1 name."""
