"""Reasoning about the sizes that stay open in an export.

JAX compares sizes by their spelling, so it takes `2 * ((n + 1) // 2) - n % 2` and `n` to differ, and it can
assume nothing of a size but that it is positive. Here each size gets one spelling, and whatever an op's rule
requires of it becomes a check in the program and a fact for the nodes after it.
"""
