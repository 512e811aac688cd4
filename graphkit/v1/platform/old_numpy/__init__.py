"""Gives old code the habits that arrays have lost, by rewriting it. `porting/legacy/` says which code."""
