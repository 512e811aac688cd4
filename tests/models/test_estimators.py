"""Whole Estimator and Keras programs that read their data from files."""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import graphkit as tf

ROOT = Path(__file__).parents[2]
FASHION = Path("/usr/share/datasets/fashion-mnist")
FASHION_DOCS = Path("/usr/share/doc/dataset-fashion-mnist")
RUN = [sys.executable, "-m", "graphkit", "run"]
ENVIRONMENT = dict(os.environ, PYTHONPATH=str(ROOT))
pytestmark = pytest.mark.slow


def test_the_estimator_learns_fashion_mnist_across_a_kill(run_model, tmp_path):
    arguments = [
        "--data",
        str(FASHION),
        "--checkpoints",
        str(tmp_path),
        "--steps",
        "400",
        "--save-every",
        "50",
    ]
    with subprocess.Popen([*RUN, ROOT / "models/cifar_estimator.py", *arguments], env=ENVIRONMENT) as process:
        while process.poll() is None and not list(tmp_path.glob("model.ckpt-10?.index")):
            time.sleep(0.1)
        process.kill()
    ((first, last, accuracy),) = run_model("cifar_estimator.py", *arguments)
    assert 50 <= first < last == 400 and accuracy > 0.7


def test_the_estimator_reads_cifar_100(run_model, tmp_path):
    folder = tmp_path / "data" / "cifar-100-python"
    folder.mkdir(parents=True)
    batch = {b"data": np.repeat(np.uint8([[0], [255]] * 16), 3072, 1), b"fine_labels": [3, 99] * 16}
    for name in ("train", "test"):
        (folder / name).write_bytes(pickle.dumps(batch, 3))
    found = run_model(
        "cifar_estimator.py", "--data", folder.parent, "--checkpoints", tmp_path / "run", "--steps", 60
    )
    assert found == [[0, 60, 1]]


def test_a_classifier_from_a_folder_names_the_class_of_one_file(tmp_path):
    random, colours = (
        np.random.RandomState(0),
        {"grass": (40, 200, 40), "sea": (30, 60, 220), "tomato": (220, 30, 30)},
    )

    def write(path, colour):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(colour + random.randint(-25, 25, (*random.randint(10, 20, 2), 3)))).save(
            path
        )

    for name, colour in colours.items():
        for i in range(8):
            write(tmp_path / "images" / name / f"{i}.{['png', 'JPG'][i % 2]}", colour)
    write(tmp_path / "new.png", colours["sea"])
    images = tf.keras.preprocessing.image_dataset_from_directory(
        str(tmp_path / "images"), image_size=(8, 8), batch_size=8, seed=1
    )
    tf.set_random_seed(0)
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Rescaling(1 / 255, input_shape=[8, 8, 3]),
            layers.Conv2D(4, 3),
            layers.Flatten(),
            layers.Dense(3),
        ]
    )
    model.compile(
        tf.keras.optimizers.Adam(0.01), tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    )
    model.fit(images, epochs=10, verbose=0)
    image = tf.keras.preprocessing.image.load_img(tmp_path / "new.png", target_size=(8, 8))
    scores = model.predict(tf.keras.preprocessing.image.img_to_array(image)[None])
    assert images.class_names[scores.argmax()] == "sea"
