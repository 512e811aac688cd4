# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.saving.saved_model.signatures import (build_tensor_info as build_tensor_info,
    get_tensor_from_tensor_info as get_tensor_from_tensor_info)
__all__ = ['build_tensor_info', 'get_tensor_from_tensor_info']
