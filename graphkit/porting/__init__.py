"""Moving TensorFlow 1 code to graphkit: the import alias, the launcher and the checker."""
