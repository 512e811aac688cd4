"""The Saver API, checkpoint management, GraphDef utilities and SavedModels, beyond the `saving` cases."""

import os
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.python.tools import freeze_graph


def start():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


def save(folder, **arrays):
    with tf.Graph().as_default():
        for name in sorted(arrays):
            tf.Variable(arrays[name], name=name)
        with start() as sess:
            return tf.train.Saver().save(sess, os.path.join(folder, "model"))


def listed(folder):
    """What scripts look for. The values are in a folder here, and in `.data` files in TensorFlow."""
    return sorted(name for name in os.listdir(folder) if name.endswith((".index", ".meta", "checkpoint")))


def sum_graph():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None], name="x")
        tf.identity(tf.check_numerics(x, "x", name="checked") * 2 + 1, name="y")
        tf.negative(x, name="unused")
    return graph.as_graph_def()


def case_old_checkpoints_are_deleted():
    step = tf.Variable(7)
    saver = tf.train.Saver(max_to_keep=2, pad_step_number=True)
    with tempfile.TemporaryDirectory() as folder, start() as sess:
        for number in (1, np.int64(20), step, 20):
            saver.save(sess, os.path.join(folder, "model"), number)
        state = tf.train.get_checkpoint_state(folder)
        paths = [saver.last_checkpoints, state.all_model_checkpoint_paths]
        return [listed(folder), [[os.path.basename(path) for path in group] for group in paths]]


def case_keep_every_n_hours_and_keep_all():
    tf.Variable(1.0)
    found = []
    for options in ({"max_to_keep": 1, "keep_checkpoint_every_n_hours": 1e-12}, {"max_to_keep": None}):
        saver = tf.train.Saver(**options)
        with tempfile.TemporaryDirectory() as folder, start() as sess:
            for step in range(3):
                saver.save(sess, os.path.join(folder, "m"), step, write_meta_graph=False)
            state = tf.train.get_checkpoint_state(folder)
            found.append([listed(folder), len(saver.last_checkpoints), len(state.all_model_checkpoint_paths)])
    return found


def case_partitioned_variables_restore_into_other_parts():
    def weights(parts, initial):
        return tf.get_variable("w", [5, 2], tf.float32, initial, partitioner=tf.fixed_size_partitioner(parts))

    with tempfile.TemporaryDirectory() as folder:
        weights(3, lambda shape, **_: np.arange(np.prod(shape), dtype=np.float32).reshape(shape))
        with start() as sess:
            path = tf.train.Saver().save(sess, os.path.join(folder, "model"))
        tf.reset_default_graph()
        parts = list(weights(2, tf.zeros_initializer()))
        with tf.Session() as sess:
            tf.train.Saver().restore(sess, path)
            return [sess.run(parts), [[name, shape] for name, shape in tf.train.list_variables(folder)]]


def case_reshape_and_running_the_restore_op():
    with tempfile.TemporaryDirectory() as folder:
        path = save(folder, w=np.arange(4.0))
        w = tf.Variable(np.zeros((2, 2)), name="w")
        saver = tf.train.Saver(reshape=True)
        with tf.Session() as sess, tf.Session() as other:
            saver.restore(sess, path)
            other.run(saver.saver_def.restore_op_name, {saver.saver_def.filename_tensor_name: path})
            return [
                sess.run(w),
                other.run(w),
                saver.saver_def.restore_op_name,
                saver.saver_def.save_tensor_name,
            ]


def case_warm_start_renames_and_follows_a_vocabulary():
    with tempfile.TemporaryDirectory() as folder:
        save(folder, old=[1.0, 2.0], table=[[1.0], [2.0], [3.0]], cold=9.0)
        for name, words in (("old", "a\nb\nc\n"), ("new", "c\nz\na\n")):
            with open(os.path.join(folder, name), "w") as file:
                file.write(words)
        found = [tf.get_variable("new", [2]), tf.get_variable("table", [4, 1]), tf.Variable(0.0, name="cold")]
        words = tf.train.VocabInfo(folder + "/new", 3, 1, folder + "/old", -1, tf.ones_initializer())
        tf.train.warm_start(folder, "new|table", {"table": words}, {"new": "old"})
        with start() as sess:
            return sess.run(found)


def case_checkpoints_iterator_ends_at_its_timeout():
    with tempfile.TemporaryDirectory() as folder:
        save(folder, w=1.0)
        return [os.path.basename(path) for path in tf.train.checkpoints_iterator(folder, timeout=0)]


def case_meta_graph_in_a_scope_keeps_collections():
    with tempfile.TemporaryDirectory() as folder:
        w = tf.Variable(3.0, name="w")
        for key, value in (("n", 4), ("f", 0.5), ("s", "text"), ("t", tf.square(w, name="y")), ("v", w)):
            tf.add_to_collection(key, value)
        tf.add_to_collection("skipped", object())
        with start() as sess:
            saver = tf.train.Saver()
            path = saver.save(sess, os.path.join(folder, "model"))
            saver.export_meta_graph(path + ".txt", as_text=True)
        with tf.Graph().as_default(), tf.Session() as sess:
            tf.train.import_meta_graph(path + ".txt", import_scope="copy").restore(sess, path)
            return [
                [tf.get_collection(key) for key in ("n", "f", "s", "skipped")],
                [item.name for key in ("t", "v", "variables") for item in tf.get_collection(key)],
                tf.global_variables()[0] is tf.trainable_variables()[0],
                sess.run("copy/y:0"),
            ]


def case_input_map_and_return_elements():
    first = tf.import_graph_def(sum_graph(), {"x:0": tf.constant([1.0, 2.0])}, ["y:0", "y"])
    second = tf.import_graph_def(sum_graph(), {"x": first[0]}, ["y:0"])
    with tf.Session() as sess:
        return [[item.name for item in first + second], sess.run(second)]


def case_importing_twice_without_a_prefix_renames():
    return [tf.import_graph_def(sum_graph(), None, ["y:0"], "")[0].name for _ in range(2)]


def case_cutting_graphs():
    cut = tf.graph_util.extract_sub_graph(sum_graph(), ["checked"])
    lean = tf.graph_util.remove_training_nodes(sum_graph())
    return [[node.name for node in cut.node], sorted(node.name for node in lean.node)]


def case_node_def_has_implied_attributes():
    node = tf.concat([tf.zeros([1], name="a"), tf.ones([1], name="b")], 0, name="c").op.node_def
    return [node.op, node.input[:2], node.attr["N"].i, node.attr["T"].type, node.attr["Tidx"].type]


def case_tensor_protos():
    given = [
        ([1, 2], {}),
        (0.5, {"shape": [2]}),
        ([b"a", "b"], {}),
        ([1, 2], {"dtype": tf.float64, "shape": [3]}),
    ]
    return [tf.make_ndarray(tf.make_tensor_proto(value, **options)) for value, options in given]


def case_saved_model_with_tags_assets_and_a_main_op():
    with tempfile.TemporaryDirectory() as root:
        with open(os.path.join(root, "words"), "w") as file:
            file.write("a\n")
        asset = tf.constant(os.path.join(root, "words"), name="asset")
        where = tf.Variable("", name="where", collections=[])
        w = tf.Variable(2.0, name="w")
        signature = tf.saved_model.predict_signature_def({"x": asset}, {"y": w * 2})
        builder = tf.saved_model.Builder(os.path.join(root, "export"))
        with start() as sess:
            main = tf.assign(where, asset).op
            builder.add_meta_graph_and_variables(sess, ["a", "b"], {"f": signature}, [asset], main_op=main)
        builder.save(as_text=True)
        with tf.Graph().as_default(), tf.Session() as sess:
            found = tf.saved_model.load(sess, ["b", "a"], os.path.join(root, "export"), "in").signature_def[
                "f"
            ]
            y = tf.saved_model.get_tensor_from_tensor_info(found.outputs["y"], import_scope="in")
            return [
                sess.run(y),
                os.path.relpath(sess.run("in/where:0").decode(), root),
                tf.saved_model.is_valid_signature(found),
                [sorted(os.listdir(os.path.join(root, "export", name))) for name in ("", "variables")],
            ]


def case_freeze_graph_tool():
    tf.multiply(tf.Variable([2.0], name="w"), 3.0, name="y")
    with tempfile.TemporaryDirectory() as folder:
        graph = tf.train.write_graph(tf.get_default_graph(), folder, "graph.pbtxt")
        path = save(folder, w=[5.0])
        with tf.Graph().as_default():
            frozen = freeze_graph.freeze_graph(
                graph, "", False, path, "y", "", "", folder + "/out.pb", True, ""
            )
    with tf.Graph().as_default(), tf.Session() as sess:
        return sess.run(tf.import_graph_def(frozen, return_elements=["y:0"]))


def tracked_model():
    dense, optimizer = tf.keras.layers.Dense(1, kernel_initializer="ones"), tf.train.AdamOptimizer(0.1)
    loss = tf.reduce_sum(dense(tf.ones([1, 2])) ** 2)
    train = optimizer.minimize(loss)
    checkpoint = tf.train.Checkpoint(net=dense, optimizer=optimizer)
    checkpoint.more = {"a": [tf.Variable(1)]}
    return checkpoint, loss, train


def case_object_based_checkpoint_resumes():
    with tempfile.TemporaryDirectory() as folder:
        checkpoint, loss, train = tracked_model()
        with start() as sess:
            sess.run(train)
            path = checkpoint.save(os.path.join(folder, "ckpt"), sess)
        tf.reset_default_graph()
        checkpoint, loss, train = tracked_model()
        with tf.Session() as sess:
            checkpoint.restore(tf.train.latest_checkpoint(folder)).assert_consumed().initialize_or_restore()
            sess.run(train)
            keys = [name for name, _ in tf.train.list_variables(path) if "JSON" not in name]
            return [os.path.basename(path), keys, sess.run([loss, checkpoint.save_counter])]


def case_checkpoint_manager_continues_an_earlier_run():
    checkpoint = tf.train.Checkpoint(w=tf.Variable(1.0))
    with tempfile.TemporaryDirectory() as folder, tf.Session():
        checkpoint.restore(None).initialize_or_restore()
        for _ in range(2):
            manager = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=2)
            manager.save(), manager.save()
        return [listed(folder), [os.path.basename(path) for path in manager.checkpoints]]


def case_saver_reads_an_object_based_checkpoint():
    w = tf.Variable(3.0, name="w")
    with tempfile.TemporaryDirectory() as folder:
        with start() as sess:
            path = tf.train.Checkpoint(other=w).save(os.path.join(folder, "ckpt"), sess)
        with tf.Session() as sess:
            tf.train.Saver([w]).restore(sess, path)
            return sess.run(w)


def case_mutable_table_is_saved():
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1, name="table")
    saver, found = tf.train.Saver(), table.lookup(tf.constant(["a", "b"]), name="found")
    with tempfile.TemporaryDirectory() as folder:
        with tf.Session() as sess:
            sess.run(table.insert(["a"], np.int64([5])))
            path = saver.save(sess, os.path.join(folder, "model"))
        with tf.Graph().as_default(), tf.Session() as sess:
            tf.train.import_meta_graph(path + ".meta").restore(sess, path)
            return sess.run(found.name)


def refuse_saver_without_variables():
    tf.train.Saver()


def refuse_saving_a_tensor():
    tf.train.Saver([tf.constant(1.0)])


def refuse_saving_before_initializing():
    tf.Variable(1.0)
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        tf.train.Saver().save(sess, os.path.join(folder, "model"))


def refuse_checkpoint_of_another_dtype():
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        tf.Variable(1.0, name="w")
        tf.train.Saver().restore(sess, save(folder, w=1))


def refuse_init_from_a_missing_tensor():
    with tempfile.TemporaryDirectory() as folder:
        tf.train.init_from_checkpoint(save(folder, w=1.0), {"v": tf.Variable(1.0)})


def refuse_input_map_of_another_dtype():
    tf.import_graph_def(sum_graph(), {"x:0": tf.constant([1])})


def refuse_input_map_of_an_unknown_name():
    tf.import_graph_def(sum_graph(), {"z:0": tf.constant([1.0])})


def refuse_unknown_return_element():
    tf.import_graph_def(sum_graph(), return_elements=["y:3"])


def refuse_missing_meta_graph():
    tf.train.import_meta_graph("absent.meta")


def refuse_saved_model_with_other_tags():
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        x = tf.constant(1.0)
        tf.saved_model.simple_save(sess, folder, {"x": x}, {"y": x})
        tf.saved_model.load(sess, ["train"], folder)
