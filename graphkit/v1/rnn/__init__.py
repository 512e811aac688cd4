"""`tf.nn.rnn_cell`, and the functions that run a cell over a sequence."""
