# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
__all__ = ['GPU', 'SERVING', 'TPU', 'TRAINING']
GPU: _builtins.str
SERVING: _builtins.str
TPU: _builtins.str
TRAINING: _builtins.str
