# Written by scripts/write_stubs.py. Do not edit.
from . import (gen_decode_audio_op_py as gen_decode_audio_op_py,
    gen_decode_video_op_py as gen_decode_video_op_py, gen_encode_audio_op_py as gen_encode_audio_op_py)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated)
__all__ = ['deprecated', 'gen_decode_audio_op_py', 'gen_decode_video_op_py', 'gen_encode_audio_op_py']
