"""BMP files with a bare header, in each depth and order of rows."""

import struct

import tensorflow as tf


def decoded(bits, height, cut=0):
    head = struct.pack("<2s8xIIiiHH24x", b"BM", 54, 40, 3, height, 1, bits)
    body = bytes(range((3 * bits + 31) // 32 * 4 * abs(height) - cut))
    with tf.Session() as session:
        return session.run(tf.image.decode_bmp(head + body))


def case_depths_and_directions():
    return [decoded(bits, height) for bits in (8, 24, 32) for height in (2, -2)]


def refuse_a_short_file():
    decoded(24, 2, cut=6)
