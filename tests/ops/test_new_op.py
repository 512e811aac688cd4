"""An op that is only defined takes part in all that the compiler does."""

import numpy as np
import pytest

import graphkit as tf
from graphkit.graph.build import node
from graphkit.graph.registry import OPS, op
from graphkit.ops import rules
from graphkit.runtime import settings


@pytest.fixture
def cube():
    @op("Cube", rules.unchanged, kinds="if", elementwise=True)
    def _cube(xp, x):
        return x * x * x

    yield lambda x: node("Cube", [x]).outputs[0]
    del OPS["Cube"]


@pytest.mark.parametrize("engine", settings.ENGINES)
def test_it_runs_and_is_differentiated_in_every_way(cube, engine):
    x = tf.placeholder(tf.float32, [None])
    y = cube(x)
    with settings.using(engine=engine), tf.Session() as session:
        for size in range(1, 5):
            given = np.arange(size)
            np.testing.assert_array_equal(
                session.run([y, *tf.gradients(y, x)], {x: given}), [given**3, 3 * given**2]
            )


def test_it_folds_and_computes_open_sizes_and_maps_a_whole_batch(cube, tmp_path):
    assert tf.zeros([cube(tf.constant(2))]).shape == [8]
    x, session = tf.placeholder(tf.float32, [None]), tf.Session()
    tf.export(session, x, tf.fill(cube(tf.shape(x)), 1.0), tmp_path / "out")
    assert tf.load(tmp_path / "out")(input=np.ones(2))["output"].shape == (8,)
    batch = tf.data.Dataset.range(3).map(cube).batch(3).make_one_shot_iterator().get_next()
    assert session.run(batch).tolist() == [0, 1, 8]
    assert any(node.name.startswith("vectorized") for node in session.graph.get_operations())
