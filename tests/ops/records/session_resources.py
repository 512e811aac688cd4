import tensorflow as tf
from recording import Record, floats


def in_turn(*steps):
    """The results of functions whose nodes run one after the other."""
    results, before = [], []
    for step in steps:
        with tf.control_dependencies(before):
            before = tf.nest.flatten(step())
        results += [x for x in before if isinstance(x, tf.Tensor)]
    with tf.control_dependencies(before):
        return [tf.identity(x) for x in results]


def dense(x):
    mean = tf.ConditionalAccumulator(tf.float32, [2])
    return in_turn(
        lambda: mean.set_global_step(2),
        lambda: mean.apply_grad(x[0], local_step=1),
        lambda: mean.apply_grad(x[1], local_step=2),
        lambda: mean.apply_grad(x[2], local_step=5),
        mean.num_accumulated,
        lambda: mean.take_grad(1),
        lambda: mean.apply_grad(x[0], local_step=2),
        mean.num_accumulated,
    )


def sparse(x):
    def through(reduction_type, shape):
        rows = tf.SparseConditionalAccumulator(tf.float32, shape, reduction_type=reduction_type)
        return in_turn(
            lambda: rows.apply_grad([0, 3], x[:2]),
            lambda: rows.apply_indexed_slices_grad(tf.IndexedSlices(x, [1, 3, 4], [5, 2])),
            lambda: list(rows.take_grad(2)),
        )

    return [through("MEAN", [5, None]), through("SUM", None)]


def handles(x):
    """A handle can be read only by a later run, so these ops run in a session of their own."""
    with tf.Session() as sess:
        name = sess.run(tf.get_session_handle(x), {x: floats(2)}).get_raw_handle()
        holder, value = tf.get_session_tensor(name, tf.float32)
        found = sess.run(value, {holder: name})
        holder, deletion = tf.delete_session_tensor(name)
        sess.run(deletion, {holder: name})
    return x * found


RECORDS = {
    "handles": Record("GetSessionHandleV2 GetSessionTensor DeleteSessionTensor", handles, floats(2)),
    "dense": Record(
        "ResourceConditionalAccumulator ResourceAccumulatorSetGlobalStep ResourceAccumulatorApplyGradient "
        "ResourceAccumulatorNumAccumulated ResourceAccumulatorTakeGradient",
        dense,
        floats(3, 2),
        grad=False,
    ),
    "sparse": Record(
        "SparseConditionalAccumulator SparseAccumulatorApplyGradient SparseAccumulatorTakeGradient",
        sparse,
        floats(3, 2),
        grad=False,
    ),
}
