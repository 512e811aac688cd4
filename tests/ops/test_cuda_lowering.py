"""Every op's record and every benchmark workload lowers for CUDA, which needs no GPU."""

import re
from pathlib import Path

import check
import numpy as np
import pytest
import recording

import graphkit as tf

pytestmark = pytest.mark.slow
FILES = sorted(Path(__file__).with_name("records").glob("*.py"))
WORKLOADS = check.load(Path(__file__).parents[2] / "scripts" / "bench" / "workloads.py").WORKLOADS


def assert_has_no_host_code(lowering):
    assert not re.search(r"custom_call @\w*(callback|lapack)", lowering.stablehlo)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_records(path):
    for record in check.load(path).RECORDS.values():
        with tf.Graph().as_default():
            session, fetches, feed = recording.prepare(record)
            assert_has_no_host_code(tf.lower(session, fetches, feed, platform="cuda"))


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_training_step_is_one_program(name):
    np.random.seed(0)
    keep_prob = tf.placeholder(tf.float32, [])
    loss, step, feed = WORKLOADS[name](keep_prob)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    lowering = tf.lower(session, [loss, step], feed | {keep_prob: 0.8}, platform="cuda")
    assert len(lowering.steps) == 1 and "func.func public @main" in lowering.stablehlo
    assert_has_no_host_code(lowering)
