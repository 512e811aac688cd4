import numpy as np
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def test_tensorboard_reads_every_kind_of_summary(tmp_path):
    x = tf.placeholder(tf.float32, [], "x")
    tf.summary.scalar("double", 2 * x)
    tf.summary.histogram("values", [x, 5.0, 5.0])
    tf.summary.image("picture", tf.fill([1, 2, 3, 1], x))
    tf.summary.audio("sound", tf.zeros([1, 10]), 8000)
    tf.summary.text("words", tf.as_string(x, precision=0))
    with tf.Session() as sess, tf.summary.FileWriter(tmp_path, sess.graph) as writer:
        merged = tf.summary.merge_all()
        for step in range(3):
            writer.add_summary(sess.run(merged, {x: step}), step)
    events = EventAccumulator(str(tmp_path), {"histograms": 0, "tensors": 0}).Reload()
    assert [(event.step, event.value) for event in events.Scalars("double")] == [(0, 0), (1, 2), (2, 4)]
    histogram = events.Histograms("values")[-1].histogram_value
    assert (histogram.min, histogram.max, histogram.sum, np.sum(histogram.bucket)) == (2, 5, 12, 3)
    assert events.Images("picture/image/0")[0].width == 3
    assert events.Audio("sound/audio/0")[0].length_frames == 10
    assert events.Tensors("words")[-1].tensor_proto.string_val == [b"2"]
    assert "x" in [node.name for node in events.Graph().node]
