"""Lowerings for every device and for exports, one file per op family."""
