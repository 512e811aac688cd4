"""`tf.contrib.seq2seq` and `tf.contrib.legacy_seq2seq`: attention, decoders and sequence losses."""
