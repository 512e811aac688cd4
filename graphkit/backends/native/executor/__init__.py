"""Turns a Function into a program of the native executor, which runs it op by op at any shape."""
