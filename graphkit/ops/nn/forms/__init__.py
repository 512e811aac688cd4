"""Ways to compute the costly ops, on checked arrays. Each is chosen by shape and platform alone."""
