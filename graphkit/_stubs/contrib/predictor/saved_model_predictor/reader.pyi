# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.v1.saving.saved_model.loader import (get_saved_model_tag_sets as get_saved_model_tag_sets)
__all__ = ['get_saved_model_tag_sets', 'read_saved_model']
def read_saved_model(saved_model_dir) -> _Any: ...
