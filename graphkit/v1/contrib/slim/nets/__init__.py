"""The image classifiers of `tf.contrib.slim.nets`, with the variable names of their published checkpoints."""
