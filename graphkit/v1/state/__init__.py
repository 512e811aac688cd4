"""Variables: making, naming, sharing, initialising and assigning them."""
