"""The helpers that libraries import from `tensorflow.python.util`."""
