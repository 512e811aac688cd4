import os
import tempfile

import numpy as np
import tensorflow as tf
from recording import Record, floats

FOLDER = tempfile.TemporaryDirectory()


def in_turn(*steps):
    """The results of functions whose nodes run one after the other."""
    results, before = [], []
    for step in steps:
        with tf.control_dependencies(before):
            before = tf.nest.flatten(step())
        results += [x for x in before if isinstance(x, tf.Tensor)]
    with tf.control_dependencies(before):
        return [tf.identity(x) for x in results]


def fifo(x):
    queue = tf.FIFOQueue(9, [tf.float32, tf.string], [[2], []], names=["x", "word"])
    return in_turn(
        lambda: queue.enqueue_many({"x": x, "word": list("abcd")}),
        lambda: queue.enqueue({"x": [1, 2], "word": "e"}),
        queue.dequeue,
        queue.size,
        lambda: queue.dequeue_many(0),
        lambda: queue.dequeue_many(2),
        queue.close,
        queue.is_closed,
        lambda: queue.dequeue_up_to(5),
    )


def orders(x):
    shuffled = tf.RandomShuffleQueue(20, 2, tf.int64, [], seed=3)
    ranked = tf.PriorityQueue(20, [tf.int32], [[]])
    padding = tf.PaddingFIFOQueue(5, [tf.int64], [[None]])
    return in_turn(
        lambda: [shuffled.enqueue_many([x]), ranked.enqueue_many([x, tf.range(8)]), padding.enqueue([x[:1]])],
        lambda: [shuffled.dequeue_many(5), ranked.dequeue_many(8), padding.enqueue([x[:3]])],
        shuffled.close,
        lambda: [shuffled.dequeue_many(3), padding.dequeue_many(2)],
    )


def chosen(index):
    queues = [tf.FIFOQueue(1, tf.int32, []) for _ in range(2)]
    either = tf.QueueBase.from_list(index, queues)
    return in_turn(lambda: [queue.enqueue(i + 5) for i, queue in enumerate(queues)], either.dequeue)


def readers(count):
    text, records = os.path.join(FOLDER.name, "text"), os.path.join(FOLDER.name, "records")
    with open(text, "wb") as file:
        file.write(b"head\r\nab\ncd")
    with tf.io.TFRecordWriter(records, "GZIP") as writer:
        writer.write(b"one")
        writer.write(b"two")

    def read(reader, path):
        queue = tf.FIFOQueue(9, tf.string, [])
        found = in_turn(
            lambda: queue.enqueue_many([[path] * 4]),
            lambda: reader.read(queue),
            lambda: reader.read_up_to(queue, count),
            lambda: [reader.num_records_produced(), reader.num_work_units_completed()],
            reader.reset,
            reader.num_records_produced,
        )
        return [tf.regex_replace(x, FOLDER.name, "") if x.dtype == tf.string else x for x in found]

    return [
        read(tf.TextLineReader(1), text),
        read(tf.FixedLengthRecordReader(3, 1, 1, hop_bytes=2), text),
        read(tf.TFRecordReader(options="GZIP"), records),
        read(tf.WholeFileReader(), text),
        read(tf.IdentityReader(), text),
    ]


def restored(state):
    reader = tf.IdentityReader()
    return in_turn(lambda: reader.restore_state(state), reader.num_records_produced, reader.serialize_state)


RECORDS = {
    "fifo": Record(
        "FIFOQueueV2 QueueEnqueueV2 QueueEnqueueManyV2 QueueDequeueV2 QueueDequeueManyV2 QueueDequeueUpToV2 "
        "QueueSizeV2 QueueCloseV2 QueueIsClosedV2",
        fifo,
        floats(4, 2),
        grad=False,
    ),
    "orders": Record(
        "RandomShuffleQueueV2 PriorityQueueV2 PaddingFIFOQueueV2", orders, np.int64([5, 1, 7, 3, 0, 9, 2, 8])
    ),
    "restored": Record(
        "ReaderRestoreStateV2 ReaderSerializeStateV2", restored, np.array(b"\x08\x02\x10\x02\x18\x02", object)
    ),
    "chosen": Record("QueueSelect", chosen, np.int32(1)),
    "readers": Record(
        "TextLineReaderV2 FixedLengthRecordReaderV2 TFRecordReaderV2 WholeFileReaderV2 IdentityReaderV2 "
        "ReaderReadV2 ReaderReadUpToV2 ReaderResetV2 "
        "ReaderNumRecordsProducedV2 ReaderNumWorkUnitsCompletedV2",
        readers,
        np.int64(9),
    ),
}
