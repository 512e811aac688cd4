# Written by scripts/write_stubs.py. Do not edit.
from . import (ffmpeg_ops as ffmpeg_ops)
__all__ = ['ffmpeg_ops']
