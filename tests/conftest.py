"""`import tensorflow` gives graphkit in every test, and each test starts with an empty default graph."""

import pytest

import graphkit

graphkit.install()


@pytest.fixture(autouse=True)
def fresh_graph():
    graphkit.reset_default_graph()
