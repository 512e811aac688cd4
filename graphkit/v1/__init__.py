"""The TensorFlow 1 API. Modules here register their public names with `api.export`."""
