"""A Function as JAX operations."""
