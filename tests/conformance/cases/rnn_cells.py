"""tf.nn.rnn_cell and tf.contrib.rnn, run in every way, with their variables' names and gradients."""

import numpy as np
import tensorflow as tf
from layer_classes import run, sketch, values

R, C = tf.nn.rnn_cell, tf.contrib.rnn
LENGTHS = [3, 1]


def observe(results, feed=None):
    """The variables' names, the results, and their gradients for the variables."""
    ys, weights = [tf.convert_to_tensor(y) for y in tf.nest.flatten(results)], tf.trainable_variables()
    grads = tf.gradients([tf.sin(y) for y in ys if y.dtype.is_floating], weights)
    found = run(ys + [tf.convert_to_tensor(s) for s in grads if s is not None], feed, weights)
    names = ["%s %s" % (w.name, w.shape) for w in weights]
    return [names, [array if array.dtype.kind != "f" else sketch(array) for array in found]]


def alone(build, *args):
    with tf.Graph().as_default():
        return observe(build(*args))


def batch(*row):
    return tf.placeholder_with_default(values(2, 4, *row or [2], seed=7), [None, None, *(row or [2])])


def steps():
    return tf.unstack(values(3, 2, 2, seed=7))


def looped(*makers):
    return [
        alone(lambda make: tf.nn.dynamic_rnn(make(), batch(), LENGTHS, dtype=tf.float32), m) for m in makers
    ]


def unrolled(*makers):
    return [alone(lambda make: tf.nn.static_rnn(make(), steps()[:2], dtype=tf.float32), m) for m in makers]


class OldStyle(R.RNNCell):
    state_size = output_size = 2

    def __init__(self):
        pass

    def __call__(self, inputs, state, scope=None):
        with tf.variable_scope(scope or "old"):
            h = tf.tanh(tf.matmul(inputs, tf.get_variable("w", [2, 2])) + state)
        return h, h


class NewStyle(R.RNNCell):
    state_size = output_size = 2

    def call(self, inputs, state):
        h = tf.layers.dense(inputs, 2) * tf.get_variable("gain", [2]) + state
        return h, h


def case_cells_in_a_loop():
    return looped(
        lambda: R.LSTMCell(3, True, 0.5, num_proj=2, proj_clip=0.3),
        lambda: R.MultiRNNCell([R.GRUCell(2), R.ResidualWrapper(R.BasicLSTMCell(2)), NewStyle()]),
        lambda: R.DeviceWrapper(OldStyle(), "/cpu:0"),
        lambda: tf.keras.layers.LSTMCell(2),
    )


def case_cells_unrolled():
    return unrolled(
        lambda: R.BasicRNNCell(2, tf.nn.relu, name="mine"),
        lambda: R.MultiRNNCell([R.BasicLSTMCell(2, state_is_tuple=False), R.GRUCell(3)], False),
        lambda: R.LSTMCell(2, num_unit_shards=2),
        lambda: R.MultiRNNCell([R.GRUCell(2)] * 2),
        OldStyle,
        NewStyle,
    )


def case_seeded_dropout():
    tf.set_random_seed(3)
    plain = R.DropoutWrapper(R.LSTMCell(2, name="a"), 0.5, 0.5, 0.5, seed=1)
    shared = R.DropoutWrapper(R.GRUCell(2), 0.7, 0.7, 0.7, True, 2, tf.float32, seed=2)
    return observe([tf.nn.static_rnn(cell, steps(), dtype=tf.float32) for cell in (plain, shared)])


def case_both_directions():
    def cells():
        return R.GRUCell(2), R.BasicRNNCell(1)

    def stacks():
        return zip(cells(), cells())

    options = dict(sequence_length=LENGTHS, dtype=tf.float32)
    return [
        alone(lambda: tf.nn.bidirectional_dynamic_rnn(*cells(), batch(), **options)),
        alone(lambda: tf.nn.bidirectional_dynamic_rnn(*cells(), batch(), dtype=tf.float32, time_major=True)),
        alone(lambda: tf.nn.static_bidirectional_rnn(*cells(), steps(), **options)),
        alone(lambda: C.stack_bidirectional_rnn(*map(list, stacks()), steps()[:2], dtype=tf.float32)),
        alone(lambda: C.stack_bidirectional_dynamic_rnn(*map(list, stacks()), batch(), **options)),
    ]


def case_raw_rnn():
    cell = R.GRUCell(2)

    def loop_fn(time, output, state, count):
        if output is None:
            return time >= LENGTHS, tf.ones([2, 2]), cell.zero_state(2, tf.float32), None, tf.constant(0)
        return time >= LENGTHS, output, state, output, count + 1

    emitted, state, count = tf.nn.raw_rnn(cell, loop_fn)
    return observe([emitted.stack(), state, count])


def case_static_shapes_and_reuse():
    x = tf.placeholder(tf.float32, [None, 5, 3])
    for reuse in (None, True):
        with tf.variable_scope("model", reuse=reuse):
            cell = R.MultiRNNCell([R.LSTMCell(4), R.GRUCell(2)])
            found = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
    return [
        [str(y.shape) for y in tf.nest.flatten(found)],
        [w.name for w in cell.weights],
        str(cell.state_size),
    ]


def case_contrib_cells():
    return unrolled(
        lambda: C.LayerNormBasicLSTMCell(3),
        lambda: C.LayerNormBasicLSTMCell(2, layer_norm=False),
        lambda: C.LSTMBlockCell(2, cell_clip=0.4, use_peephole=True),
        lambda: C.GRUBlockCell(2),
        lambda: C.GRUBlockCellV2(2),
        lambda: C.CoupledInputForgetGateLSTMCell(3, True, num_proj=2, num_unit_shards=2),
        lambda: C.NASCell(3, 2, True),
        lambda: C.UGRNNCell(2),
        lambda: C.SRUCell(2),
        lambda: C.IndRNNCell(2),
        lambda: C.IndyGRUCell(2),
        lambda: C.IndyLSTMCell(2),
        lambda: tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(2),
        lambda: tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(2),
    )


def case_gated_contrib_cells():
    timed = [(tf.constant([[time], [time + 0.3]]), x) for time, x in zip((0.1, 0.5), steps())]
    phased = observe(tf.nn.static_rnn(C.PhasedLSTMCell(6, True), timed, dtype=tf.float32))
    return [phased, unrolled(lambda: C.IntersectionRNNCell(3, 3), lambda: C.GLSTMCell(4, None, 2, 2))]


class Scaling(tf.keras.layers.AbstractRNNCell):
    state_size = output_size = 2

    def build(self, input_shape):
        self.seen = repr(input_shape)
        self.gain = self.add_weight("gain", [input_shape[-1]])

    def call(self, inputs, states, constants):
        h = tf.tanh(inputs * self.gain + states[0] * constants[0])
        return h, [h]


def case_cells_in_keras_rnn():
    cell, rnn = Scaling(), tf.keras.layers.RNN
    own = rnn(cell, return_sequences=True)(batch(), constants=tf.constant(values(2, 2)))
    return [
        cell.seen,
        observe([own, rnn(tf.keras.experimental.PeepholeLSTMCell(2), time_major=True)(batch())]),
    ]


def case_contrib_wrappers():
    return unrolled(
        lambda: C.OutputProjectionWrapper(C.InputProjectionWrapper(R.GRUCell(2), 3), 1, tf.tanh),
        lambda: C.HighwayWrapper(R.GRUCell(2), False),
        lambda: C.AttentionCellWrapper(R.LSTMCell(2), 2, attn_vec_size=3),
    )


def case_convolutional_and_fused_cells():
    def convolutional():
        cell = C.Conv1DLSTMCell(input_shape=[3, 1], output_channels=2, kernel_shape=[2])
        return tf.nn.dynamic_rnn(cell, batch(3, 1), dtype=tf.float32)

    x, options = values(3, 2, 2), dict(dtype=tf.float32, sequence_length=LENGTHS)
    return [
        alone(convolutional),
        alone(lambda: C.LSTMBlockFusedCell(2)(tf.constant(x), **options)),
        alone(lambda: C.TimeReversedFusedRNN(C.FusedRNNCellAdaptor(R.GRUCell(2)))(tf.constant(x), **options)),
    ]


def refuse_no_state_and_no_dtype():
    tf.nn.dynamic_rnn(R.GRUCell(2), batch())


def refuse_a_tensor_for_a_list_of_steps():
    tf.nn.static_rnn(R.GRUCell(2), batch(), dtype=tf.float32)


def refuse_a_second_loop_in_one_scope():
    for _ in range(2):
        tf.nn.dynamic_rnn(R.GRUCell(2), batch(), dtype=tf.float32)


def refuse_lengths_for_another_batch():
    lengths = tf.placeholder(tf.int32, [None])
    run(tf.nn.dynamic_rnn(R.GRUCell(2), batch(), lengths, dtype=tf.float32), {lengths: np.ones(3)}, [])


def case_cells_that_only_their_module_names():
    from tensorflow.contrib.rnn.python.ops import rnn_cell as more

    return unrolled(
        lambda: more.CFNCell(3),
        lambda: more.MinimalRNNCell(3, "relu"),
        lambda: more.LayerNormLSTMCell(3, True, 0.9, num_proj=2, proj_clip=0.4, layer_norm=True),
        lambda: more.LayerNormLSTMCell(2),
        lambda: more.WeightNormLSTMCell(3, True, True, 0.5, num_proj=2),
        lambda: more.WeightNormLSTMCell(2, norm=False),
        lambda: more.NTMCell(R.GRUCell(2), 6, 3, 1, 2, shift_range=2),
        lambda: more.NTMCell(R.LSTMCell(2), 4, 2, 2, 1, output_dim=3, clip_value=0.5),
    )


def case_cells_over_frequencies():
    def two_steps(make, state=None):
        cell = make()
        state = cell.zero_state(2, tf.float32) if state is None else tf.constant(state)
        for x in values(2, 2, 6, seed=7):
            y, state = cell(tf.constant(x), state)
        return y, state

    windows = {"feature_size": 2, "frequency_skip": 2}
    whole = dict(windows, num_frequency_blocks=[3])
    halves = dict(
        windows, num_frequency_blocks=[2, 1], start_freqindex_list=[0, 3], end_freqindex_list=[4, 6]
    )
    makers = [
        lambda: C.GridLSTMCell(2, True, cell_clip=0.4, num_unit_shards=2, **halves),
        lambda: C.GridLSTMCell(2, True, True, couple_input_forget_gates=True, **whole),
        lambda: C.GridLSTMCell(2, state_is_tuple=False, **halves),
        lambda: C.BidirectionalGridLSTMCell(1, backward_slice_offset=1, **halves),
        lambda: C.BidirectionalGridLSTMCell(1, True, backward_slice_offset=-1, **whole),
    ]
    timed = alone(two_steps, lambda: C.TimeFreqLSTMCell(2, True, 0.5, **windows), values(2, 12))
    return [timed] + [alone(two_steps, make) for make in makers]


def refuse_a_wrong_count_of_frequency_windows():
    cell = C.GridLSTMCell(2, feature_size=2, frequency_skip=2, num_frequency_blocks=[2])
    cell(tf.zeros([2, 6]), cell.zero_state(2, tf.float32))


def refuse_a_batch_size_that_the_inputs_do_not_promise():
    R.GRUCell(2).get_initial_state(tf.placeholder(tf.float32, [None, 2]), 5)


def case_raw_rnn_emits_rows_of_unknown_rank():
    cell, row = R.GRUCell(2), tf.placeholder(tf.float32)

    def loop_fn(time, output, state, _):
        if output is None:
            return time >= LENGTHS, tf.ones([2, 2]), cell.zero_state(2, tf.float32), row, None
        return time >= LENGTHS, output, state, tf.stack([row, row]), None

    return run([tf.nn.raw_rnn(cell, loop_fn)[0].stack()], {row: [1.0, 2.0, 3.0]}, tf.trainable_variables())


def case_a_wrapper_keeps_its_function_in_its_configuration():
    config = R.ResidualWrapper(R.GRUCell(2), lambda x, y: x * 3 - y).get_config()
    cell = R.ResidualWrapper.from_config(dict(config, cell=R.GRUCell(2)))
    return sorted(config), observe(tf.nn.static_rnn(cell, steps()[:1], dtype=tf.float32))
