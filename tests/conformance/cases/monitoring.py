"""Hooks, monitored sessions, Supervisor and cluster descriptions."""

import glob
import os
import tempfile

import numpy as np
import tensorflow as tf


def counter(by=1):
    return tf.assign_add(tf.train.get_or_create_global_step(), by)


def drain(sess, fetches):
    found = []
    while not sess.should_stop():
        found.append(sess.run(fetches))
    return found


def saved_steps(folder):
    paths = tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths
    return [os.path.basename(path) for path in paths]


def tagged_steps(folder):
    tf.summary.FileWriterCache.clear()
    events = [e for path in sorted(glob.glob(folder + "/events*")) for e in tf.train.summary_iterator(path)]
    return [[value.tag, event.step] for event in events for value in event.summary.value]


class Diary(tf.train.SessionRunHook):
    def __init__(self):
        self.entries = []

    def begin(self):
        self.own = tf.constant(7)
        self.entries.append("begin")

    def after_create_session(self, session, coord):
        self.entries.append(["created", session.graph.finalized])

    def before_run(self, run_context):
        self.entries.append(["before", run_context.original_args.fetches.name])
        return tf.train.SessionRunArgs({"own": self.own})

    def after_run(self, run_context, run_values):
        self.entries.append(["after", run_values.results])

    def end(self, session):
        self.entries.append("end")


def case_order_of_a_hooks_calls():
    step, diary = counter(), Diary()
    with tf.train.MonitoredSession(hooks=[diary, tf.train.StopAtStepHook(2)]) as sess:
        values = drain(sess, step)
        bare = type(sess._sess._sess._sess._sess).__name__
    return [diary.entries, values, bare, sess.should_stop(), tf.get_default_graph().finalized]


def case_end_runs_after_the_input_ends_but_not_after_an_error():
    count, found = tf.Variable(0).count_up_to(2), []
    for error in (None, KeyError):
        diary = Diary()
        try:
            with tf.train.SingularMonitoredSession([diary]) as sess:
                sess.run(count)
                if error:
                    raise error
                drain(sess, count)
        except KeyError:
            diary.entries.append("raised")
        found.append(diary.entries[-2:])
    return found


def case_scaffold_initialises_everything():
    start = tf.placeholder(tf.float32, [])
    fed, changed = tf.Variable(start), tf.Variable(1.0)
    local = tf.Variable(changed * 2, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    base = tf.train.Scaffold(init_fn=lambda scaffold, sess: changed.load(5.0, sess))
    scaffold = tf.train.Scaffold(init_feed_dict={start: 3.0}, copy_from_scaffold=base)
    with tf.train.MonitoredTrainingSession(scaffold=scaffold) as sess:
        return sess.run([fed, changed, local])


def case_checkpoints_summaries_and_rates_come_at_their_steps():
    step = counter()
    tf.summary.scalar("one", 1.0)
    calls = []

    class Listener(tf.train.CheckpointSaverListener):
        def after_save(self, session, global_step_value):
            calls.append(global_step_value)
            return global_step_value == 8

    with tempfile.TemporaryDirectory() as folder:
        other = os.path.join(folder, "other")
        hook = tf.train.CheckpointSaverHook(other, save_steps=4, listeners=[Listener()])
        with tf.train.MonitoredTrainingSession(
            checkpoint_dir=folder,
            hooks=[hook],
            save_checkpoint_steps=3,
            save_summaries_steps=5,
            log_step_count_steps=4,
        ) as sess:
            drain(sess, step)
        return [calls, saved_steps(folder), tagged_steps(folder), os.path.exists(folder + "/graph.pbtxt")]


def case_feeding_logging_and_final_hooks():
    x, logged = tf.placeholder(tf.float32, [], name="x"), []
    total, values = tf.Variable(0.0), iter([1.0, 2.0, 3.0, np.nan])
    final = tf.train.FinalOpsHook(total)
    hooks = [
        tf.train.FeedFnHook(lambda: {x: next(values)}),
        tf.train.LoggingTensorHook(["x"], 2, formatter=lambda found: str(logged.append(found))),
        tf.train.NanTensorHook(x, fail_on_nan_loss=False),
        final,
    ]
    step = total.assign_add(1.0)
    with tf.train.MonitoredSession(hooks=hooks) as sess:
        drain(sess, step)
    return [logged, final.final_ops_values]


def case_step_function_chooses_where_hooks_run():
    step, diary = counter(), Diary()

    def step_fn(step_context):
        step_context.session.run(step)
        return step_context.run_with_hooks(step)

    with tf.train.MonitoredSession(hooks=[diary]) as sess:
        return [sess.run_step_fn(step_fn), len(diary.entries)]


def case_an_aborted_run_starts_a_new_session():
    class Aborting(tf.train.SessionRunHook):
        runs = 0

        def before_run(self, run_context):
            self.runs += 1
            if self.runs == 3:
                raise tf.errors.AbortedError(None, None, "preempted")

    step = counter()
    with tf.train.MonitoredSession(hooks=[Aborting()]) as sess:
        return [sess.run(step) for _ in range(4)]


def case_queue_runners_start_and_end_the_loop():
    item = tf.train.range_input_producer(3, num_epochs=2, shuffle=False).dequeue()
    found = []
    with tf.train.MonitoredSession() as sess:
        while not sess.should_stop():
            found.append(sess.run(item))
    return found


def case_supervisor_initialises_and_then_resumes():
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            with tf.Graph().as_default():
                step = counter()
                sv = tf.train.Supervisor(
                    logdir=folder, save_model_secs=0, init_fn=lambda sess: sess.run("AssignAdd")
                )
                with sv.managed_session() as sess:
                    found.append(sess.run(step))
                    sv.saver.save(sess, sv.save_path, global_step=sv.global_step)
                found.append(sv.should_stop())
        return [found, saved_steps(folder)]


def case_session_manager_reports_what_it_recovered():
    v = tf.Variable(4)
    saver = tf.train.Saver()
    manager = tf.train.SessionManager(ready_op=tf.report_uninitialized_variables())
    with tempfile.TemporaryDirectory() as folder:
        empty = manager.recover_session("", saver, folder)[1]
        saver.save(manager.prepare_session("", v.initializer), folder + "/model")
        sess, recovered = manager.recover_session("", saver, folder)
        return [empty, recovered, sess.run(v)]


def case_cluster_and_device_setter():
    cluster = tf.train.ClusterSpec({"ps": ["a:1", "b:1"], "worker": {1: "c:1"}})
    with tf.device(tf.train.replica_device_setter(cluster=cluster)):
        made = [tf.Variable(0.0) for _ in range(3)] + [tf.constant(1.0)]
    copy = tf.train.ClusterSpec(cluster.as_cluster_def())
    described = [str(copy), copy.job_tasks("worker"), copy.num_tasks("ps"), copy == cluster]
    return [[item.device for item in made], described, tf.train.replica_device_setter()]


def refuse_a_step_hook_without_a_global_step():
    tf.train.MonitoredSession(hooks=[tf.train.StopAtStepHook(1)])


def refuse_a_run_after_the_stop():
    step = counter()
    with tf.train.MonitoredSession(hooks=[tf.train.StopAtStepHook(1)]) as sess:
        sess.run(step)
        sess.run(step)


def refuse_a_nan_loss():
    loss = tf.constant(np.nan)
    with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss)]) as sess:
        sess.run(loss)


def refuse_a_tensor_fed_by_a_hook_and_the_caller():
    x = tf.placeholder(tf.float32)
    with tf.train.MonitoredSession(hooks=[tf.train.FeedFnHook(lambda: {x: 1})]) as sess:
        sess.run(x, {x: 2})


def refuse_an_init_op_that_misses_a_variable():
    tf.Variable(1)
    tf.train.MonitoredTrainingSession(scaffold=tf.train.Scaffold(init_op=tf.no_op()))


def refuse_new_nodes_in_a_monitored_session():
    with tf.train.MonitoredSession():
        tf.constant(1)


def refuse_to_hide_an_error_in_a_managed_session():
    with tf.train.Supervisor().managed_session():
        raise KeyError("mine")
