"""Estimator with a custom model function: training, evaluation, prediction and export."""

import functools
import os
import tempfile

import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).uniform(-1, 1, [5, 2]).astype(np.float32)
Y = X.sum(axis=1, keepdims=True)
Modes = tf.estimator.ModeKeys


def in_a_folder(case):
    @functools.wraps(case)
    def run():
        with tempfile.TemporaryDirectory() as folder:
            try:
                return case(folder)
            finally:
                tf.summary.FileWriterCache.clear()

    return run


def model_fn(features, labels, mode, params):
    y = tf.matmul(features["x"], tf.get_variable("w", initializer=[[0.5], [-0.5]]))
    if mode == Modes.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"y": y, "twice": 2 * y})
    loss = tf.losses.mean_squared_error(labels, y)
    train = tf.train.MomentumOptimizer(params.get("rate", 0.3), 0.5).minimize(
        loss, tf.train.get_global_step()
    )
    return tf.estimator.EstimatorSpec(mode, y, loss, train, {"mean": tf.metrics.mean(y)})


def inputs(epochs=1):
    return tf.estimator.inputs.numpy_input_fn({"x": X}, Y, 2, epochs, shuffle=False)


def receiver():
    return tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.zeros([1, 2], name="x")})


def serve(path, feeds, signature="serving_default"):
    with tf.Session(graph=tf.Graph()) as sess:
        signatures = tf.saved_model.loader.load(sess, ["serve"], path).signature_def
        chosen = signatures[signature]
        fetches = {key: info.name for key, info in chosen.outputs.items()}
        results = sess.run(fetches, {chosen.inputs[key].name: value for key, value in feeds.items()})
        return [sorted(signatures), chosen.method_name, results]


def case_numpy_batches_run_on_across_epochs():
    words = np.array(["a", "b", "c"])
    batch = tf.estimator.inputs.numpy_input_fn(np.arange(3), {"word": words}, 4, 2, shuffle=False)()
    endless = tf.estimator.inputs.numpy_input_fn({"x": X}, None, 4, None, shuffle=True)()
    found = [str(batch[0].shape), str(endless["x"].shape)]
    with tf.train.MonitoredSession() as sess:
        while not sess.should_stop():
            found.append(sess.run(batch))
    return found


@in_a_folder
def case_steps_add_up_and_max_steps_do_not(folder):
    estimator, steps = tf.estimator.Estimator(model_fn, folder, params={"rate": 0.1}), []
    for options in ({"steps": 2}, {"steps": 2}, {"max_steps": 3}, {"max_steps": 6}):
        steps.append(estimator.train(inputs(None), **options).get_variable_value("global_step"))
    return [
        steps,
        estimator.get_variable_names(),
        estimator.evaluate(inputs(), steps=2, name="some"),
        os.path.isdir(estimator.eval_dir("some")),
        list(estimator.predict(inputs(), predict_keys=["twice"], yield_single_examples=False)),
    ]


@in_a_folder
def case_warm_start_and_an_untrained_model(folder):
    first = tf.estimator.Estimator(model_fn, folder + "/first")
    untrained = first.evaluate(inputs())
    first.train(inputs())
    second = tf.estimator.Estimator(model_fn, folder + "/second", warm_start_from=first.model_dir)
    more = tf.estimator.add_metrics(second, lambda labels: {"labels": tf.metrics.mean(labels)})
    return [untrained, next(second.predict(inputs())), more.train(inputs()).evaluate(inputs())]


@in_a_folder
def case_train_and_evaluate_with_exporters(folder):
    config = tf.estimator.RunConfig(folder, save_checkpoints_steps=2, keep_checkpoint_max=2)
    exporters = [
        tf.estimator.LatestExporter("latest", receiver(), exports_to_keep=1),
        tf.estimator.FinalExporter("final", receiver()),
    ]
    results, exports = tf.estimator.train_and_evaluate(
        tf.estimator.Estimator(model_fn, config=config),
        tf.estimator.TrainSpec(inputs(None), 4),
        tf.estimator.EvalSpec(inputs(), exporters=exporters, throttle_secs=0),
    )
    kept = tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths
    counts = [len(os.listdir(os.path.join(folder, "export", name))) for name in ("latest", "final")]
    return [results, [os.path.basename(path) for path in kept], counts, serve(exports[1], {"x": X})]


@in_a_folder
def case_early_stopping(folder):
    config = tf.estimator.RunConfig(folder, save_checkpoints_steps=3)
    estimator = tf.estimator.Estimator(model_fn, config=config, params={"rate": 0.0})
    hook = tf.estimator.experimental.stop_if_no_decrease_hook(
        estimator, "loss", 2, run_every_secs=None, run_every_steps=1
    )
    specs = tf.estimator.TrainSpec(inputs(None), 50, [hook]), tf.estimator.EvalSpec(inputs(), throttle_secs=0)
    return tf.estimator.train_and_evaluate(estimator, *specs)[0]


@in_a_folder
def case_export_of_parsed_examples(folder):
    export = tf.estimator.export

    def serving_model(features, labels, mode):
        spec = model_fn(features, labels, mode, {})
        if mode != Modes.PREDICT:
            return spec
        y = spec.predictions["y"]
        outputs = {"serving_default": export.RegressionOutput(y), "classes": export.ClassificationOutput(y)}
        return tf.estimator.EstimatorSpec(mode, y, export_outputs=outputs)

    estimator = tf.estimator.Estimator(serving_model, folder).train(inputs())
    parsing = export.build_parsing_serving_input_receiver_fn({"x": tf.FixedLenFeature([2], tf.float32)})
    path = estimator.export_saved_model(folder + "/export", parsing, {"a/b.txt": __file__})
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.extend([1.0, 2.0])
    served = [
        serve(path, {"inputs": [example.SerializeToString()]}, key) for key in ("serving_default", "classes")
    ]
    return [served, os.path.exists(path + b"/assets.extra/a/b.txt")]


@in_a_folder
def case_tpu_estimator_without_a_tpu(folder):
    tpu = tf.contrib.tpu

    def tpu_model(features, labels, mode, params):
        spec = model_fn(features, labels, mode, {})
        size = (lambda x: {"size": tf.metrics.mean(tf.shape(x)[0])}, [features["x"]])
        return tpu.TPUEstimatorSpec(mode, loss=spec.loss, train_op=spec.train_op, eval_metrics=size)

    def input_fn(params):
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).repeat().batch(params["batch_size"])

    config = tpu.RunConfig(model_dir=folder, tpu_config=tpu.TPUConfig(10, 8))
    estimator = tpu.TPUEstimator(tpu_model, None, config, None, False, train_batch_size=2, eval_batch_size=3)
    return estimator.train(input_fn, max_steps=2).evaluate(input_fn, 1)


def case_run_config():
    base = tf.estimator.RunConfig()
    changed = base.replace(save_checkpoints_steps=5, tf_random_seed=1)
    keys = "save_checkpoints_steps save_checkpoints_secs tf_random_seed is_chief task_type master".split()
    return [[getattr(config, key) for key in keys] for config in (base, changed)]


def refuse_a_model_function_with_an_unknown_parameter():
    tf.estimator.Estimator(lambda features, labels, extra: None)


def refuse_training_without_a_train_op():
    tf.estimator.EstimatorSpec(Modes.TRAIN, loss=tf.constant(1.0))


def refuse_a_loss_that_is_no_scalar():
    tf.estimator.EstimatorSpec(Modes.EVAL, loss=tf.ones([2]))


def refuse_a_metric_that_is_no_pair():
    tf.estimator.EstimatorSpec(Modes.EVAL, loss=tf.constant(1.0), eval_metric_ops={"a": tf.constant(1.0)})


def refuse_arrays_of_different_lengths():
    tf.estimator.inputs.numpy_input_fn(X, Y[1:], shuffle=False)()


@in_a_folder
def refuse_both_steps_and_max_steps(folder):
    tf.estimator.Estimator(model_fn, folder).train(inputs(), steps=1, max_steps=1)


@in_a_folder
def refuse_the_export_of_an_untrained_model(folder):
    tf.estimator.Estimator(model_fn, folder).export_saved_model(folder, receiver())
