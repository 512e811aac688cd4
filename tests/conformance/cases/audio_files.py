"""WAV files as editors save them, damaged ones, and what the audio ops refuse."""

import struct

import numpy as np
import tensorflow as tf
from tensorflow.contrib.framework.python.ops import audio_ops

SAMPLES = np.int16([0, 100, -32768, 32767, 5, -5]).tobytes()


def chunk(kind, data, size=None):
    return kind + struct.pack("<I", len(data) if size is None else size) + data


def layout(channels=2, bits=16, coding=1, extra=b"", rate=8000):
    frame = channels * bits // 8
    return chunk(b"fmt ", struct.pack("<HHIIHH", coding, channels, rate, 8000 * frame, frame, bits) + extra)


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


def run(fetches):
    with tf.Session() as sess:
        return sess.run(fetches)


def read(files):
    contents, found = tf.placeholder(tf.string, []), {}
    sound = tf.audio.decode_wav(contents)
    with tf.Session() as sess:
        for name, data in files.items():
            try:
                found[name] = list(sess.run(sound, {contents: data}))
            except tf.errors.InvalidArgumentError:
                found[name] = "refused"
    return found


def case_files_with_more_than_samples():
    data, tags = chunk(b"data", SAMPLES), chunk(b"LIST", b"INFOISFT\x02\0\0\0a\0")
    return read(
        {
            "tags before": riff(layout(), tags, data),
            "tags after": riff(layout(), data, tags),
            "long format and fact": riff(layout(extra=b"\0\0"), chunk(b"fact", b"\3\0\0\0"), data),
            "wrong total size": b"RIFF\0\0\0\0WAVE" + layout(1) + data,
            "last chunk cut short": riff(layout(), data, chunk(b"id3 ", b"ab", 90)),
            "no samples": riff(layout(), chunk(b"data", b"")),
        }
    )


def case_files_that_cannot_be_read():
    data = chunk(b"data", SAMPLES)
    return read(
        {
            "empty": b"",
            "mp3": b"ID3" + b"\0" * 60,
            "8 bits": riff(layout(bits=8), data),
            "floats": riff(layout(bits=32, coding=3), data),
            "extensible": riff(layout(coding=0xFFFE, extra=b"\0" * 24), data),
            "junk first": riff(chunk(b"JUNK", b"\0" * 28), layout(), data),
            "no channels": riff(layout(0), data),
            "rates differ": riff(layout(rate=4000), data),
            "cut short": riff(layout(), data)[:-3],
            "streamed": riff(layout(), chunk(b"data", SAMPLES, 0xFFFFFFFF)),
            "no data": riff(layout()),
            "two data": riff(layout(), data, data),
            "stray byte": riff(layout(), data, b"\0"),
        }
    )


def case_a_data_set_decodes_clips():
    clips = tf.data.Dataset.from_tensor_slices([riff(layout(n), chunk(b"data", SAMPLES)) for n in (1, 3)])
    batch = clips.map(lambda clip: audio_ops.decode_wav(clip, 1, 4).audio).batch(2)
    return run(batch.make_one_shot_iterator().get_next())


def refuse_a_list_of_files():
    tf.audio.decode_wav(["a", "b"])


def refuse_audio_without_channels():
    tf.audio.encode_wav([0.5, 0.1], 8000)


def refuse_audio_of_doubles():
    tf.audio.encode_wav(tf.zeros([2, 1], tf.float64), 8000)


def refuse_a_rate_of_zero():
    run(tf.audio.encode_wav([[0.5]], 0))


def refuse_a_window_of_one_sample():
    run(audio_ops.audio_spectrogram(tf.ones([9, 1]), 1, 1))


def refuse_overlapping_windows_on_two_channels():
    run(audio_ops.audio_spectrogram(tf.ones([64, 2]), 16, 4))


def refuse_more_coefficients_than_bands():
    run(audio_ops.mfcc(tf.ones([1, 1, 129]), 16000, filterbank_channel_count=4))
