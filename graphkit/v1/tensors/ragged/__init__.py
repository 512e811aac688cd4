"""Ragged tensors, composed of dense ops on their values and row splits."""
