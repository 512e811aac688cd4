"""Eager execution: ops are recorded as they are called, and run when a value is needed or a step ends."""
