# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
__all__ = ['ASSETS_DIRECTORY', 'ASSETS_KEY', 'LEGACY_INIT_OP_KEY', 'MAIN_OP_KEY', 'SAVED_MODEL_FILENAME_PB',
    'SAVED_MODEL_FILENAME_PBTXT', 'SAVED_MODEL_SCHEMA_VERSION', 'VARIABLES_DIRECTORY', 'VARIABLES_FILENAME']
ASSETS_DIRECTORY: _builtins.str
ASSETS_KEY: _builtins.str
LEGACY_INIT_OP_KEY: _builtins.str
MAIN_OP_KEY: _builtins.str
SAVED_MODEL_FILENAME_PB: _builtins.str
SAVED_MODEL_FILENAME_PBTXT: _builtins.str
SAVED_MODEL_SCHEMA_VERSION: _builtins.int
VARIABLES_DIRECTORY: _builtins.str
VARIABLES_FILENAME: _builtins.str
