"""What runs a Function: NumPy, op by op, or XLA."""
