import numpy as np
import tensorflow as tf
from recording import Record, floats
from tensorflow.python.ops import gen_audio_ops as audio


def round_trip(x):
    data = tf.audio.encode_wav(x, 8000)
    sizes = [{}, {"desired_channels": 3, "desired_samples": 4}, {"desired_channels": 1, "desired_samples": 9}]
    return [data, [list(tf.audio.decode_wav(data, **size)) for size in sizes]]


def spectrograms(x):
    return [
        audio.audio_spectrogram(x[:, :1], 12, 5),
        audio.audio_spectrogram(x[:, :1], 8, 11, magnitude_squared=True),
        audio.audio_spectrogram(x[:, :1], 50, 5),
        audio.audio_spectrogram(x, 10, 10),
        audio.audio_spectrogram(x[:39], 8, 14),
    ]


def cepstra(x):
    return [
        audio.mfcc(x, 16000),
        audio.mfcc(x, 8000, 3000.5, 0, filterbank_channel_count=6, dct_coefficient_count=6),
        audio.mfcc(x * 0, 8000, dct_coefficient_count=1),
    ]


RECORDS = {
    "wav": Record(
        "EncodeWav DecodeWav",
        round_trip,
        np.concatenate([floats(5, 2, low=-1.3, high=1.3), np.float32([[0.5, -2.5]]) / 32768]),
        grad=False,
    ),
    "spectrograms": Record("AudioSpectrogram", spectrograms, floats(40, 2), grad=False),
    "cepstra": Record("Mfcc", cepstra, floats(2, 2, 129, low=0, high=9), grad=False),
}
