import json
import signal

import pytest
import tensorflow as tf

import graphkit
from graphkit.v1.monitoring import termination


@pytest.fixture(autouse=True)
def default_sigterm():
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGTERM, before)
    tf.summary.FileWriterCache.clear()


def terminate():
    assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL, "this would kill the tests"
    signal.raise_signal(signal.SIGTERM)


class TerminateAtThirdRun(tf.train.SessionRunHook):
    runs = 0

    def before_run(self, run_context):
        self.runs += 1
        if self.runs == 3:
            terminate()


def count():
    return tf.assign_add(tf.train.get_or_create_global_step(), 1)


def test_sigterm_finishes_the_step_saves_and_exits(tmp_path):
    step = count()
    session = tf.train.MonitoredTrainingSession(checkpoint_dir=str(tmp_path), hooks=[TerminateAtThirdRun()])
    with pytest.raises(SystemExit) as stop, session:
        for _ in range(10):
            session.run(step)
    assert stop.value.code == 143
    assert tf.train.load_variable(str(tmp_path), "global_step") == 3
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert not termination.requested()


def test_a_session_that_saves_nothing_leaves_sigterm_alone():
    count()
    with tf.train.MonitoredTrainingSession():
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_programs_own_handler_is_kept():
    seen = []
    signal.signal(signal.SIGTERM, lambda number, frame: seen.append(number))
    with termination.deferred():
        terminate()
    assert seen == [signal.SIGTERM]


def test_only_the_outermost_block_exits_and_a_second_signal_is_not_deferred():
    reached = []
    with pytest.raises(SystemExit), termination.deferred():
        with termination.deferred():
            terminate()
        reached.append(signal.getsignal(signal.SIGTERM))
    assert reached == [signal.SIG_DFL]


def test_profiler_hook_writes_a_trace_per_interval(tmp_path):
    step, hook = count(), tf.train.ProfilerHook(save_steps=2, output_dir=str(tmp_path))
    with tf.train.MonitoredSession(hooks=[hook]) as session:
        for _ in range(5):
            session.run(step)
    assert sorted(path.name for path in tmp_path.glob("*.json")) == ["timeline-2.json", "timeline-4.json"]
    events = json.loads((tmp_path / "timeline-2.json").read_text())["traceEvents"]
    assert [event["dur"] > 0 for event in events if event["name"] == "Session.run"] == [True]


def test_supervisors_threads_write_a_checkpoint_and_summaries_at_the_start(tmp_path):
    count()
    tf.summary.scalar("one", 1.0)
    supervisor = tf.train.Supervisor(logdir=str(tmp_path))
    with supervisor.managed_session():
        while tf.train.latest_checkpoint(str(tmp_path)) is None and not supervisor.coord.wait_for_stop(0.01):
            pass
    assert tf.train.latest_checkpoint(str(tmp_path)).endswith("model.ckpt-0")
    (events,) = tmp_path.glob("events*")
    tags = {value.tag for event in tf.train.summary_iterator(str(events)) for value in event.summary.value}
    assert tags == {"one", "global_step/sec"}


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: tf.train.Server({}),
        lambda: tf.train.Server.create_local_server(),
        lambda: tf.train.MonitoredTrainingSession(is_chief=False),
        lambda: tf.estimator.RunConfig(train_distribute=object()),
    ],
)
def test_parameter_servers_are_refused_with_what_to_use_instead(attempt):
    count()
    with pytest.raises(graphkit.UnsupportedError, match="graphkit run --devices"):
        attempt()


def test_logging_hook_writes_to_a_function_patched_into_tf_logging(monkeypatch):
    lines = []
    monkeypatch.setattr(tf.python.platform.tf_logging, "info", lambda text, *args: lines.append(text % args))
    answer = tf.constant(42)
    with tf.train.MonitoredSession(hooks=[tf.train.LoggingTensorHook({"answer": answer}, 1)]) as session:
        session.run(answer)
    assert lines == ["answer = 42"]
