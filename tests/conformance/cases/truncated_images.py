"""JPEG files that lack their last bytes."""

import numpy as np
import tensorflow as tf

PIXELS = (np.add.outer(np.arange(64) * 2, np.arange(16) * 3)[..., None] + [0, 15, 30]).astype(np.uint8)


def decoded(cut, **options):
    with tf.Session() as session:
        return session.run(tf.image.decode_jpeg(session.run(tf.image.encode_jpeg(PIXELS))[:-cut], **options))


def case_recovery_without_the_end_marker():
    return decoded(2, try_recover_truncated=True)[::9, ::5]


def case_recovery_keeps_the_rows_that_are_there():
    image = decoded(20, try_recover_truncated=True)
    return [list(image.shape), image[:30:9, ::5]]


def refuse_a_truncated_file():
    decoded(20)
