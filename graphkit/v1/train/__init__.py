"""Training: optimizers, schedules, the global step and moving averages."""
