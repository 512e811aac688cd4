"""Sessions: their variables and resources, their plans, and the steps that run them."""

from graphkit.runtime import imports

imports.keep_numpys_random_state()
imports.keep_jax_quiet()
