"""Keras's NumPy tools for images, text and sequences."""
