import numpy as np
import tensorflow as tf
from recording import Record, floats, ints

nn = tf.nn
KINKS = np.float32([-30, -2, -0.5, 0, 0.5, 6, 7, 30])
IMAGE, VOLUME = floats(2, 5, 4, 2), floats(1, 3, 4, 3, 2)
MASKED = np.where(np.arange(5)[:, None, None] < 3, np.float32(-np.inf), IMAGE)
LOGITS, CHANCES = floats(3, 4) * 3, floats(3, 4, low=0, seed=1)
SCALE, OFFSET = floats(2, seed=1), floats(2, seed=2)
CLASSES = np.int64([[0, 3], [7, 3]])


def and_slopes(function):
    """Also gives the gradients of a square, so that the record's own gradients are of second order."""

    def build(*inputs):
        y = function(*inputs)
        return [y, tf.gradients(y * y, inputs)]

    return build


def batch_norms(x, scale, offset):
    found = [nn.fused_batch_norm(x, scale, offset, offset, scale * scale, is_training=False)[0]]
    for kind in ("FusedBatchNorm", "FusedBatchNormV2"):
        build = getattr(tf.raw_ops, kind)
        found += build(x=x, scale=scale, offset=offset, mean=[], variance=[])[:3]
    return [found, nn.fused_batch_norm(x, scale, offset)]


def samplers(classes):
    counts = [5, 1, 0, 9, 2, 2, 30, 4, 1]
    kinds = [
        nn.uniform_candidate_sampler,
        nn.log_uniform_candidate_sampler,
        nn.learned_unigram_candidate_sampler,
    ]
    found = [kind(classes, 2, 6, unique, 10, seed=3) for kind in kinds for unique in (False, True)]
    fixed = nn.fixed_unigram_candidate_sampler(classes, 2, 6, True, 10, "", 0.75, 1, unigrams=counts, seed=4)
    return [found, fixed, nn.all_candidate_sampler(classes, 2, 8, True)]


def ctc_losses(logits):
    labels = tf.SparseTensor(
        [[0, 0], [0, 1], [0, 2], [1, 0], [2, 0], [3, 0], [3, 1]], [0, 0, 1, 2, 1, 1, 1], [4, 3]
    )
    return [
        nn.ctc_loss(labels, logits, [5, 3, 2, 4]),
        nn.ctc_loss(labels, logits, [5, 3, 2, 4], preprocess_collapse_repeated=True),
        nn.ctc_loss(labels, logits, [5, 3, 2, 4], ctc_merge_repeated=False),
        nn.ctc_loss(labels, logits, [2, 0, 5, 3], ignore_longer_outputs_than_inputs=True),
    ]


def ctc_decoders(logits):
    found = [nn.ctc_greedy_decoder(logits, [12, 7, 1], merge) for merge in (False, True)]
    found += [
        nn.ctc_beam_search_decoder(logits, [12, 7, 1], width, 2, width == 3) for width in (2, 3, 5, 100)
    ]
    return [[[(p.indices, p.values, p.dense_shape) for p in paths], scores] for paths, scores in found]


def fractional_pools(x):
    found = [
        pool(x, [1, 1.44, 1.73, 1], pseudo, overlapping, True, 3, 4)
        for pool in (nn.fractional_max_pool, nn.fractional_avg_pool)
        for pseudo, overlapping in ((False, True), (True, False))
    ]
    # TensorFlow's static shapes for the boundaries are one short.
    return [[y, [tf.placeholder_with_default(c, [None]) for c in cuts]] for y, *cuts in found]


RECORDS = {
    "activations": Record(
        "Relu ReluGrad Relu6 Relu6Grad LeakyRelu LeakyReluGrad Elu Selu Softplus Softsign L2Loss",
        lambda x: [
            f(x)
            for f in (nn.relu, nn.relu6, nn.leaky_relu, nn.elu, nn.selu, nn.softplus, nn.softsign, nn.l2_loss)
        ],
        KINKS,
    ),
    "bias": Record("BiasAdd BiasAddGrad", and_slopes(nn.bias_add), IMAGE[:1], SCALE),
    "bias_channels_first": Record(
        "BiasAdd", lambda x, b: nn.bias_add(x, b, "NCHW"), floats(1, 2, 3, 2), SCALE
    ),
    "softmax": Record(
        "Softmax LogSoftmax", lambda x: [nn.softmax(x), nn.log_softmax(x), nn.softmax(x, 0)], LOGITS
    ),
    "cross_entropy": Record(
        "SoftmaxCrossEntropyWithLogits",
        lambda x, y: [nn.softmax_cross_entropy_with_logits_v2(y, x, axis) for axis in (-1, 0)],
        LOGITS,
        CHANCES,
    ),
    "sparse_cross_entropy": Record(
        "SparseSoftmaxCrossEntropyWithLogits",
        lambda x, y: nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=x),
        floats(2, 3, 5),
        ints(2, 3),
    ),
    "conv2d": Record(
        "Conv2D Conv2DBackpropInput Conv2DBackpropFilter",
        and_slopes(lambda x, w: nn.conv2d(x, w, [1, 2, 1, 1], "SAME")),
        IMAGE,
        floats(3, 2, 2, 3, seed=1),
    ),
    "conv2d_explicit_padding": Record(
        "Conv2D",
        lambda x, w: nn.conv2d(x, w, 2, [[0, 0], [3, 0], [1, 2], [0, 0]]),
        IMAGE,
        floats(2, 2, 2, 1, seed=1),
    ),
    "conv3d": Record(
        "Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2",
        and_slopes(lambda x, w: nn.conv3d(x, w, [1, 1, 2, 2, 1], "SAME")),
        VOLUME,
        floats(2, 3, 1, 2, 2, seed=1),
    ),
    "depthwise": Record(
        "DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter",
        lambda x, w: nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"),
        IMAGE,
        floats(3, 3, 2, 2, seed=1),
    ),
    "max_pool": Record(
        "MaxPool MaxPoolGrad MaxPoolGradGrad", and_slopes(lambda x: nn.max_pool(x, 3, 2, "SAME")), IMAGE
    ),
    "max_pool_ties": Record("MaxPool", lambda x: nn.max_pool(x, 2, 1, "SAME"), np.round(IMAGE)),
    "maxima_of_masked_windows": Record(
        "MaxPool MaxPoolV2 MaxPool3D MaxPoolWithArgmax Dilation2D",
        lambda x: [
            nn.max_pool(x, 2, 2, "SAME"),
            nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
            tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID"),
            nn.max_pool3d(x[None], [1, 2, 2], 1, "VALID"),
            nn.max_pool_with_argmax(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")[0],
            nn.dilation2d(x, tf.zeros([2, 2, 2]), [1] * 4, [1] * 4, "VALID"),
        ],
        MASKED,
        grad=False,
    ),
    "masked_windows_beside_padding": Record(
        "MaxPoolV2 MaxPoolWithArgmax",
        lambda x: [
            tf.maximum(y, -100.0)
            for y in (
                tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 3, 3, 1], strides=[1] * 4, padding="SAME"),
                nn.max_pool_with_argmax(x, [1, 3, 3, 1], [1] * 4, "SAME")[0],
            )
        ],
        MASKED,
        grad=False,
    ),
    "max_pool_over_channels": Record(
        "MaxPool", lambda x: nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), IMAGE, grad=False
    ),
    "max_pool3d": Record(
        "MaxPool3D MaxPool3DGrad MaxPool3DGradGrad",
        and_slopes(lambda x: nn.max_pool3d(x, 2, 2, "SAME")),
        VOLUME,
    ),
    "max_pool_tensor_window": Record(
        "MaxPoolV2",
        lambda x: tf.raw_ops.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="VALID"),
        IMAGE,
    ),
    "max_pool_with_argmax": Record(
        "MaxPoolWithArgmax",
        lambda x: [
            nn.max_pool_with_argmax(x, [1, 3, 3, 1], [1, 2, 2, 1], "SAME", include_batch_in_index=b)
            for b in (False, True)
        ],
        IMAGE,
    ),
    "avg_pool": Record("AvgPool AvgPoolGrad", and_slopes(lambda x: nn.avg_pool(x, 3, [2, 1], "SAME")), IMAGE),
    "avg_pool3d": Record("AvgPool3D AvgPool3DGrad", lambda x: nn.avg_pool3d(x, 2, 2, "SAME"), VOLUME),
    "morphology": Record(
        "Dilation2D",
        lambda x, w: [f(x, w, [1, 2, 1, 1], [1, 1, 2, 1], "SAME") for f in (nn.dilation2d, nn.erosion2d)],
        IMAGE,
        floats(3, 2, 2, seed=1),
    ),
    "fractional_pools": Record("PoolingRegions", fractional_pools, floats(1, 8, 7, 1)),
    "batch_norm": Record(
        "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norms, IMAGE, SCALE, OFFSET
    ),
    "batch_norm_twice": Record(
        "FusedBatchNormGrad",
        and_slopes(lambda *xs: tf.tanh(nn.fused_batch_norm(*xs)[0])),
        IMAGE,
        SCALE,
        OFFSET,
    ),
    "lrn": Record("LRN LRNGrad", lambda x: nn.lrn(x, 1, 2.0, 0.3, 0.75), floats(1, 2, 1, 5)),
    "samplers": Record(
        "UniformCandidateSampler LogUniformCandidateSampler LearnedUnigramCandidateSampler "
        "FixedUnigramCandidateSampler AllCandidateSampler",
        samplers,
        CLASSES,
    ),
    "accidental_hits": Record(
        "ComputeAccidentalHits",
        lambda a, b: nn.compute_accidental_hits(a, b, 2),
        CLASSES,
        np.int64([3, 1, 7, 3]),
    ),
    "ctc_loss": Record("CTCLoss", ctc_losses, floats(5, 4, 4) * 2),
    "ctc_decoders": Record(
        "CTCGreedyDecoder CTCBeamSearchDecoder", ctc_decoders, floats(12, 3, 4) * 2, grad=False
    ),
}
