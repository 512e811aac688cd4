"""Small networks of the kinds that people serve, for inputs of any size. Runs on Python 3.7 too.

python open_networks.py FOLDER        # under TensorFlow 1.15.5: write each one's frozen graph and answers
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

layers, nn = tf.layers, tf.nn
IMAGE, SEQUENCE, WAVE = ("batch", "height", "width", 3), ("batch", "time", 3), ("batch", "samples")


def conv(x, taps=3, stride=1, padding="same", rate=1):
    return layers.conv2d(x, 4, taps, stride, padding, dilation_rate=rate, activation=tf.tanh)


def weights(*shape):
    return tf.constant(np.random.RandomState(0).uniform(-0.5, 0.5, shape), tf.float32)


def deeplab(x):
    size = tf.shape(x)[1:3]
    x = layers.max_pooling2d(conv(x, 7, 2), 3, 2, "same")
    for rate in (2, 4, 2):
        x += nn.atrous_conv2d(x, weights(3, 3, 4, 4), rate, "SAME")
    x = layers.separable_conv2d(x, 4, 3, padding="same", dilation_rate=3)
    pooled = tf.image.resize_bilinear(tf.reduce_mean(x, [1, 2], True), tf.shape(x)[1:3], True)
    x = tf.concat([pooled, *(conv(x, rate=rate) for rate in (6, 12, 18))], 3)
    quarter = tf.to_int32((tf.to_float(size) - 1) * 0.25 + 1)
    return tf.image.resize_bilinear(tf.image.resize_bilinear(x, quarter, True), size, True)


def resnet(x):
    x = layers.max_pooling2d(conv(tf.pad(x, [[0, 0], [3, 3], [3, 3], [0, 0]]), 7, 2, "valid"), 3, 2, "same")
    for _ in range(3):
        inner = conv(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 2, "valid")
        x = layers.max_pooling2d(x, 1, 2) + conv(layers.batch_normalization(inner, fused=True))
    return x, layers.dense(tf.reduce_mean(x, [1, 2]), 5)


def mobilenet(x):
    x = conv(x, 3, 2)
    for stride in (1, 2, 2):
        x = conv(nn.relu6(nn.depthwise_conv2d(x, weights(3, 3, 4, 1), [1, stride, stride, 1], "SAME")), 1)
    return layers.average_pooling2d(x, 3, 2, "same")


def inception(x):
    x = layers.max_pooling2d(conv(conv(x, 3, 2, "valid"), 3, 1, "valid"), 3, 2)
    x = tf.concat([conv(conv(x), 3, 2, "valid"), layers.average_pooling2d(nn.lrn(x), 3, 2)], 3)
    return x, tf.reduce_max(x, [1, 2]), tf.argmax(tf.reshape(x, [tf.shape(x)[0], -1]), 1)


def unet(x):
    skips = []
    for _ in range(3):
        skips.append(conv(x))
        x = layers.max_pooling2d(skips[-1], 2, 2)
    x = tf.concat([layers.conv2d_transpose(x, 4, 2, 2), skips[2]], 3)
    x = tf.concat([layers.conv2d_transpose(x, 4, 3, 2, "same"), skips[1]], 3)
    return conv(tf.keras.layers.UpSampling2D()(x) + tf.tile(skips[0], [1, 1, 1, 2]))


def pyramid(x):
    fine = conv(x)
    middle = conv(fine, 3, 2)
    top = tf.image.resize_nearest_neighbor(conv(middle, 3, 2), tf.shape(middle)[1:3]) + middle
    y = nn.conv2d_transpose(top, weights(3, 3, 4, 4), tf.shape(fine), [1, 2, 2, 1]) + fine
    boxes = [tf.reshape(level, [tf.shape(x)[0], -1, 2]) for level in (y, top)]
    scores = tf.concat(boxes, 1)[..., 0]
    return nn.top_k(scores, tf.minimum(20, tf.shape(scores)[1]))


def style(x):
    x = conv(tf.pad(x, [[0, 0], [4, 4], [4, 4], [0, 0]], "REFLECT"), 9, 2, "valid")
    x = tf.contrib.layers.instance_norm(x)
    x = x[:, 2:-2, 2:-2] + conv(conv(x, padding="valid"), padding="valid")
    return tf.depth_to_space(x, 2)


def region_head(x):
    count = tf.shape(x)[0]
    boxes = tf.tile([[0.1, 0.2, 0.8, 0.7], [0.3, -0.1, 0.9, 0.6]], [count, 1])
    crops = tf.image.crop_and_resize(conv(x, 3, 2), boxes, tf.range(2 * count) // 2, [4, 4])
    return tf.reshape(layers.dense(layers.flatten(crops), 3), [count, -1, 3])


def preprocessing(x):
    half = tf.to_int32(tf.ceil(tf.shape(x)[1:3] / 2))
    each = tf.map_fn(lambda image: tf.image.per_image_standardization(tf.image.central_crop(image, 0.75)), x)
    boxed = tf.image.resize_image_with_crop_or_pad(x, 9, 9)
    return each, boxed, tf.image.resize_images(x, half), tf.image.resize_images(x, [5, 5], "area")


def grids(x):
    height, width = tf.unstack(tf.shape(x)[1:3])
    rows, columns = tf.meshgrid(tf.linspace(-1.0, 1.0, height), tf.range(tf.to_float(width)), indexing="ij")
    side = tf.where(height > width, width, height)
    square = tf.slice(x, [0, (height - side) // 2, (width - side) // 2, 0], [-1, side, side, -1])
    return x[..., 0] * rows + columns, square, tf.pad(x, [[0, 0], [0, -height % 8], [0, -width % 8], [0, 0]])


def lengths_of(x):
    return tf.reduce_sum(tf.to_int32(x[..., 0] > -0.5), 1)


def bidirectional(x):
    cells = nn.rnn_cell.LSTMCell(4), nn.rnn_cell.GRUCell(4)
    y = tf.concat(nn.bidirectional_dynamic_rnn(*cells, x, lengths_of(x), dtype=tf.float32)[0], 2)
    return y * tf.sequence_mask(lengths_of(x), tf.shape(x)[1], tf.float32)[..., None]


def keras_recurrent(x):
    x = tf.keras.layers.Conv1D(4, 3, strides=2)(x)
    x = tf.keras.layers.Bidirectional(tf.keras.layers.LSTM(3, return_sequences=True))(x)
    return tf.keras.layers.TimeDistributed(tf.keras.layers.Dense(2))(x)


def saliency(x):
    return tf.gradients(nn.dynamic_rnn(nn.rnn_cell.GRUCell(4), x, dtype=tf.float32)[0][:, -1], x)


def tagger(x):
    return tf.contrib.crf.crf_decode(x, weights(3, 3), tf.maximum(lengths_of(x), 1))


def wavenet(x):
    for rate in (1, 2, 4):
        padded = tf.pad(x, [[0, 0], [rate, 0], [0, 0]])
        x += tf.tanh(nn.convolution(padded, weights(2, 3, 3), "VALID", dilation_rate=[rate]))
    return x


def bert(x):
    batch, time = tf.shape(x)[0], tf.shape(x)[1]
    with tf.control_dependencies([tf.assert_less_equal(time, 16)]):
        x += tf.slice(weights(16, 3), [0, 0], [time, -1])
    flat = layers.dense(tf.reshape(x, [-1, 3]), 4)
    q, k, v = (
        tf.transpose(tf.reshape(layers.dense(flat, 4), [batch, time, 2, 2]), [0, 2, 1, 3]) for _ in "qkv"
    )
    causal = tf.matrix_band_part(tf.ones([time, time]), -1, 0)
    mixed = nn.softmax(tf.matmul(q, k, transpose_b=True) - 1e4 * (1 - causal)) @ v
    y = tf.contrib.layers.layer_norm(tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [batch * time, 4]) + flat)
    return tf.squeeze(tf.reshape(y, [batch, time, 4])[:, 0:1], 1), tf.one_hot(tf.range(time), time)


def mel(x):
    spectra = tf.abs(tf.signal.stft(x, 16, 6))
    mels = tf.tensordot(spectra, tf.signal.linear_to_mel_weight_matrix(4, 9), 1)
    padded = tf.signal.inverse_stft(tf.signal.stft(x, 16, 4, pad_end=True), 16, 4)
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.log(mels + 1)), padded


def by_size(x):
    return tf.cond(
        tf.shape(x)[1] < 3, lambda: x[:, 0], lambda: nn.conv1d(x, weights(3, 3, 3), 1, "VALID")[:, 0]
    )


def padded_if_short(x):
    time = tf.shape(x)[1]
    padded = tf.cond(time < 4, lambda: tf.pad(x, [[0, 0], [0, 4 - time], [0, 0]]), lambda: x)
    places = tf.cond(tf.equal(time, 1), lambda: tf.constant([7]), lambda: tf.range(time))
    return padded, places, x[:, : tf.cond(time > 2, lambda: tf.constant(2), lambda: time)]


IMAGES = [(1, 1, 1, 3), (2, 33, 22, 3)]
SEQUENCES = [(1, 1, 3), (3, 6, 3)]
NETWORKS = {
    # The sizes that each takes, and then those that it refuses.
    deeplab: (IMAGE, IMAGES, []),
    resnet: (IMAGE, IMAGES, []),
    mobilenet: (IMAGE, IMAGES, []),
    inception: (IMAGE, [(1, 19, 19, 3), (2, 40, 29, 3)], [(1, 18, 19, 3), (1, 19, 1, 3)]),
    unet: (IMAGE, [(1, 8, 8, 3), (2, 24, 16, 3)], [(1, 20, 16, 3), (1, 8, 4, 3)]),
    pyramid: (IMAGE, IMAGES, []),
    style: (IMAGE, [(2, 9, 14, 3)], [(1, 4, 14, 3), (1, 8, 14, 3)]),
    region_head: (IMAGE, IMAGES, []),
    preprocessing: (IMAGE, [(1, 4, 11, 3), (2, 17, 8, 3)], []),
    grids: (IMAGE, [(1, 1, 3, 3), (2, 11, 8, 3)], []),
    bidirectional: (SEQUENCE, SEQUENCES, []),
    keras_recurrent: (SEQUENCE, [(1, 3, 3), (2, 8, 3)], [(1, 2, 3)]),
    saliency: (SEQUENCE, SEQUENCES, []),
    tagger: (SEQUENCE, SEQUENCES, []),
    wavenet: (SEQUENCE, SEQUENCES, []),
    bert: (SEQUENCE, [*SEQUENCES, (1, 16, 3)], [(1, 17, 3)]),
    mel: (WAVE, [(1, 5), (1, 16), (2, 45)], []),
    by_size: (SEQUENCE, SEQUENCES, []),
    padded_if_short: (SEQUENCE, SEQUENCES, []),
}


def placeholder(shape):
    return tf.placeholder(tf.float32, [None if isinstance(size, str) else size for size in shape], "x")


def values(*shape):
    return np.random.RandomState(1).uniform(-1, 1, shape).astype(np.float32)


def freeze(network, folder):
    shape, taken, _ = NETWORKS[network]
    tf.set_random_seed(1)
    x = placeholder(shape)
    outputs = [tf.identity(y, "y%d" % i) for i, y in enumerate(tf.nest.flatten(network(x)))]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for k, sizes in enumerate(taken):
            answers = session.run(outputs, {x: values(*sizes)})
            np.savez(str(folder / ("%s-%d" % (network.__name__, k))), *answers)
        frozen = tf.graph_util.convert_variables_to_constants(
            session, session.graph_def, [y.op.name for y in outputs]
        )
    (folder / (network.__name__ + ".pb")).write_bytes(frozen.SerializeToString())


if __name__ == "__main__":
    for each in NETWORKS:
        with tf.Graph().as_default():
            freeze(each, Path(sys.argv[1]))
