"""`contrib.learn`'s monitors, run as hooks of an estimator."""

import tempfile

import tensorflow as tf

monitors = tf.contrib.learn.monitors


def case_monitors_watch_and_stop_training():
    def model(features, mode):
        step = tf.train.get_global_step()
        loss = tf.abs(tf.to_float(step) - 3, name="loss")
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.assign_add(step, 1))

    class Watcher(monitors.EveryN):
        seen = []

        def every_n_step_begin(self, step):
            return ["loss"]

        def every_n_step_end(self, step, outputs):
            self.seen.append([step, *outputs])

    inputs = lambda: tf.zeros(1)
    config = tf.estimator.RunConfig(tempfile.mkdtemp(), save_checkpoints_steps=1)
    estimator = tf.estimator.Estimator(model, config=config)
    options = {"every_n_steps": 2, "early_stopping_rounds": 2, "check_interval_secs": None}
    validation = monitors.ValidationMonitor(input_fn=inputs, eval_steps=1, **options)
    estimator.train(
        inputs, monitors.replace_monitors_with_hooks([Watcher(3), validation], estimator), steps=20
    )
    return [Watcher.seen[:2], validation.early_stopped, validation.best_value]
