"""The graph: operations, tensors, dtypes, shapes, errors and the op registry."""
