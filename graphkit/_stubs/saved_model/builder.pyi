# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.saving.saved_model.builder import (SavedModelBuilder as SavedModelBuilder)
__all__ = ['SavedModelBuilder']
