"""One file per family of ops."""
