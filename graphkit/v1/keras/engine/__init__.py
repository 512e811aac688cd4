"""Models: how layers are connected, compiled and run over data."""
