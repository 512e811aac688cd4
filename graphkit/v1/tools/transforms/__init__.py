"""Rewrites of GraphDefs: `TransformGraph`, `optimize_for_inference` and `strip_unused`."""
