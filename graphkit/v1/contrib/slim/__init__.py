"""What `tf.contrib.slim` has beyond `contrib.framework` and `contrib.layers`."""
