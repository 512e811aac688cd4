# Written by scripts/write_stubs.py. Do not edit.
from ....contrib.predictor.core_estimator_predictor import *
