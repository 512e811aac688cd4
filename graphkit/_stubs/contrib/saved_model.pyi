# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.keras_export import (load_from_saved_model as load_keras_model,
    export_saved_model as save_keras_model)
__all__ = ['load_keras_model', 'save_keras_model']
