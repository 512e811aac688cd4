import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from_directory = tf.keras.preprocessing.image_dataset_from_directory
FILES = {"a.PNG": "RGBA", "b.jpg": "L", "c.bmp": "RGB", "d.gif": "P", "e.png": "L"}


@pytest.fixture
def folder(tmp_path):
    """Two classes of flat colours, in the formats and with the clutter that real folders have."""
    for name, level in {"dark": 30, "light": 220}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "._a.png").write_bytes(b"junk")
        for i, (file, mode) in enumerate(FILES.items()):
            image = Image.new("RGB", (5 + i, 9), (level,) * 3)
            (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name / file)
    (tmp_path / ".ipynb_checkpoints").mkdir()
    return tmp_path


def first_batch(dataset):
    with tf.Session() as sess:
        return sess.run(dataset.make_one_shot_iterator().get_next())


@pytest.mark.parametrize("color_mode, channels", [("rgb", 3), ("grayscale", 1), ("rgba", 4)])
def test_each_image_comes_with_its_class(folder, color_mode, channels):
    dataset = from_directory(
        folder, image_size=(4, 6), seed=1, color_mode=color_mode, crop_to_aspect_ratio=True
    )
    images, labels = first_batch(dataset)
    assert dataset.class_names == ["dark", "light"]
    assert images.shape == (10, 4, 6, channels) and sorted(labels) == [0] * 5 + [1] * 5
    np.testing.assert_allclose(images[..., 0].mean((1, 2)), np.array([30, 220])[labels], atol=1.5)


def test_subsets_share_no_file(folder):
    options = dict(validation_split=0.3, seed=2, label_mode="categorical", class_names=["light", "dark"])
    training, validation = (from_directory(folder, subset=s, **options) for s in ("training", "validation"))
    assert len(validation.file_paths) == 3 and len({*training.file_paths, *validation.file_paths}) == 10
    images, labels = first_batch(training)
    np.testing.assert_array_equal(labels[:, 0], images.mean((1, 2, 3)) > 128)


def test_a_damaged_image_is_named(folder):
    (folder / "dark" / "broken.jpg").write_bytes(b"<html>")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"broken\.jpg"):
        first_batch(from_directory(folder))


def test_a_classifier_learns_the_name_of_a_files_class(folder):
    dataset = from_directory(folder, image_size=(4, 4), seed=0)
    images, labels = dataset.cache().repeat().make_one_shot_iterator().get_next()
    logits = tf.layers.dense(
        tf.layers.flatten(images / 255 - 0.5), 2, kernel_initializer=tf.zeros_initializer()
    )
    train = tf.train.GradientDescentOptimizer(0.1).minimize(
        tf.losses.sparse_softmax_cross_entropy(labels, logits)
    )
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(5):
            sess.run(train)
        for name in dataset.class_names:
            image = tf.keras.preprocessing.image.load_img(folder / name / "b.jpg", target_size=(4, 4))
            assert dataset.class_names[sess.run(logits, {images: np.asarray(image)[None]}).argmax()] == name
