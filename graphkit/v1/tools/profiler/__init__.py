"""`tf.profiler` and `contrib.tfprof`."""
