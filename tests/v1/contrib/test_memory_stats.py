import graphkit as tf


def test_the_peak_lies_between_a_live_variable_and_the_limit():
    stats, size = tf.contrib.memory_stats, 1 << 22
    variable = tf.Variable(tf.ones([size]))
    peak = stats.MaxBytesInUse()
    assert (peak.dtype, peak.shape.as_list()) == (tf.int64, [])
    with tf.Session() as sess:
        sess.run(variable.initializer)
        sess.run(variable.assign(variable * variable).op)
        assert 4 * size <= sess.run(peak) <= sess.run(stats.BytesLimit())
