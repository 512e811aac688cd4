"""`tf.saved_model`."""
