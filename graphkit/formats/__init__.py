"""Bytes on disk. Nothing here knows a graph."""
