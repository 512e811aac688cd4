"""`tf.contrib.layers`, which `tf.contrib.slim` repeats."""
