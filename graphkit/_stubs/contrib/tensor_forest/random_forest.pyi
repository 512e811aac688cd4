# Written by scripts/write_stubs.py. Do not edit.
from ...contrib.tensor_forest.client.random_forest import *
