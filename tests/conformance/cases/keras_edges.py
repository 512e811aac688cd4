"""Keras models and layers at their edges: late building, odd targets, masks, and what is refused."""

import tempfile

import numpy as np
import tensorflow as tf

keras = tf.keras
K, L = keras.backend, keras.layers


def case_time_distributed_dense_takes_integer_arrays():
    tf.keras.backend.clear_session()
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.TimeDistributed(layers.Dense(1, kernel_initializer="ones"))])
    model.compile("sgd", "mse")
    return float(model.train_on_batch(np.array([[[2], [0]]]), np.array([[[1], [1]]])))


def case_keras_run_eagerly_can_be_set_to_false():
    tf.keras.backend.clear_session()
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[1])])
    model.run_eagerly = False
    return bool(model.run_eagerly)


def case_mean_tensor_initializes_itself():
    tf.keras.backend.clear_session()
    with tf.Session() as sess:
        return sess.run(tf.keras.metrics.MeanTensor()([4.0, 6.0]))


def case_sparse_labels_per_time_step_without_a_last_axis():
    tf.keras.backend.clear_session()
    dense = tf.keras.layers.Dense(3, "softmax", kernel_initializer="zeros", input_shape=(2, 4))
    model = tf.keras.Sequential([dense])
    model.compile("sgd", "sparse_categorical_crossentropy")
    history = model.fit(np.ones((2, 2, 4)), np.array([[0, 2], [1, 1]]), verbose=0)
    return float(history.history["loss"][0])


def case_keras_reports_metric_attributes_before_added_tensors():
    class Net(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.out = tf.keras.layers.Dense(1, kernel_initializer="zeros")
            self.level = tf.keras.metrics.Mean(name="level")

        def call(self, x):
            self.add_metric(tf.reduce_sum(x), name="total", aggregation="mean")
            self.add_metric(self.level(x), name="level")
            return self.out(x)

    tf.keras.backend.clear_session()
    net = Net()
    net.compile("sgd", "mse")
    scores = net.evaluate(np.full((4, 1), 2.0), np.zeros((4, 1)), batch_size=4, verbose=0)
    return [net.metrics_names, [float(score) for score in scores]]


def case_sequential_stays_built_when_a_layer_is_added():
    tf.keras.backend.clear_session()
    model = tf.keras.Sequential([tf.keras.layers.Dense(2)])
    model.compile("sgd", "mse")
    model.train_on_batch(np.ones((2, 4)), np.ones((2, 2)))
    model.add(tf.keras.layers.Dense(5))
    return [model.built, len(model.outputs or [])]


def refuse_weights_of_an_unbuilt_sequential():
    return tf.keras.Sequential([tf.keras.layers.Dense(2)]).weights


def numbers(*shape):
    return np.random.uniform(-1, 1, shape).astype(np.float32)


def case_sequential_runs_a_layer_that_came_after_data():
    K.clear_session()
    model = keras.Sequential([L.Dense(2, kernel_initializer="ones")])
    model.predict(numbers(1, 3))
    model.add(L.Dense(1, kernel_initializer="ones"))
    model.compile("sgd", "mse")
    return np.float32(model.train_on_batch(numbers(2, 3), numbers(2, 1)))


def case_output_signature():
    spec = L.Dense(3).compute_output_signature(tf.TensorSpec([None, 2], tf.float64))
    return [str(spec.shape.as_list()), spec.dtype.name]


def case_layers_take_variables():
    K.clear_session()
    images = K.variable(numbers(1, 2, 2, 1))
    recurrent = L.SimpleRNN(1, kernel_initializer="ones", recurrent_initializer="ones")
    return [
        K.eval(L.UpSampling2D(interpolation="bilinear")(images)),
        K.eval(recurrent(K.variable(numbers(1, 2, 1)))),
    ]


def case_updates_of_a_model_that_reads_a_variable():
    x = keras.Input(tensor=K.variable(numbers(2, 1)))
    return len(keras.Model(x, L.BatchNormalization()(x)).get_updates_for([x]))


def case_time_distributed_computes_masks():
    K.clear_session()
    first, second = L.TimeDistributed(L.Embedding(3, 1, mask_zero=True)), L.TimeDistributed(L.SimpleRNN(1))
    x = keras.Input([None, None])
    y = first(x)
    second(y)
    mask = first.compute_mask(x)
    return K.function([x], [mask, second.compute_mask(y, mask)])([np.array([[[1, 0], [0, 0]]])])


def case_sparse_outputs_of_several_batches():
    K.clear_session()
    x = keras.Input([2])
    y = L.Lambda(tf.contrib.layers.dense_to_sparse)(x)
    return list(map(np.array, keras.Model(x, y).predict(np.array([[1, 0], [0, 2], [3, 4]]), batch_size=2)))


def case_a_model_passes_itself_to_its_base():
    class Twice(keras.Model):
        def __init__(self):
            super().__init__(self)

        def call(self, x):
            return 2 * x

    K.clear_session()
    return Twice().predict(numbers(1, 2))


def case_radial_constraint():
    K.clear_session()
    return [
        K.eval(keras.constraints.get("radial_constraint")(K.constant(numbers(n, n, 1, 2))))
        for n in (2, 3, 4, 5)
    ]


def case_kernels_are_flipped_for_theano():
    K.clear_session()
    model = keras.Sequential(
        [L.Conv2D(1, 2, input_shape=(2, 2, 2), weights=[numbers(2, 2, 2, 1), numbers(1)])]
    )
    keras.utils.convert_all_kernels_in_model(model)
    return model.get_weights()


def case_stored_layouts_are_converted():
    from tensorflow.python.keras.saving.hdf5_format import preprocess_weights_for_loading

    def converted(layer, input_shape, shapes, *origin):
        layer.build(tf.TensorShape((None,) + input_shape))
        return preprocess_weights_for_loading(layer, [numbers(*shape) for shape in shapes], *origin)

    first = {"data_format": "channels_first"}
    return [
        converted(L.Conv1D(2, 3), (4, 1), [(2, 1, 3, 1), (2,)], "1"),
        converted(L.Conv2DTranspose(3, 2), (2, 2, 1), [(2, 2, 1, 3), (3,)], "1", "theano"),
        converted(L.Conv2DTranspose(3, 2, **first), (1, 2, 2), [(3, 1, 2, 2), (3,)], "1"),
        converted(L.Conv3D(2, (1, 2, 1), **first), (3, 2, 2, 2), [(2, 3, 1, 2, 1), (2,)], "1"),
        converted(
            L.ConvLSTM2D(1, (2, 1)), (2, 2, 2, 1), [(2, 1, 1, 1), (2, 1, 1, 1), (1,)] * 4, "1", "theano"
        ),
        converted(L.Bidirectional(L.GRU(1)), (2, 2), [(2, 1), (1, 1), (1,)] * 6, "1"),
        converted(L.CuDNNGRU(2), (2, 3), [(3, 6), (2, 6), (2, 6)]),
        converted(L.GRU(2, reset_after=True), (2, 3), [(3, 6), (2, 6), (12,)]),
    ]


def case_some_layers_from_an_open_file():
    import h5py
    from tensorflow.python.keras.saving import hdf5_format

    K.clear_session()
    saved, loaded = (
        keras.Sequential(
            [
                L.Dense(1, name="a", input_dim=1, kernel_initializer=k),
                L.Dense(1, name="b", kernel_initializer=k),
            ]
        )
        for k in ("ones", "zeros")
    )
    with h5py.File("weights", "w", driver="core", backing_store=False) as file:
        hdf5_format.save_weights_to_hdf5_group(file, saved.layers)
        hdf5_format.load_weights_from_hdf5_group_by_name(file, loaded.layers[1:])
        partly = loaded.get_weights()
        hdf5_format.load_weights_from_hdf5_group(file, loaded.layers)
    return [partly, loaded.get_weights()]


def case_policies():
    Policy = keras.mixed_precision.experimental.Policy
    names = "infer float16 infer_float32_vars float16_with_float32_vars mixed_float16 mixed_bfloat16".split()
    return [[p.name, p.compute_dtype, p.variable_dtype, p.loss_scale is None] for p in map(Policy, names)]


def case_float16_layers_with_float32_weights():
    K.clear_session()
    keras.mixed_precision.experimental.set_policy("infer_float32_vars")
    try:
        x = keras.Input([2], dtype="float16")
        y = L.BatchNormalization()(L.Dense(1, kernel_initializer="ones")(x))
    finally:
        keras.mixed_precision.experimental.set_policy(None)
    model = keras.Model(x, y)
    model.compile(keras.optimizers.SGD(0.25), "mse")
    model.train_on_batch(np.array([[1, 2], [0, 1]]), np.array([[1], [0]]))
    return [
        y.dtype.name,
        [w.dtype.base_dtype.name for w in model.weights],
        np.round(model.get_weights()[3], 2),
    ]


def case_wide_and_deep():
    K.clear_session()
    wide = keras.experimental.LinearModel(kernel_initializer="ones", bias_regularizer="l2")
    deep = keras.Sequential([L.Dense(1, kernel_initializer="ones", input_dim=3)])
    model = keras.experimental.WideDeepModel(wide, deep, "tanh")
    model.compile([keras.optimizers.SGD(0.1), keras.optimizers.SGD(0.3)], "mse")
    model.train_on_batch([numbers(2, 2), numbers(2, 3)], numbers(2, 1))
    return [wide.get_weights(), deep.get_weights(), sorted(wide.get_config())]


def case_older_optimizers_have_older_configurations():
    from tensorflow.python.keras import optimizers

    K.clear_session()
    return [
        getattr(optimizers, name)().get_config() for name in ("SGD", "RMSprop", "Adagrad", "Adam", "Nadam")
    ]


def case_tensorboard_writes_gradients_and_outputs():
    K.clear_session()
    model = keras.Sequential([L.Dense(1, kernel_initializer="ones", input_dim=2)])
    model.compile("sgd", "mse")
    data, folder = (numbers(4, 2), numbers(4, 1)), tempfile.mkdtemp()
    board = keras.callbacks.TensorBoard(folder, 2, write_graph=False, write_grads=True, profile_batch=0)
    model.fit(*data, 2, 2, 0, [board], validation_data=data, shuffle=False)
    (path,) = tf.gfile.Glob(folder + "/events*")
    found = [(v.tag, e.step, v.histo.sum) for e in tf.train.summary_iterator(path) for v in e.summary.value]
    return sorted(each for each in found if each[0].endswith(("_grad", "_out")))


def case_seeded_shuffling_beside_validation():
    K.clear_session()
    model = keras.Sequential([L.Dense(1, kernel_initializer="ones", input_dim=2)])
    model.compile(keras.optimizers.SGD(0.5), "mse")
    x, y = numbers(8, 2), numbers(8, 1)
    model.fit(x, y, 2, 2, 0, validation_split=0.4)
    model.fit(x, y, 2, 2, 0, validation_data=(x[:3], y[:3]))
    return model.get_weights()


def case_a_schedule_with_whole_boundaries():
    K.clear_session()
    model = keras.Sequential([L.Dense(1, use_bias=False, kernel_initializer="ones", input_dim=1)])
    model.compile(
        keras.optimizers.SGD(keras.optimizers.schedules.PiecewiseConstantDecay([1], [0.1, 0.01])), "mse"
    )
    return np.float32([model.train_on_batch(np.ones(1), np.zeros(1)) for _ in range(4)])


def case_a_dataset_target_broadcasts():
    K.clear_session()
    model = keras.Sequential([L.Dense(3, kernel_initializer="ones", input_dim=2)])
    model.compile("sgd", "mse")
    return np.float32(model.evaluate(tf.data.Dataset.from_tensors((numbers(2, 2), numbers(2, 1))), verbose=0))


def case_a_network_from_its_configuration():
    from tensorflow.python.keras.engine.network import Network

    K.clear_session()
    x = keras.Input([2])
    config = Network(x, L.Dense(1, kernel_initializer="ones")(x)).get_config()
    return K.eval(Network.from_config(config)(K.constant(numbers(1, 2))))


def case_batch_normalization_under_its_name_of_1_13():
    return L.deserialize({"class_name": "BatchNormalizationV1", "config": {"momentum": 0.5}}).momentum


def case_merges_take_masks_of_numbers():
    K.clear_session()
    x, masks = tf.ones([1, 2, 1]), [tf.constant([[1.0, 0.0]]), tf.constant([[2.0, 1.0]])]
    return [K.eval(layer.compute_mask([x, x], masks)) for layer in (L.Add(), L.Concatenate())]


def case_ragged_inputs_and_outputs():
    K.clear_session()
    x = keras.Input([None], ragged=True)
    rows = tf.ragged.constant([[1.0, 2.0], [], [3.0]])
    dense = keras.Model(x, L.Lambda(lambda t: t.to_tensor(-1))(x)).predict(rows)
    x = keras.Input([2])
    model = keras.Model(x, L.Lambda(lambda t: tf.RaggedTensor.from_tensor(t, padding=0))(x))
    return [dense, model.predict(np.array([[1, 0], [2, 3], [0, 0]]), batch_size=2).to_list()]


def case_metrics_of_ragged_rows():
    K.clear_session()
    labels, guesses, weights = map(tf.ragged.constant, ([[1, 2], [3]], [[1, 0], [3]], [[1.0, 2.0], [4.0]]))
    return [K.eval(keras.metrics.Accuracy()(labels, guesses, weights)), K.eval(keras.metrics.Mean()(weights))]


def refuse_pooling_without_strides():
    tf.layers.max_pooling1d(tf.ones([1, 2, 1]), 2, None)


def refuse_a_dtype_for_a_functional_model():
    x = keras.Input([1])
    keras.Model(x, x, dtype="float64")


def refuse_to_predict_with_a_second_required_argument():
    class Sum(keras.Model):
        def call(self, x, y):
            return x + y

    Sum().predict(numbers(1, 1))


def refuse_to_build_on_floats_what_takes_integers():
    class Lookup(keras.Model):
        def call(self, x):
            return tf.gather([1.0], x)

    Lookup().build((None, 1))


def refuse_two_metrics_of_one_name():
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.first, self.second = keras.metrics.Mean("level"), keras.metrics.Mean("level")

        def call(self, x):
            self.add_metric(self.first(x), name="level")
            return x

    Net()(keras.Input([1]))


def refuse_a_later_layer_with_two_outputs():
    keras.Sequential([L.Dense(1, input_dim=1), L.Lambda(lambda x: [x, x])])


def refuse_inputs_of_two_batch_sizes():
    inputs = [keras.Input([1], size) for size in (2, 3)]
    keras.Model(inputs, L.Concatenate(0)(inputs))


def refuse_a_metric_result_on_a_functional_model():
    x = keras.Input([1])
    keras.Model(x, L.Dense(1)(x)).add_metric(keras.metrics.Mean()(x))


def refuse_the_output_shape_of_dense_for_an_unknown_width():
    L.Dense(1).compute_output_shape([2, None])


def refuse_an_input_spec_with_an_axis_past_its_rank():
    L.InputSpec(ndim=2, axes={2: 1})


def refuse_too_many_attention_masks():
    x, mask = tf.ones([1, 1, 1]), tf.constant([[True]])
    L.Attention()([x, x], mask=[mask] * 4)


def refuse_a_global_policy_with_a_dtype():
    keras.mixed_precision.experimental.set_policy("mixed_float16")


def refuse_a_slice_past_the_end_of_a_matrix():
    import h5py

    path = tempfile.mkdtemp() + "/rows.h5"
    with h5py.File(path, "w") as file:
        file["rows"] = np.ones([4, 1])
    keras.utils.HDF5Matrix(path, "rows", end=2)[:3]
