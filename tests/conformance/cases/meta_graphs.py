"""Saving and importing under scopes, with tables, with assets and with nothing to save."""

import os
import tempfile

import tensorflow as tf
from tensorflow.core.protobuf import meta_graph_pb2


def case_import_meta_graph_inside_a_name_scope():
    weight = tf.Variable(2.0, name="weight")
    tf.multiply(weight, 3.0, name="scaled")
    prefix = os.path.join(tempfile.mkdtemp(), "model")
    with tf.Session() as sess:
        sess.run(weight.initializer)
        tf.train.Saver().save(sess, prefix)
    with tf.Graph().as_default(), tf.Session() as sess:
        with tf.name_scope("copy"):
            saver = tf.train.import_meta_graph(prefix + ".meta")
        saver.restore(sess, prefix)
        return sess.run("copy/scaled:0")


def case_saver_of_a_mutable_table_alone():
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1, name="counts")
    saver = tf.train.Saver([table])
    with tf.Session() as sess:
        sess.run(table.insert(tf.constant(["ash"]), tf.constant([4], tf.int64)))
        path = saver.save(sess, os.path.join(tempfile.mkdtemp(), "table"))
    with tf.Session() as sess:
        saver.restore(sess, path)
        return sess.run(table.lookup(tf.constant(["ash"])))


def case_infer_shapes_writes_output_shapes():
    tf.zeros([2, 3], name="z")
    config = tf.ConfigProto(graph_options=tf.GraphOptions(infer_shapes=True))
    with tf.Session(config=config) as sess:
        return all("_output_shapes" in node.attr for node in sess.graph_def.node)


def case_saver_with_no_variables_still_writes_the_graph():
    tf.constant(1.0, name="one")
    folder = tempfile.mkdtemp()
    with tf.Session() as sess:
        tf.train.Saver(allow_empty=True).save(sess, os.path.join(folder, "model"))
    return os.path.exists(os.path.join(folder, "model.meta"))


def case_saved_model_asset_collection_holds_the_file_name():
    folder = tempfile.mkdtemp()
    source, export = os.path.join(folder, "labels.txt"), os.path.join(folder, "export")
    with open(source, "w") as file:
        file.write("cat\n")
    tf.Variable(1.0)
    builder = tf.saved_model.Builder(export)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        builder.add_meta_graph_and_variables(sess, ["serve"], assets_collection=[tf.constant(source)])
    builder.save()
    with tf.Graph().as_default(), tf.Session() as sess:
        stored = tf.saved_model.load(sess, ["serve"], export)
    asset = meta_graph_pb2.AssetFileDef()
    stored.collection_def[tf.saved_model.ASSETS_KEY].any_list.value[0].Unpack(asset)
    return asset.filename


def case_import_avoids_a_name_that_a_scope_has_taken():
    with tf.Graph().as_default() as source:
        tf.constant(1.0, name="block")
    with tf.name_scope("block"):
        tf.constant(2.0)
    return tf.import_graph_def(source.as_graph_def(), return_elements=["block"], name="")[0].name


def scoped():
    """A meta graph of one scope, which takes an input from outside it."""
    x = tf.constant(2.0, name="x")
    with tf.name_scope("layer"):
        tf.multiply(x, tf.Variable(3.0, name="w"), name="y")
    return tf.train.export_meta_graph(export_scope="layer")


def case_a_refused_import_leaves_its_scope_free():
    described = scoped()
    try:
        tf.train.import_meta_graph(described, import_scope="copy")
    except ValueError:
        given = {"$unbound_inputs_x": tf.constant(5.0)}
        tf.train.import_meta_graph(described, import_scope="copy", input_map=given)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return [[v.name for v in tf.global_variables()], sess.run("copy/y:0")]


def case_a_scope_is_copied():
    from tensorflow.python.framework import meta_graph

    with tf.name_scope("layer"):
        tf.square(tf.Variable(3.0, name="w"), name="y")
    copies = meta_graph.copy_scoped_meta_graph("layer", "twin")
    with tf.Session() as sess:
        sess.run(copies["w:0"].initializer)
        return [copies["w:0"].name, sess.run("twin/y:0")]


def case_a_meta_graph_lists_its_ops_and_gets_its_defaults_back():
    tf.matmul(tf.constant([[1.0]]), tf.placeholder(tf.float32), name="y")
    described = tf.train.export_meta_graph(strip_default_attrs=True)
    before = sorted(described.graph_def.node[-1].attr)
    tf.train.import_meta_graph(described, import_scope="copy")
    listed = [op.name for op in described.meta_info_def.stripped_op_list.op]
    return [listed, before, sorted(described.graph_def.node[-1].attr)]


def case_an_attribute_from_a_later_release_is_dropped_if_it_has_its_default():
    tf.nn.relu(tf.constant(-2.0), name="y")
    described = tf.train.export_meta_graph()
    described.graph_def.node[-1].attr["precision"].i = 7
    (relu,) = [op for op in described.meta_info_def.stripped_op_list.op if op.name == "Relu"]
    relu.attr.add(name="precision", type="int").default_value.i = 7
    tf.train.import_meta_graph(described, import_scope="copy")
    return tf.Session().run("copy/y:0")


def case_variables_of_an_old_release_are_trainable_by_their_collection():
    tf.Variable(1.0), tf.Variable(1.0, trainable=False)
    described = tf.train.export_meta_graph()
    described.meta_info_def.tensorflow_version = "1.4.1"
    for key in ("variables", "trainable_variables"):
        stored = described.collection_def[key].bytes_list.value
        variable = type(tf.global_variables()[0].to_proto()).FromString(stored[0])
        variable.trainable = False
        stored[0] = variable.SerializeToString()
    with tf.Graph().as_default():
        tf.train.import_meta_graph(described)
        return [v.trainable for v in tf.global_variables()]


def case_the_builder_of_estimators_names_its_ops_in_signatures():
    from tensorflow.python.saved_model import builder, loader_impl, signature_def_utils

    folder = tempfile.mkdtemp()
    source, export = os.path.join(folder, "labels.txt"), os.path.join(folder, "export")
    with open(source, "w") as file:
        file.write("cat")
    text, count, path = tf.Variable("", name="text"), tf.Variable(1), tf.constant(source)
    signatures = {"train": signature_def_utils.supervised_train_signature_def({"x": path}, {"loss": count})}
    writer = builder._SavedModelBuilder(export)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        ops = {"init_op": text.assign(tf.read_file(path)).op, "train_op": count.assign_add(2)}
        writer.add_meta_graph_and_variables(sess, ["train"], signatures, [path], **ops)
    writer.save()
    os.remove(source)
    with tf.Graph().as_default(), tf.Session() as sess:
        stored = tf.saved_model.load(sess, ["train"], export, import_scope="copy")
        methods = {key: signature.method_name for key, signature in stored.signature_def.items()}
        values = sess.run(["copy/text:0", loader_impl.get_train_op(stored, "copy")])
        return [methods, [asset.filename for asset in stored.asset_file_def], values]


def refuse_a_signature_with_a_reserved_name():
    builder = tf.saved_model.Builder(os.path.join(tempfile.mkdtemp(), "export"))
    signature = tf.saved_model.predict_signature_def({"x": tf.zeros([])}, {"y": tf.ones([])})
    builder.add_meta_graph_and_variables(tf.Session(), ["serve"], {"__saved_model_init_op": signature})


def refuse_one_table_under_two_names():
    tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
    (saveable,) = tf.get_collection(tf.GraphKeys.SAVEABLE_OBJECTS)
    tf.train.Saver({"one": saveable, "two": saveable})


def refuse_a_checkpoint_inside_a_file():
    weight = tf.Variable(1.0)
    with tempfile.NamedTemporaryFile() as file, tf.Session() as sess:
        sess.run(weight.initializer)
        tf.train.Saver().save(sess, os.path.join(file.name, "model"))


def refuse_an_empty_list_of_checkpoints():
    folder = tempfile.mkdtemp()
    open(os.path.join(folder, "checkpoint"), "w").close()
    tf.train.get_checkpoint_state(folder)


def refuse_a_graph_that_bars_this_release():
    tf.import_graph_def(tf.GraphDef(versions={"producer": 200, "bad_consumers": [134]}))


def case_a_named_call_is_found_after_an_import():
    from tensorflow.python.framework import function

    @function.Defun(tf.float32, tf.float32)
    def both(x, y):
        return x + y, x - y

    both(3.0, 1.0, name="call")
    found = tf.import_graph_def(tf.get_default_graph().as_graph_def(), return_elements=["call:0", "call:1"])
    return tf.Session().run(found)


def case_a_signature_describes_a_ragged_tensor():
    rows = tf.RaggedTensor.from_row_splits(tf.constant([1, 2, 3]), tf.constant([0, 2, 3], tf.int64))
    info = tf.saved_model.build_tensor_info(rows)
    found = tf.Session().run([part.name for part in info.composite_tensor.components])
    spec = info.composite_tensor.type_spec.SerializeToString()
    return [spec.hex(), [part.dtype for part in info.composite_tensor.components], found]


def case_an_outer_device_is_merged_into_those_of_the_file():
    from tensorflow.python.framework import device

    with tf.Graph().as_default() as source, tf.device("/cpu:0"):
        tf.constant(1.0, name="one")
    with tf.device(device.merge_device("/job:ps/gpu:0")):
        return tf.import_graph_def(source.as_graph_def(), return_elements=["one"])[0].device
