# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.saving.saved_model.loader import (load as load,
    maybe_saved_model_directory as maybe_saved_model_directory)
__all__ = ['load', 'maybe_saved_model_directory']
