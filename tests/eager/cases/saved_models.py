"""tf.saved_model.save and load_v2 under eager execution."""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()

X = np.arange(6, dtype="float32").reshape(2, 3)


class Affine(tf.Module):
    def __init__(self):
        super().__init__()
        self.w, self.b, self.calls = tf.Variable([1.0, 2.0, 3.0]), tf.Variable(0.5), tf.Variable(0)
        self.shift = tf.constant(10.0)

    @tf.function(input_signature=[tf.TensorSpec([None, 3])], autograph=False)
    def apply(self, x):
        return x * self.w + self.b + self.shift

    @tf.function(autograph=False)
    def count(self, by, scale):
        self.calls.assign_add(by)
        return {"calls": self.calls * scale}


def saved(obj, signatures=None):
    folder = tempfile.mkdtemp()
    tf.saved_model.save(obj, folder, signatures)
    return folder


def values(outputs):
    return {name: x.numpy() for name, x in outputs.items()}


def case_the_only_function_with_a_signature_is_served():
    model = Affine()
    folder = saved(model)
    model.b.assign(2.0)
    tf.saved_model.save(model, folder)
    loaded = tf.saved_model.load_v2(folder)
    serve, x = loaded.signatures["serving_default"], tf.constant(X)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = serve(x=x)["output_0"]
    inside = tf.function(lambda x: serve(x), autograph=False)(x)
    return [list(loaded.signatures), values(serve(x)), values(inside), tape.gradient(y, x).numpy()]


def case_a_signature_changes_its_variables():
    model = Affine()
    count = model.count.get_concrete_function(tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.int32, "s"))
    loaded = tf.saved_model.load_v2(saved(model, {"count": count, "apply": model.apply}))
    found = [values(loaded.signatures["count"](by=tf.constant(n), s=tf.constant(10))) for n in (1, 2)]
    return [sorted(loaded.signatures), found, model.calls.numpy()]


def case_a_session_loads_it_with_its_table():
    model = tf.Module()
    model.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), -1)
    model.find = tf.function(lambda words: model.table.lookup(words), [tf.TensorSpec([None], tf.string)])
    folder = saved(model)
    loaded = tf.saved_model.load_v2(folder)
    eager = values(loaded.signatures["serving_default"](tf.constant(["b", "z"])))
    with tf.Graph().as_default(), tf.Session() as session:
        signature = tf.saved_model.loader.load(session, ["serve"], folder).signature_def["serving_default"]
        return [
            eager,
            session.run(signature.outputs["output_0"].name, {signature.inputs["words"].name: ["a"]}),
        ]


def case_its_variables_are_a_checkpoint():
    first, second = [tf.train.Checkpoint(model=Affine()) for _ in range(2)]
    first.model.w.assign([7.0, 8.0, 9.0])
    second.restore(os.path.join(saved(first, first.model.apply), "variables", "variables")).expect_partial()
    return second.model.w.numpy()


def refuse_a_function_without_a_signature():
    model = Affine()
    saved(model, model.count)
