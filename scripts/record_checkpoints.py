"""Writes the checkpoints in tests/formats/checkpoints/written_by_tf. Run it with TensorFlow 1.15.5."""

import os
import shutil

import numpy as np
import tensorflow as tf

TARGET = os.path.join(os.path.dirname(__file__), "..", "tests", "formats", "checkpoints", "written_by_tf")
V1_TYPES = "bool complex64 complex128 float16 float32 float64 int8 int16 int32 int64 uint8".split()
V2_TYPES = V1_TYPES + "bfloat16 uint16 uint32 uint64".split()
WORDS = [[b"", b"a\0"], ["é".encode(), b"x" * 200]]


def counting(dtype, *shape):
    return np.arange(np.prod(shape)).reshape(shape).astype(tf.as_dtype(dtype).as_numpy_dtype)


def plain(types):
    """Name, slice and value of each whole variable."""
    values = {"types/" + name: counting(name, 2, 3) for name in types}
    values.update(words=WORDS, step=np.int64(2**40), empty=np.zeros((0, 3), "float32"), minus=np.int8(-5))
    values["quantized"] = tf.bitcast(tf.constant([1, 2], tf.int8), tf.qint8)
    return [(name, "", value) for name, value in values.items()]


def sliced():
    """Two variables in two pieces each, ordered so that each half of the list has a piece of both."""
    rows, columns = counting("float32", 70, 2), counting("int32", 2, 5)
    return [
        ("rows", "70 2 0,65:-", rows[:65]),
        ("columns", "2 5 -:0,2", columns[:, :2]),
        ("rows", "70 2 65,5:-", rows[65:]),
        ("columns", "2 5 -:2,3", columns[:, 2:]),
    ]


def save(op, path, entries):
    names, slices, values = zip(*entries)
    tf.Session().run(op(path, names, slices, [tf.convert_to_tensor(value) for value in values]))


def save_v1(path, names, slices, values):
    return tf.raw_ops.SaveSlices(filename=path, tensor_names=names, shapes_and_slices=slices, data=values)


def save_v2(path, names, slices, values):
    return tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=slices, tensors=values)


def main():
    shutil.rmtree(TARGET, ignore_errors=True)
    os.makedirs(os.path.join(TARGET, "nameless"))
    os.chdir(TARGET)
    save(save_v1, "v1", plain(V1_TYPES))
    save(save_v2, "v2", plain(V2_TYPES))
    for shard, entries in enumerate([sliced()[:2], sliced()[2:]]):
        save(save_v1, "v1_sliced-%05d-of-00002" % shard, entries)
        save(save_v2, "part%d" % shard, entries)
    merge = tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=["part0", "part1"], destination_prefix="v2_sliced", delete_old_dirs=False
    )
    tf.Session().run(merge)

    tf.Variable([1.5, 2.5], name="w")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, "nameless/", write_meta_graph=False)


if __name__ == "__main__":
    main()
