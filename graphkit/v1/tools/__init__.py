"""Tools that work on whole graphs and model files: rewriting, profiling, copying and calling them."""
