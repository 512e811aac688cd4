# Written by scripts/write_stubs.py. Do not edit.
from . import (predictor as predictor, saved_model_export_utils as saved_model_export_utils)
__all__ = ['predictor', 'saved_model_export_utils']
