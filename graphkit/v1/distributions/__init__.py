"""`tf.distributions`: probability distributions and the divergences between them."""
