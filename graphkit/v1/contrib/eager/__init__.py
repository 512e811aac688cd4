"""`tf.contrib.eager`. Many of its names are aliases of others, and need nothing here."""
