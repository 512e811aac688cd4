"""The passes, one to a file. Each takes a Function and gives another; `pipeline` lists them."""
