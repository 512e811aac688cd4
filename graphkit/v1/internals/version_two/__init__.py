"""`tf.compat.v2`: the names that differ from TF1's, for libraries that build graphs with them."""
