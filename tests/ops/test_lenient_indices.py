"""Indices out of range, by the rules of TensorFlow's GPU kernels: zeros, no update, or a loss of NaN."""

import subprocess
import sys

import numpy as np
import pytest

import graphkit as tf
from graphkit.runtime import settings

TABLE = np.arange(1, 13, dtype=np.float32).reshape(4, 3)


@pytest.fixture(params=["numpy", "native", "xla", "padded"])
def each_size(request):
    """Gives, for ids and tables of several sizes, those and a function's result."""

    def run(build):
        table, ids = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.int32, [None])
        fetches, session = build(table, ids), tf.Session()
        for rows, given in [(4, [0, -1, 3]), (3, [3, 2, -5, 2, 100]), (2, [1, 2, 7, -1]), (4, [4, 1])]:
            session.run(tf.global_variables_initializer())
            given = np.int32(given)
            found = session.run(fetches, {table: TABLE[:rows], ids: given})
            yield TABLE[:rows], given, (given >= 0) & (given < rows), found

    with settings.using(engine=request.param, lenient_indices=True):
        yield run


def test_gathers_give_zeros_and_their_gradients_skip_them(each_size):
    def build(table, ids):
        ys = [
            tf.gather(table, ids),
            tf.transpose(tf.gather(tf.transpose(table), ids, axis=1)),
            tf.gather_nd(table[:, None], tf.stack([ids, 0 * ids], 1)),
        ]
        return [(y, tf.convert_to_tensor(tf.gradients(y, table)[0])) for y in ys]

    for table, ids, keeps, found in each_size(build):
        for y, gradient in found:
            np.testing.assert_array_equal(y, table[ids * keeps] * keeps[:, None])
            np.testing.assert_array_equal(gradient[:, 0], np.bincount(ids[keeps], minlength=len(table)))


def test_scatters_and_segment_sums_skip_them(each_size):
    def build(table, ids):
        ones = tf.ones([tf.size(ids), 3])
        return [
            table + tf.scatter_nd(ids[:, None], ones, tf.shape(table)),
            table + tf.unsorted_segment_sum(ones, ids, tf.shape(table)[0]),
            tf.tensor_scatter_nd_add(table, ids[:, None], ones),
        ]

    for table, ids, keeps, found in each_size(build):
        np.testing.assert_array_equal(
            found, [table + np.bincount(ids[keeps], minlength=len(table))[:, None]] * 3
        )


@pytest.mark.parametrize("optimizer", [tf.train.GradientDescentOptimizer, tf.train.AdagradOptimizer])
def test_training_moves_only_the_rows_in_range(each_size, optimizer):
    def build(_, ids):
        table = tf.Variable(TABLE)
        with tf.control_dependencies([optimizer(1.0).minimize(tf.nn.embedding_lookup(table, ids))]):
            return table.read_value()

    for _, ids, _, found in each_size(build):
        np.testing.assert_array_equal((found < TABLE).all(1), np.isin(range(4), ids))


def test_labels_give_nan_in_their_own_rows(each_size):
    def build(table, ids):
        logits = tf.zeros([tf.size(ids), tf.shape(table)[0]]) + table[0, 0]
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=ids, logits=logits)
        return loss, tf.gradients(loss, logits)[0]

    for table, _, keeps, (loss, gradient) in each_size(build):
        np.testing.assert_allclose(loss, np.where(keeps, np.log(len(table)), np.nan), 1e-6)
        np.testing.assert_array_equal(np.isnan(gradient), np.tile(~keeps[:, None], len(table)))


@pytest.mark.parametrize("engine", ["numpy", "xla"])
def test_batches_scalars_and_empty_tables(engine):
    ids, one = tf.placeholder(tf.int64, [4, 1]), tf.placeholder(tf.int32, [])
    v = tf.Variable([1.0, 2.0])
    ys = tf.gather(TABLE, ids, batch_dims=1), tf.gather(np.zeros((0, 2)), one), tf.scatter_add(v, one, 5.0)
    with settings.using(engine=engine, lenient_indices=True), tf.Session() as session:
        session.run(v.initializer)
        found = session.run(ys, {ids: [[0], [3], [-1], [2]], one: -1})
    assert [x.tolist() for x in found] == [[[1], [0], [0], [12]], [0, 0], [1, 2]]


def test_the_error_names_the_flag_that_takes_them(tmp_path):
    script = tmp_path / "padded.py"
    script.write_text(
        "import tensorflow as tf\nids = tf.placeholder(tf.int32)\n"
        "print(tf.Session().run(tf.gather([1.0, 2.0], ids), {ids: [1, -1]}))"
    )
    run = lambda *flags: subprocess.run(
        [sys.executable, "-m", "graphkit", "run", *flags, script], capture_output=True, text=True
    )
    assert "--lenient-indices" in run("--no-lenient-indices").stderr
    assert run("--lenient-indices").stdout == "[2. 0.]\n"
