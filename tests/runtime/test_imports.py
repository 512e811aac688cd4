import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
import graphkit
assert "jax" not in sys.modules
from graphkit.runtime import imports
imports.configure("jax_cpu_enable_async_dispatch", False)
np.random.seed(0)
import jax
assert np.random.rand() == np.random.RandomState(0).rand()
assert jax.config.read("jax_cpu_enable_async_dispatch") is False
"""


def test_loading_jax_sets_its_options_and_leaves_numpys_random_numbers_alone():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
