"""Ops that programs meet mostly inside stored graphs."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from recording import Record, floats


def saved_and_restored(x):
    prefix = os.path.join(tempfile.mkdtemp(), "model")
    save = tf.raw_ops.SaveV2(prefix=prefix, tensor_names=["x"], shape_and_slices=[""], tensors=[x])
    with tf.control_dependencies([save]):
        return tf.raw_ops.RestoreV2(
            prefix=prefix, tensor_names=["x"], shape_and_slices=["2 3 1,1:-"], dtypes=[tf.float32]
        )


def summed_axes(a, b):
    return list(tf.raw_ops.BroadcastGradientArgs(s0=a, s1=b))


def merged(x):
    folder = tempfile.mkdtemp()
    parts, whole = [os.path.join(folder, "parts", name) for name in "ab"], os.path.join(folder, "model")
    os.mkdir(os.path.dirname(parts[0]))
    saves = [
        tf.raw_ops.SaveV2(prefix=path, tensor_names=[path[-1]], shape_and_slices=[""], tensors=[x * i])
        for i, path in enumerate(parts, 1)
    ]
    with tf.control_dependencies(saves):
        merge = tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=parts, destination_prefix=whole)
    with tf.control_dependencies([merge]):
        return tf.raw_ops.RestoreV2(
            prefix=whole, tensor_names=["b", "a"], shape_and_slices=["2 0,2"] * 2, dtypes=[tf.float32] * 2
        )


def remapped():
    old, new = (os.path.join(tempfile.mkdtemp(), "words") for _ in range(2))
    for path, words in ((old, "a\nb\nc\n"), (new, "c\nb\nz\n")):
        with open(path, "w") as file:
            file.write(words)
    sizes = dict(new_vocab_offset=0, num_new_vocab=3, old_vocab_size=2)
    return list(tf.raw_ops.GenerateVocabRemapping(new_vocab_file=new, old_vocab_file=old, **sizes))


def held_sparse(values):
    parts = dict(sparse_indices=np.int64([[0, 1], [1, 0]]), sparse_values=values, sparse_shape=[2, 3])
    one = tf.raw_ops.AddSparseToTensorsMap(shared_name="one", **parts)
    rows = tf.raw_ops.AddManySparseToTensorsMap(shared_name="rows", **parts)
    taken = [
        tf.raw_ops.TakeManySparseFromTensorsMap(sparse_handles=handles, dtype=tf.int32, shared_name=name)
        for name, handles in (("one", one[None]), ("rows", rows))
    ]
    return [tf.reshape(part, [-1]) for parts in taken for part in parts]


def dense_table(keys):
    marks = dict(empty_key=np.int64(0), deleted_key=np.int64(-1))
    table = tf.raw_ops.MutableDenseHashTableV2(value_dtype=tf.float32, **marks)
    insert = tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=keys[:1], values=[0.5])
    with tf.control_dependencies([insert]):
        return tf.reshape(tf.raw_ops.LookupTableFindV2(table_handle=table, keys=keys, default_value=2.0), [2])


def anonymous(x):
    element = dict(output_types=[tf.int32], output_shapes=[[]])
    iterator = tf.raw_ops.AnonymousIterator(**element)
    rows = tf.raw_ops.TensorSliceDataset(components=[x], output_shapes=[[]])
    with tf.control_dependencies([tf.raw_ops.MakeIterator(dataset=rows, iterator=iterator)]):
        return tf.raw_ops.IteratorGetNext(iterator=iterator, **element)


def printed(text):
    path = os.path.join(tempfile.mkdtemp(), "log")
    with tf.control_dependencies([tf.raw_ops.PrintV2(input=text, output_stream="file://" + path, end="!")]):
        return tf.read_file(tf.identity(path))


def quantized(x):
    found = [
        tf.quantization.quantize(x, low, high, dtype, mode)
        for low, high in ((-1.0, 0.7), (0.2, 0.9), (0.0, 0.0))
        for dtype in (tf.quint8, tf.qint8, tf.qint16)
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
    ]
    plain = {tf.quint8: tf.uint8, tf.qint8: tf.int8, tf.qint16: tf.int16}
    return [[tf.bitcast(codes, plain[codes.dtype]), low, high] for codes, low, high in found]


RECORDS = {
    "merged": Record("MergeV2Checkpoints", merged, floats(2), grad=False),
    "remapped": Record("GenerateVocabRemapping", remapped),
    "held_sparse": Record(
        "AddSparseToTensorsMap AddManySparseToTensorsMap TakeManySparseFromTensorsMap",
        held_sparse,
        np.int32([4, 5]),
    ),
    "dense_table": Record("MutableDenseHashTableV2", dense_table, np.int64([3, 4])),
    "anonymous": Record("AnonymousIterator", anonymous, np.int32([7, 8])),
    "printed": Record("PrintV2", printed, np.array(b"text", object)),
    "quantized": Record("QuantizeV2", quantized, floats(6), grad=False),
    "save_and_restore": Record("SaveV2 RestoreV2", saved_and_restored, floats(2, 3), grad=False),
    "summed_axes": Record("BroadcastGradientArgs", summed_axes, np.int32([2, 1, 3]), np.int32([4, 1])),
    "quantile": Record(
        "Ndtri", lambda p: tf.distributions.Normal(1.0, 2.0).quantile(p), floats(4, low=0.1, high=0.9)
    ),
}
