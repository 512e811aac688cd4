"""The folder that `graphkit.install()` puts on the PYTHONPATH of child processes."""
