"""Standalone Keras 2.2.4, the release that most old projects pin, on its TensorFlow back end."""

REQUIRES = ["Keras==2.2.4", "Keras-Applications==1.0.8", "Keras-Preprocessing==1.1.2"]

import os
import sys
import tempfile
import types

import numpy as np
import tensorflow as tf

RTOL, ATOL = 1e-3, 1e-4
os.environ["KERAS_HOME"] = tempfile.mkdtemp()
sys.modules.setdefault("yaml", types.ModuleType("yaml"))  # Keras imports it, and these cases never use it.


def numbers(*shape):
    return np.random.uniform(0, 1, shape).astype("float32")


def case_trains_saves_and_loads():
    import keras

    keras.backend.clear_session()
    x = keras.layers.Input([6, 6, 2])
    y = keras.layers.BatchNormalization()(keras.layers.Conv2D(3, 3, use_bias=False)(x))
    y = keras.layers.Lambda(lambda t: tf.reduce_mean(t, 2))(y)
    model = keras.Model(x, keras.layers.Dense(2, activation="softmax")(keras.layers.LSTM(3)(y)))
    np.random.seed(0)
    model.set_weights([numbers(*w.shape) for w in model.get_weights()])
    model.compile(
        keras.optimizers.SGD(0.1, 0.9, clipnorm=5.0), "sparse_categorical_crossentropy", ["accuracy"]
    )
    images = numbers(4, 6, 6, 2)
    history = model.fit(images, np.array([0, 1, 1, 0]), epochs=2, shuffle=False, verbose=0).history
    path = os.path.join(tempfile.mkdtemp(), "model.h5")
    model.save(path)
    model.load_weights(path, by_name=True)
    return [np.float32(history["loss"]), keras.models.load_model(path, {"tf": tf}).predict(images)]


def fresh():
    import keras

    keras.backend.clear_session()
    np.random.seed(0)
    # The signs of an orthogonal matrix depend on the machine's LAPACK.
    keras.initializers.Orthogonal.__call__ = lambda self, shape, dtype=None: tf.constant(
        numbers(*shape) - 0.5
    )
    return keras


def temporary(name):
    return os.path.join(tempfile.mkdtemp(), name)


def floats(history):
    return {key: np.float32(values) for key, values in history.history.items()}


def learned(keras, shape, *layers, data=None):
    """The losses of two steps through some layers, and what the model predicts once saved and loaded."""
    x = y = keras.Input(batch_shape=shape)
    for layer in layers:
        y = layer(y)
    model = keras.Model(x, y)
    optimizer = keras.optimizers.SGD(0.1)
    # All gradients before any update, which TensorFlow otherwise leaves to chance.
    optimizer.get_gradients = lambda loss, params: tf.tuple(tf.gradients(loss, params), control_inputs=[loss])
    model.compile(optimizer, "mse")
    data = numbers(*[size or 2 for size in shape]) if data is None else data
    target = numbers(*model.predict(data).shape)
    losses = [model.train_on_batch(data, target) for _ in range(2)]
    path = temporary("model.h5")
    model.save(path)
    return [np.float32(losses), keras.models.load_model(path, compile=False).predict(data)]


def case_layers_on_images():
    keras = fresh()
    L = keras.layers
    return [
        learned(
            keras,
            (None, 6, 6, 2),
            L.ZeroPadding2D(),
            L.Conv2D(2, 3, dilation_rate=2),
            L.PReLU(),
            L.UpSampling2D(),
            L.SeparableConv2D(2, 2),
            L.BatchNormalization(),
            L.DepthwiseConv2D(2, padding="same"),
            L.ELU(),
            L.Conv2DTranspose(2, 2, strides=2),
            L.AveragePooling2D(),
            L.Cropping2D(1),
            L.SpatialDropout2D(0.2),
            L.UpSampling2D(interpolation="bilinear"),
            L.MaxPooling2D(3),
            L.LocallyConnected2D(2, 2),
            L.ReLU(6.0),
            L.GlobalAveragePooling2D(),
        ),
        learned(
            keras,
            (None, 2, 4, 4),
            L.Conv2D(2, 2, data_format="channels_first"),
            L.BatchNormalization(axis=1),
            L.MaxPooling2D(data_format="channels_first"),
            L.Flatten(),
        ),
        learned(
            keras,
            (None, 3, 3, 3, 1),
            L.Conv3D(2, 2),
            L.Conv3DTranspose(1, 2),
            L.MaxPooling3D(strides=1),
            L.UpSampling3D(),
            L.ConvLSTM2D(1, 2),
            L.GlobalMaxPooling2D(),
        ),
    ]


def case_layers_on_sequences():
    keras = fresh()
    L = keras.layers
    return [
        learned(
            keras,
            (None, 4),
            L.Embedding(5, 3, mask_zero=True),
            L.Bidirectional(L.LSTM(2, return_sequences=True, dropout=0.2)),
            L.TimeDistributed(L.Dense(2)),
            L.GRU(2, reset_after=True),
            data=np.array([[1, 2, 0, 0], [3, 4, 1, 0]]),
        ),
        learned(
            keras,
            (2, 5, 2),
            L.Conv1D(2, 2, padding="causal"),
            L.SeparableConv1D(2, 2),
            L.LocallyConnected1D(2, 2),
            L.MaxPooling1D(strides=1),
            L.SimpleRNN(2, stateful=True),
            L.RepeatVector(2),
            L.Permute((2, 1)),
            L.RNN([L.GRUCell(2), L.LSTMCell(2)], unroll=True),
        ),
    ]


def case_noise_merges_and_penalties():
    keras = fresh()
    L = keras.layers
    merges = [
        L.add,
        L.subtract,
        L.multiply,
        L.average,
        L.maximum,
        L.minimum,
        lambda pair: L.dot(pair, 1, True),
    ]
    return learned(
        keras,
        (None, 3),
        L.Dense(4, kernel_regularizer="l2", kernel_constraint="max_norm", activation="selu"),
        L.Dropout(0.3),
        L.AlphaDropout(0.1),
        L.GaussianNoise(0.0),
        L.ActivityRegularization(0.01),
        lambda y: L.concatenate([merge([y, L.Dense(4)(y)]) for merge in merges]),
        L.LeakyReLU(),
        L.Dense(2, kernel_initializer="he_normal"),
        L.Softmax(),
    )


def classifier(keras, optimizer="sgd"):
    """One kernel: in TensorFlow, the gradient through a second may read it before or after its update."""
    model = keras.Sequential([keras.layers.Dense(2, input_dim=2), keras.layers.Activation("softmax")])
    model.compile(optimizer, "categorical_crossentropy", ["accuracy"])
    return model


def examples():
    return numbers(6, 2), np.eye(2)[[0, 1, 1, 0, 1, 0]]


def case_optimizers_resume_from_a_file():
    keras, results = fresh(), []
    x, y = examples()
    for name in ("rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam"):
        model, path = classifier(fresh(), name), temporary("model.h5")
        model.train_on_batch(x, y)
        model.save(path)
        loaded = keras.models.load_model(path)
        pairs = zip(loaded.optimizer.get_weights(), model.optimizer.get_weights())
        results.append([np.array_equal(*pair) for pair in pairs])
        loss = np.float32(loaded.train_on_batch(x, y))
        # Those of Adam's family read the step count beside its increment, which is a race in TensorFlow.
        results.append(loss.shape if "adam" in name else [loss, loaded.get_weights()[0]])
    return results + [floats(classifier(fresh(), tf.train.AdamOptimizer(0.1)).fit(x, y, epochs=2, verbose=0))]


def case_callbacks():
    keras = fresh()
    C, folder = keras.callbacks, tempfile.mkdtemp()
    model, (x, y) = classifier(keras), examples()
    callbacks = [
        C.ModelCheckpoint(folder + "/{epoch}.h5", save_weights_only=True),
        C.LearningRateScheduler(lambda epoch: 0.5 / (1 + epoch)),
        C.ReduceLROnPlateau(patience=0),
        C.EarlyStopping(patience=5, restore_best_weights=True),
        C.CSVLogger(folder + "/log.csv"),
        C.TerminateOnNaN(),
        C.TensorBoard(folder + "/board", histogram_freq=1, write_grads=True, write_images=True),
    ]
    history = model.fit(x, y, 4, 2, verbose=2, callbacks=callbacks, validation_data=(x, y))
    (events,) = tf.gfile.Glob(folder + "/board/events*")
    tags = {value.tag for event in tf.train.summary_iterator(events) for value in event.summary.value}
    model.load_weights(folder + "/1.h5")
    return [floats(history), sorted(tags), model.predict(x)]


def case_generators():
    keras = fresh()
    model, (x, y) = classifier(keras), examples()

    class Halves(keras.utils.Sequence):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return x[index::2], y[index::2]

    history = model.fit_generator(
        ((x, y) for _ in iter(int, 1)),
        2,
        2,
        verbose=0,
        validation_data=Halves(),
        class_weight={0: 1.0, 1: 2.0},
    )
    return [
        floats(history),
        model.predict_generator(Halves()),
        np.float32(model.evaluate_generator(Halves())),
    ]


def case_sparse_matrix_as_input():
    import scipy.sparse

    keras = fresh()
    start = keras.Input([2], sparse=True)
    return keras.Model(start, keras.layers.Dense(2)(start)).predict(scipy.sparse.csr_matrix(numbers(3, 2)))


def case_tensors_as_inputs():
    keras = fresh()
    x, y = examples()
    features, labels = (
        tf.data.Dataset.from_tensors((x, np.float32(y))).repeat().make_one_shot_iterator().get_next()
    )
    start = keras.Input(tensor=features)
    model = keras.Model(start, keras.layers.Dense(2)(start))
    model.compile("sgd", "mse", target_tensors=[labels])
    return [
        floats(model.fit(steps_per_epoch=2, verbose=0)),
        floats(classifier(keras).fit(features, labels, steps_per_epoch=2, verbose=0)),
    ]


def case_custom_layer_and_back_end_functions():
    keras = fresh()
    K = keras.backend

    class Scale(keras.layers.Layer):
        def build(self, shape):
            self.scale = self.add_weight(name="scale", shape=shape[1:], initializer="uniform")
            self.calls = self.add_weight(name="calls", shape=(), initializer="zeros", trainable=False)

        def call(self, x):
            self.add_loss(K.mean(K.square(x)), x)
            self.add_update(K.update_add(self.calls, 1.0), x)
            return K.in_train_phase(K.switch(x > 0.5, x, -x), x) * self.scale

    layer, x = Scale(input_shape=[2]), numbers(3, 2)
    model = keras.Sequential([layer])
    model.compile("sgd", lambda y, z: K.sum(K.abs(y - z)))
    loss = model.train_on_batch(x, x)
    slopes = K.function([model.input, K.learning_phase()], K.gradients(K.sum(model.output), model.input))
    path = temporary("model.h5")
    model.save(path, include_optimizer=False)
    loaded = keras.models.load_model(path, {"Scale": Scale})
    return [np.float32(loss), slopes([x, 0]), slopes([x, 1]), K.get_value(layer.calls), loaded.predict(x)]


def case_ctc():
    K = fresh().backend
    chances, lengths = K.softmax(K.constant(numbers(2, 4, 3))), K.constant([[4], [3]], "int32")
    cost = K.ctc_batch_cost(K.constant([[0, 1], [1, 0]]), chances, lengths, K.constant([[2], [1]], "int32"))
    return [K.eval(cost), K.eval(K.ctc_decode(chances, lengths[:, 0])[0][0])]


def case_files_hold_bytes_and_pass_to_tf_keras():
    import h5py

    keras = fresh()
    model, path, (x, _) = classifier(keras), temporary("model.h5"), examples()
    model.save(path)
    with h5py.File(path, "r") as file:
        names = [name.decode() for name in file["model_weights"].attrs["layer_names"]]
    theirs = tf.keras.models.load_model(path)
    theirs.save_weights(path)
    twin = keras.models.model_from_json(model.to_json())
    twin.load_weights(path)
    return [names, theirs.predict(x), twin.predict(x)]


def case_preprocessing():
    keras = fresh()
    images = keras.preprocessing.image.ImageDataGenerator(
        rotation_range=20, zoom_range=0.1, horizontal_flip=True
    )
    words = keras.preprocessing.text.Tokenizer()
    words.fit_on_texts(["a b b", "c b a a a"])
    pairs, _ = keras.preprocessing.sequence.skipgrams([1, 2, 3], 4, negative_samples=0)
    padded = keras.preprocessing.sequence.pad_sequences(words.texts_to_sequences(["a c", "b"]))
    return [next(images.flow(numbers(2, 4, 4, 1), seed=1)), padded, np.array(sorted(pairs))]


def case_reviews_of_unequal_length():
    keras = fresh()
    reviews, path = np.array([[4, 5], [6], [7, 8, 9]], object), temporary("imdb.npz")
    np.savez(path, x_train=reviews, x_test=reviews, y_train=[0, 1, 0], y_test=[1, 1, 0])
    keras.datasets.imdb.get_file = lambda *args, **kwargs: path
    if "graphkit" not in sys.modules:  # Keras 2.2.4 is older than the NumPy beside TensorFlow, too.
        keras.datasets.imdb.np = types.SimpleNamespace(**vars(np))
        keras.datasets.imdb.np.load = lambda file, **options: np.load(file, allow_pickle=True)
    (x, y), _ = keras.datasets.imdb.load_data(num_words=11)
    return [keras.preprocessing.sequence.pad_sequences(x), y]


def case_towers_on_several_devices():
    keras = fresh()
    model, (x, y) = classifier(keras), examples()
    keras.utils.multi_gpu_utils._get_available_devices = lambda: ["/cpu:0", "/gpu:0", "/gpu:1"]
    towers = keras.utils.multi_gpu_model(model, 2)
    towers.compile("sgd", "categorical_crossentropy")
    return [np.float32(towers.train_on_batch(x, y)), model.predict(x)]


def case_cudnn_layers_take_the_weights_of_plain_ones():
    keras = fresh()
    L, K = keras.layers, keras.backend
    options = {"return_sequences": True, "bias_initializer": "uniform", "input_shape": (3, 2)}
    plain = {"recurrent_activation": "sigmoid", **options}
    model = keras.Sequential([L.LSTM(3, **plain), L.GRU(2, reset_after=True, go_backwards=True, **plain)])
    x, path = numbers(2, 3, 2), temporary("weights.h5")
    if "graphkit" in sys.modules:  # TensorFlow needs a GPU for these, so its answer is the plain layers'.
        model.save_weights(path)
        model = keras.Sequential([L.CuDNNLSTM(3, **options), L.CuDNNGRU(2, go_backwards=True, **options)])
        model.load_weights(path)
    results = K.function([model.input], [model.output, *K.gradients(model.output, model.input)])([x])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return results + [bool(model.train_on_batch(x, x) > model.test_on_batch(x, x))]


def case_kernels_are_flipped_for_theano():
    keras = fresh()
    model = keras.Sequential([keras.layers.Conv1D(1, 2, input_shape=(2, 2))])
    keras.utils.convert_all_kernels_in_model(model)
    return model.get_weights()


def case_cross_validation():
    from keras.wrappers.scikit_learn import KerasClassifier
    from sklearn.model_selection import cross_val_score

    fresh()
    x, y = examples()
    wrapper = KerasClassifier(lambda: classifier(fresh()), verbose=0)
    return cross_val_score(wrapper, x, y.argmax(1), cv=2, error_score="raise")
