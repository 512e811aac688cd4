import re

import numpy as np
import pytest

import graphkit as tf

keras, L = tf.keras, tf.keras.layers


@pytest.mark.parametrize("expand, boxes", [(False, 3), (True, 4)])
def test_a_drawing_has_a_box_for_each_layer_and_an_arrow_for_each_connection(expand, boxes, tmp_path):
    x = keras.Input([2])
    model = keras.Model(x, L.add([x, keras.Sequential([L.Dense(2, input_shape=[2])])(x)]))
    keras.utils.plot_model(model, tmp_path / "model.dot", show_shapes=True, expand_nested=expand)
    text = (tmp_path / "model.dot").read_text()
    drawn, arrows = re.findall(r"^(\d+) \[", text, re.MULTILINE), re.findall(r"(\d+) -> (\d+)", text)
    assert (len(drawn), len(arrows)) == (boxes, boxes)
    assert {end for arrow in arrows for end in arrow} == set(drawn)
    assert "add: Add" in text and "output: (None, 2)" in text


def test_scikit_learn_scores_a_classifier_of_named_classes():
    selection = pytest.importorskip("sklearn.model_selection")

    def build(rate):
        model = keras.Sequential([L.Dense(2, "softmax", input_shape=[1], kernel_initializer="zeros")])
        model.compile(keras.optimizers.SGD(rate), "categorical_crossentropy", ["accuracy"])
        return model

    x, y = np.array([[-1.0], [1.0]] * 4), np.array(["no", "yes"] * 4)
    classifier = keras.wrappers.scikit_learn.KerasClassifier(build, rate=1.0, verbose=0)
    assert selection.cross_val_score(classifier, x, y, cv=2).tolist() == [1, 1]
    classifier.fit(x, y)
    assert classifier.predict(x).tolist() == y.tolist()
    with pytest.raises(ValueError, match="speed is not a parameter"):
        classifier.set_params(speed=1)
