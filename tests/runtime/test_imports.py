import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
import graphkit
assert "jax" not in sys.modules
np.random.seed(0)
import jax
assert np.random.rand() == np.random.RandomState(0).rand()
"""


def test_loading_jax_leaves_numpys_random_numbers_alone():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
