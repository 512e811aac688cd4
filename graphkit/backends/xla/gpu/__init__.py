"""Lowerings for GPUs."""
