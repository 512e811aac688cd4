"""The passes that serve the native kernels and mixed precision, each alone. None needs the kernels built."""

import numpy as np
from functions import assert_prints, function, ops, pure, specialized

import graphkit as tf
from graphkit.backends.native.routines import for_node
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.compiler.passes.fold_batch_norm import fold_batch_norm
from graphkit.compiler.passes.fuse import fuse
from graphkit.compiler.passes.fuse_rows import fuse_rows
from graphkit.compiler.passes.fuse_updates import fuse_updates
from graphkit.compiler.passes.merge_products import merge_products
from graphkit.compiler.passes.pack_weights import pack_weights
from graphkit.compiler.passes.precision import mix_precision, round_factors, use_bfloat16
from graphkit.compiler.passes.prepare_weights import prepare_weights
from graphkit.compiler.passes.simplify import simplify
from graphkit.compiler.staging import flags


def floats(*shape):
    return tf.placeholder(tf.float32, shape)


def ready(feeds, fetches, targets=()):
    return drop_unused(simplify(specialized(pure(feeds, fetches, targets))))


def fused(feeds, fetches):
    return fuse(ready(feeds, fetches), for_node)


def epilogues(made):
    return [repr(node.attrs["epilogue"]) for node in made.walk() if node.op.name == "Native"]


def test_fuse_takes_a_bias_an_addend_and_an_activation_through_a_reshape():
    x, w, b, r = floats(32, 64), floats(64, 64), floats(64), floats(4, 8, 64)
    y = tf.nn.relu(r + (tf.reshape(tf.matmul(x, w), [4, 8, 64]) + b))
    assert_prints(
        fused([x, w, b, r], [y]),
        """
        function(%0: float32[32,64], %1: float32[64,64], %2: float32[64], %3: float32[4,8,64]):
          %4: float32[4,8,64] = Native(%0, %1, %2, %3, routine=matmul, shape=(4, 8, 64), epilogue=bias+addend+Relu)
          return %4
        """,  # noqa: E501
    )


def test_fuse_takes_a_gradient_through_its_sum_and_its_activation():
    x, w = floats(32, 64), floats(64, 64)
    h = tf.nn.relu6(x)
    (g,) = tf.gradients(tf.matmul(h, w) * h, x)
    assert epilogues(fused([x, w], [g])) == ["none", "addend+Relu6Grad"]


def test_fuse_leaves_what_others_need_and_what_is_out_of_order():
    x, w, b, column = floats(32, 64), floats(64, 64), floats(64), floats(32, 1)
    y = tf.matmul(x, w)
    for fetches, wanted in [
        ([y, tf.nn.relu(y)], "none"),
        ([tf.nn.relu(y) + b], "Relu"),
        ([y + x + b], "addend"),
        ([y + column], "none"),
        ([y + y], "none"),
        ([tf.reshape(y, [64, 32]) + b[:32]], "none"),
    ]:
        assert epilogues(fused([x, w, b, column], fetches)) == [wanted]


def test_fuse_gives_a_sum_to_the_later_kernel():
    x, v, w = floats(32, 64), floats(64, 64), floats(64, 64)
    made = fused([x, v, w], [tf.matmul(x, v) + tf.matmul(x, w)])
    assert ops(made) == ["Native", "Native"] and epilogues(made) == ["none", "addend"]
    assert made.nodes[1].attrs["epilogue"].in_place


def test_fuse_adds_nothing_that_waits_for_the_kernels_own_statistics():
    x, scale = floats(2, 3, 3, 8), floats(8)
    y, mean, _ = tf.nn.fused_batch_norm(x, scale, scale)
    assert ops(fused([x, scale], [y + x * mean])) == ["Native", "Mul", "AddV2"]


def test_fold_batch_norm_needs_fixed_statistics_and_a_layer_of_its_own():
    x, w, v = floats(1, 4, 4, 8), floats(1, 1, 8, 8), floats(8)
    layer = tf.nn.conv2d(x, w, 1, "SAME")
    y = tf.nn.fused_batch_norm(layer, v, v, v, v, is_training=False)[0]
    folded = lambda fetches, weights: ops(fold_batch_norm(ready([x, w, v], fetches), weights))
    assert folded([y], [1, 2])[-3:] == ["Mul", "Conv2D", "AddV2"]
    assert folded([layer * v + v], [1, 2])[-2:] == ["Conv2D", "AddV2"]
    assert (
        folded([y], [1]) == folded([y], [2]) == folded([y, layer], [1, 2]) == ["Conv2D", "FusedBatchNormV3"]
    )
    assert folded([layer + v + v], [1, 2]) == ["Conv2D", "AddV2", "AddV2"]


def test_pack_weights_packs_what_is_fixed_shared_or_looped_over():
    x, w = floats(32, 64), floats(64, 64)
    once = tf.matmul(x, w)
    _, looped = tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, tf.matmul(h, w)), [0, x])
    packed = lambda y, weights: ops(pack_weights(fused([x, w], [y]), weights))
    assert packed(once, []) == ["Native"]
    assert packed(once, [1]) == ["PackWeights", "Native"]
    assert packed(tf.matmul(once, w), []) == ["PackWeights", "Native", "Native"]
    assert packed(tf.matmul(once, w, transpose_b=True), []) == ["Native", "Native"]
    assert packed(looped, [])[:2] == ["PackWeights", "While"]


def test_prepare_weights_moves_what_kernels_need_of_the_weights_alone():
    x, w = floats(32, 64), floats(64, 64)
    made = pack_weights(fused([x, w], [tf.matmul(x, 2 * w), tf.exp(w)]), [1])
    assert_prints(
        prepare_weights(made, [1]),
        """
        function(%0: float32[32,64], %1: float32[64,64]):
          %2: float32[4096] = Prepared()
            body():
              %3: float32[64,64] = Mul(2.0, %1)
              %4: float32[4096] = PackWeights(%3, packing=pack_matrix)
              return %4
          %5: float32[32,64] = Native(%0, %2, routine=matmul, shape=(32, 64), packed=True)
          %6: float32[64,64] = Exp(%1)
          return %5, %6
        """,
    )


def test_merge_products_joins_the_gradients_of_a_shared_weight():
    xs, other = [floats(2, 30) for _ in range(3)], floats(30, 30)
    terms = [tf.matmul(x, x, transpose_a=True) for x in xs]
    merged = lambda *fetches: ops(merge_products(ready([*xs, other], fetches)))
    assert merged(tf.add_n(terms)) == ["ConcatV2", "ConcatV2", "MatMul"]
    assert merged(tf.add_n([*terms, other]), terms[0]) == ["MatMul", "ConcatV2", "ConcatV2", "MatMul", "AddN"]


def test_fuse_updates_takes_the_formula_and_the_clipping_before_it():
    w, g, factor = tf.Variable(np.ones(200, "f")), floats(200), floats()
    clipped = g * factor
    train = tf.train.MomentumOptimizer(0.5, 0.25).apply_gradients([(clipped, w)])
    (node,) = fuse_updates(ready([g, factor], [], [train])).nodes
    assert repr(node.attrs["formula"]) == "Mul Mul Add Mul Sub" and len(node.outputs) == 2
    assert ops(fuse_updates(ready([g, factor], [clipped], [train]))) == ["Mul", "Update"]


def test_fuse_updates_leaves_sparse_ones():
    w, g = tf.Variable(np.ones((32, 32), "f")), floats(1, 32)
    train = tf.train.AdagradOptimizer(0.5).apply_gradients([(tf.IndexedSlices(g, tf.constant([3])), w)])
    assert "Update" not in ops(fuse_updates(ready([g], [], [train])))


def test_fuse_rows_takes_a_layer_normalization_and_its_gradient_whole():
    x, gamma, g = floats(8, 16, 64), floats(64), floats(8, 16, 64)
    mean, variance = tf.nn.moments(x, [2], keep_dims=True)
    y = tf.nn.batch_normalization(x, mean, variance, gamma, gamma, 1e-6)
    assert ops(fuse_rows(ready([x, gamma], [y]))) == ["Rows"]
    assert set(ops(fuse_rows(ready([x, gamma, g], tf.gradients(y, x, g))))) == {"Rows"}


def test_fuse_rows_ends_where_another_node_needs_a_result():
    x = floats(128, 128)
    total = tf.reduce_sum(x * x, 1)
    assert ops(fuse_rows(ready([x], [x * x + x]))) == ["Mul", "AddV2"]
    assert ops(fuse_rows(ready([x], [tf.exp(total) + total]))) == ["Rows", "Exp", "AddV2"]
    assert ops(fuse_rows(ready([x], [x / total]))) == ["Rows", "RealDiv"]  # It divides columns.


def test_precision_touches_only_float32_factors():
    x, image, wide = floats(4, 4), floats(1, 2, 2, 1), tf.placeholder(tf.float64, [4, 4])
    fetches = [
        tf.matmul(x, tf.exp(x)),
        tf.matmul(wide, wide),
        tf.nn.conv2d(image, image[:, :1, :1], 1, "SAME"),
    ]
    made = ready([x, image, wide], fetches)
    assert ops(round_factors(mix_precision(made))).count("Cast") == 8
    assert [ops(use_bfloat16(made, convolutions)).count("InBfloat16") for convolutions in (False, True)] == [
        1,
        2,
    ]


def test_flags_are_the_boolean_inputs_that_decide_branches():
    x, training, frozen, mask = floats(), *(tf.placeholder(tf.bool, []) for _ in range(3))
    y = tf.cond(training & ~frozen, lambda: x, lambda: -x)
    made = function([x, training, frozen, mask], [tf.cond(mask & (y > 0), lambda: y, lambda: x)])
    assert flags(made, made.params) == list(made.params[1:3])
