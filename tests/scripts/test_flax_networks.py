"""The Flax networks that graphkit is timed against have the parameters of the workloads they stand for."""

import runpy
import sys
from pathlib import Path

import jax
import pytest
import tensorflow as tf

BENCH = Path(__file__).parents[2] / "scripts" / "bench"


@pytest.mark.slow
def test_each_network_has_the_parameter_sizes_of_its_workload(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    networks = runpy.run_path(str(BENCH / "flax_networks.py"))["NETWORKS"]
    runpy.run_path(str(BENCH / "full_size.py"))
    # Taken out, so that no other test finds the full-size workloads registered in it.
    workloads = sys.modules.pop("workloads").WORKLOADS
    for name, network in networks.items():
        with tf.Graph().as_default():
            _, _, feed = workloads[name](tf.placeholder(tf.float32, []))
            variables = tf.global_variables() if name.endswith("_serve") else tf.trainable_variables()
        sizes = [leaf.size for leaf in jax.tree.leaves(network.shapes(*feed.values()))]
        assert sorted(sizes) == sorted(variable.shape.num_elements() for variable in variables), name
