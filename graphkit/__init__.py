"""TensorFlow 1 programs, compiled through JAX to XLA."""
