# Written by scripts/write_stubs.py. Do not edit.
from ....contrib.predictor.saved_model_predictor import *
