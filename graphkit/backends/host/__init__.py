"""A Function, op by op, at any shape and with no compile."""
