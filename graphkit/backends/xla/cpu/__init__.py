"""Lowerings that are tuned for XLA on a CPU. Each is chosen by op, dtype and shape alone."""
