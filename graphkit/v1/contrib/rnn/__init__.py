"""`tf.contrib.rnn`: more cells and wrappers, and stacks of them."""
