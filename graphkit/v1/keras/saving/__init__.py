"""Saving and loading models and their weights."""
