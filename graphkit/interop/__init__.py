"""To and from the JAX world: exports for serving, Flax modules and Optax optimizers."""
