# Written by scripts/write_stubs.py. Do not edit.
from ....contrib.predictor.contrib_estimator_predictor import *
