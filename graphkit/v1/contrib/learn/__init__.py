"""The parts of `tf.contrib.learn` that programs use without its estimators."""
