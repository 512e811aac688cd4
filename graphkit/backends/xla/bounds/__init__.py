"""Sizes that depend on data and have a bound, as after a mask or a suppression, in an export.

An array of such a size gets the bound as its capacity, and the kernels of `padding` keep the spare room
out of the results. In a session the host works out the real sizes; here the program itself does.
"""
