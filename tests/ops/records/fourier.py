import numpy as np
import tensorflow as tf
from recording import Record, floats

S = tf.signal
X, WAVE = floats(2, 3, 4), floats(2, 21)
Z = (X + 1j * floats(2, 3, 4, seed=1)).astype(np.complex64)


def cosines(x):
    kinds = [(1, None), (2, None), (2, "ortho"), (3, None), (3, "ortho")]
    return [S.dct(x, kind, norm=norm) for kind, norm in kinds] + [S.idct(x), S.dct(x, n=6), S.dct(x, n=3)]


def frames(x):
    padded = S.frame(x, 4, 5, pad_end=True, pad_value=2)
    return [S.frame(x, 5, 2), padded, S.frame(x, 1, 1, axis=0), S.overlap_and_add(S.frame(x, 5, 3), 2)]


def round_trip(x):
    spectrum = S.stft(x, 6, 2)
    return [spectrum, S.inverse_stft(spectrum, 6, 2, window_fn=S.inverse_stft_window_fn(2))]


def constants(x):
    windows = [S.hann_window(6), S.hann_window(5), S.hann_window(1), S.hamming_window(4, periodic=False)]
    return windows + [S.linear_to_mel_weight_matrix(3, 9), S.mfccs_from_log_mel_spectrograms(x)]


RECORDS = {
    "complex": Record(
        "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D",
        lambda z: [f(z) for f in (S.fft, S.fft2d, S.fft3d, S.ifft, S.ifft2d, S.ifft3d)],
        Z,
        atol=1e-4,
    ),
    "real": Record("RFFT RFFT2D", lambda x: [S.rfft(x), S.rfft(x, [7]), S.rfft2d(x)], X),
    "inverse_real": Record("IRFFT", lambda z: [S.irfft(z), S.irfft(z, [7])], Z),
    "volumes": Record(
        "RFFT3D IRFFT2D IRFFT3D", lambda x: [S.irfft3d(S.rfft3d(x)), S.irfft2d(S.rfft2d(x))], X, grad=False
    ),
    "shifts": Record("Roll", lambda x: [S.fftshift(x), S.ifftshift(x, 1)], X),
    "cosines": Record("RFFT", cosines, X[0]),
    "frames": Record("GatherV2", frames, WAVE),
    "stft": Record("RFFT IRFFT", round_trip, WAVE),
    "windows": Record("LinSpace", constants, X),
}
