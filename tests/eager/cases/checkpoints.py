"""Checkpoints under eager execution."""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.enable_eager_execution()

X = np.arange(6, dtype="float32").reshape(2, 3) / 6


def prefix():
    return os.path.join(tempfile.mkdtemp(), "c")


def holds(assertion):
    try:
        assertion()
    except AssertionError:
        return False
    return True


class Scale(tf.Module):
    def __call__(self, x):
        if not hasattr(self, "w"):
            self.w = tf.Variable([1.0, 2.0, 3.0])
        return self.w * x


def step(model, optimizer):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(X) ** 2)
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    return loss


def resumed(make_optimizer, run=step):
    model, optimizer = Scale(), make_optimizer()
    for _ in range(2):
        step(model, optimizer)
    path = tf.train.Checkpoint(model=model, optimizer=optimizer).save(prefix())
    model, optimizer = Scale(), make_optimizer()
    status = tf.train.Checkpoint(model=model, optimizer=optimizer).restore(path)
    before = holds(status.assert_consumed)
    losses = [run(model, optimizer).numpy() for _ in range(3)]
    return [
        before,
        losses,
        holds(status.assert_consumed),
        [name for name, _ in tf.train.list_variables(path)],
    ]


def case_training_goes_on_with_the_slots_and_powers():
    return resumed(lambda: tf.train.AdamOptimizer(0.1))


def case_training_goes_on_in_a_function():
    return resumed(lambda: tf.train.AdamOptimizer(0.1), tf.function(step, autograph=False))


def case_slots_are_saved_again_without_a_step():
    model, optimizer = Scale(), tf.train.MomentumOptimizer(0.1, 0.9)
    step(model, optimizer)
    path = tf.train.Checkpoint(w=model.w, optimizer=optimizer).save(prefix())
    w, optimizer = tf.Variable([0.0] * 3), tf.train.MomentumOptimizer(0.1, 0.9)
    status = tf.train.Checkpoint(w=w, optimizer=optimizer).restore(path)
    return [optimizer.get_slot(w, "momentum").numpy(), holds(status.assert_consumed)]


def case_objects_get_their_values_when_they_are_attached():
    saved = tf.train.Checkpoint(inner=tf.train.Checkpoint(a=tf.Variable(1.0)))
    saved.listed, saved.mapped = [tf.Variable(2.0), tf.Variable(3.0)], {"k": tf.Variable(4.0)}
    a, b, c, d = [tf.Variable(0.0) for _ in range(4)]
    root = tf.train.Checkpoint()
    status = root.restore(saved.save(prefix()))
    root.inner = tf.train.Checkpoint()
    root.inner.a = a
    root.listed, root.mapped = [], {}
    root.listed.append(b)
    seen = [
        a.numpy(),
        b.numpy(),
        holds(status.assert_existing_objects_matched),
        holds(status.assert_consumed),
    ]
    b.assign(7.0)
    root.listed.append(c)
    root.mapped["k"] = d
    return [seen, (b + c + d).numpy(), holds(status.assert_consumed), root.save_counter.numpy()]


def case_the_later_restore_wins():
    paths = [
        tf.train.Checkpoint(v=tf.Variable(x), **{k: tf.Variable(x)}).write(prefix())
        for x, k in ((1, "a"), (2, "b"))
    ]
    root = tf.train.Checkpoint()
    for path in paths:
        root.restore(path).expect_partial()
    root.v, root.a = tf.Variable(0), tf.Variable(0)
    return [root.v.numpy(), root.a.numpy()]


def case_a_sequential_model_is_restored_as_it_is_built():
    def make():
        layers = tf.keras.layers
        return tf.keras.Sequential([layers.Flatten(), layers.Dense(3), layers.ReLU(), layers.Dense(3)])

    first, second = make(), make()
    want = first(X)
    status = tf.train.Checkpoint(m=second).restore(tf.train.Checkpoint(m=first).save(prefix()))
    return [bool(np.array_equal(want, second(X))), holds(status.assert_consumed)]


def case_a_manager_numbers_and_deletes():
    v, folder = tf.Variable(0), tempfile.mkdtemp()
    root = tf.train.Checkpoint(v=v)
    manager = tf.train.CheckpointManager(root, folder, max_to_keep=2)
    root.restore(manager.latest_checkpoint).initialize_or_restore()
    for _ in range(3):
        v.assign_add(10)
        manager.save()
    manager.save(checkpoint_number=v)
    v.assign(0)
    root.restore(manager.checkpoints[0]).assert_consumed().run_restore_ops()
    return [list(map(os.path.basename, manager.checkpoints)), v.numpy(), root.save_counter.numpy()]


def case_a_saver_needs_no_session():
    a, b, count = tf.Variable(1.0, name="a"), tf.Variable([2, 3], name="b"), tf.Variable(5)
    saver = tf.train.Saver([a, b])
    before = a + 0
    path = saver.save(None, prefix(), global_step=count)
    a.assign_add(1.0)
    pending = a * 2
    saver.restore(None, path)
    other = tf.Variable(0.0)
    tf.train.Saver({"a": other}).restore(None, path)
    root = tf.train.Checkpoint(x=tf.Variable([0, 0], name="b"))
    root.restore(path)
    found = [x.numpy() for x in (before, pending, a, other, root.x)]
    return [found, os.path.basename(path), os.path.exists(path + ".meta")]


def refuse_another_shape():
    path = tf.train.Checkpoint(v=tf.Variable([1.0, 2.0])).save(prefix())
    tf.train.Checkpoint(v=tf.Variable([1.0])).restore(path)


def refuse_a_saver_without_variables():
    tf.train.Saver()


def refuse_a_saver_of_two_variables_with_one_name():
    tf.train.Saver([tf.Variable(1.0), tf.Variable(2.0)]).save(None, prefix())


def case_contrib_s_containers_hold_layers():
    def make():
        model = tf.keras.Model()
        model.stack = tf.contrib.checkpoint.List([tf.keras.layers.Dense(2)])
        model.stack.append(tf.keras.layers.Dense(1))
        model.named = tf.contrib.checkpoint.Mapping(scale=tf.Variable(np.random.rand(), trainable=False))
        return model, lambda: model.stack[1](model.stack[0](tf.ones([1, 3]))) * model.named["scale"]

    (first, call), (second, call_again) = make(), make()
    before = call()
    path = tf.train.Checkpoint(model=first).save(os.path.join(tempfile.mkdtemp(), "c"))
    tf.train.Checkpoint(model=second).restore(path)
    counts = [
        len(x) for x in (first.stack.layers, first.stack.variables, first.named.non_trainable_variables)
    ]
    return [counts, bool(np.array_equal(before, call_again())), [k for k, _ in tf.train.list_variables(path)]]
