"""From a graph to Functions, and the passes that rewrite them. Nothing here imports JAX."""
