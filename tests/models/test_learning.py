"""The reference models learn on real data."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest

FASHION = Path("/usr/share/datasets/fashion-mnist")


def test_regression_fits_both_encodings(run_model):
    assert [error < 1e-10 for (error,) in run_model("regression.py")] == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--batch-norm"]])
def test_the_cnn_learns_digits_and_reloads_the_same_in_a_new_process(run_model, tmp_path, options):
    (trained,), (reloaded,) = run_model("mnist_cnn.py", "--checkpoints", tmp_path, *options)
    assert trained >= 0.93 and reloaded == trained
    assert run_model("mnist_cnn.py", "--checkpoints", tmp_path, "--epochs", 0, *options) == [[trained]]


@pytest.mark.slow
def test_the_eager_cnn_learns_digits_and_reloads_its_moving_statistics(run_model, tmp_path):
    (trained,), (reloaded,) = run_model("eager_mnist_cnn.py", "--checkpoints", tmp_path, "--batch-norm")
    assert trained >= 0.93 and reloaded == trained


@pytest.mark.slow
def test_the_cnn_learns_fashion_mnist_from_files_gzipped_or_not(run_model, tmp_path):
    data = shutil.copytree(FASHION, tmp_path / "data")
    packed = data / "t10k-labels-idx1-ubyte.gz"
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()
    (trained,), (reloaded,) = run_model(
        "mnist_cnn.py", "--checkpoints", tmp_path, "--data", data, "--epochs", 2
    )
    assert trained >= 0.86 and reloaded == trained
    options = "--checkpoints", tmp_path / "mixed", "--data", data, "--epochs", 2
    (mixed,), _ = run_model("mnist_cnn.py", *options, flags=["--precision", "bfloat16"])
    assert abs(mixed - trained) <= 0.01


@pytest.mark.slow
def test_the_gan_approaches_the_real_pixel_statistics(run_model):
    gaps = np.array(run_model("dcgan.py", "--epochs", 6))[:, 1:]
    assert (gaps[-1] < gaps[0] / 3).all()


@pytest.mark.slow
def test_the_vq_vae_reconstructs_with_several_codes(run_model):
    _, error, codes = run_model("vq_vae.py", "--epochs", 4)[-1]
    assert error < 0.03 and codes > 3  # The mean digit alone has an error of 0.067.


@pytest.mark.slow
def test_the_lstm_beats_letter_frequencies(run_model):
    assert run_model("char_lstm.py", "--steps", 200)[-1][1] < 3.5  # Frequencies alone need over 4.5 bits.
