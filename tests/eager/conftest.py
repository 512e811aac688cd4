import pytest
import tensorflow as tf


@pytest.fixture(autouse=True)
def eager_execution(fresh_graph):
    tf.enable_eager_execution()
    tf.set_random_seed(None)
    yield
    tf.disable_eager_execution()
