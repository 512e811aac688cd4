"""`tf.nn`, `tf.losses` and `tf.metrics`."""
