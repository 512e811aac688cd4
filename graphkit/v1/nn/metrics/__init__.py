"""`tf.metrics`: each gives its value so far, and a tensor whose run adds a batch and gives the new value."""
