"""Lowerings for nodes with open sizes, where a kernel would compare a size or give it to NumPy.

The node's rule has been made a check by then. A lowering need only give some array for sizes that fail it.
"""
