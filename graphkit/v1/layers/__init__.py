"""The one Layer class, the Keras layers built on it, and their variable-scoped forms in `tf.layers`."""
