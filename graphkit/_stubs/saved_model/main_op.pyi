# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.saving.saved_model.builder import (main_op as main_op,
    main_op_with_restore as main_op_with_restore)
__all__ = ['main_op', 'main_op_with_restore']
