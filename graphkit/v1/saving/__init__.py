"""Checkpoints, GraphDefs, meta graphs and SavedModels."""
