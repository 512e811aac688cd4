"""Gradients as graph nodes."""
