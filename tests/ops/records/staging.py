import tensorflow as tf
from queues import in_turn
from recording import Record, floats
from tensorflow.python.ops.data_flow_ops import MapStagingArea, StagingArea


def in_order(x):
    area = StagingArea([tf.float32, tf.string], [[2], []], names=["x", "word"], capacity=3)
    return in_turn(
        lambda: area.put({"x": x[0], "word": tf.constant("a")}),
        lambda: area.put({"x": x[1], "word": tf.constant("b")}),
        lambda: area.peek(1),
        area.get,
        area.size,
        area.clear,
        area.size,
    )


def by_key(ordered):
    def build(x):
        area = MapStagingArea([tf.float32, tf.int32], [[2], []], ordered=ordered)
        return in_turn(
            lambda: area.put(7, [x[0], tf.constant(1)], [0, 1]),
            lambda: area.put(3, [tf.constant(2)], [1]),
            lambda: [area.size(), area.incomplete_size()],
            lambda: area.put(3, [x[1]], [0]),
            lambda: area.peek(3, [1]),
            lambda: area.get(7, [0])[1],
            area.size,
            lambda: area.get(7, [1])[1],
            area.get,
            lambda: area.put(3, [x[1]], [0]),
            area.clear,
            area.incomplete_size,
        )

    return build


KINDS = "Stage Peek Unstage UnstageNoKey Size IncompleteSize Clear".split()
RECORDS = {
    "in_order": Record("Stage Unstage StagePeek StageSize StageClear", in_order, floats(2, 2), grad=False),
    "by_key": Record(" ".join("Map" + kind for kind in KINDS), by_key(False), floats(2, 2), grad=False),
    "by_lowest_key": Record(
        " ".join("OrderedMap" + kind for kind in KINDS), by_key(True), floats(2, 2), grad=False
    ),
}
