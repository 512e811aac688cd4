import numpy as np
import tensorflow as tf
from recording import Record, floats
from tensorflow.python.ops import array_ops

X = floats(2, 3)


def identities(x):
    kept = [tf.identity(x), tf.placeholder_with_default(x, [None, 3]), tf.ensure_shape(x, [None, 3])]
    return [*kept, tf.stop_gradient(x) * x, *tf.identity_n([x, x * x]), tf.check_numerics(x, "x")]


def measures(x):
    x = tf.placeholder_with_default(x, None)
    return [tf.shape(x), tf.size(x, out_type=tf.int64), tf.rank(x), tf.zeros_like(x), tf.ones_like(x)]


def checked(x):
    with tf.control_dependencies([tf.group(tf.Assert(x[0, 0] < 9, ["fine", x]))]):
        return tf.identity(x)


def writes(x, rows):
    def after(write, *args):
        v = tf.Variable(floats(4, 3, low=1, high=2, seed=1))
        return [write(v, *args), tf.is_variable_initialized(v)]

    scatters = [
        tf.scatter_add,
        tf.scatter_sub,
        tf.scatter_mul,
        tf.scatter_div,
        tf.scatter_min,
        tf.scatter_max,
    ]
    whole = [after(write, tf.tile(x, [2, 1])) for write in (tf.assign, tf.assign_add, tf.assign_sub)]
    return [whole, after(tf.scatter_update, [3, 0], x), [after(write, rows, x + 2) for write in scatters]]


def branches(x):
    inner = []

    def taken():
        inner.append(tf.exp(x))
        return inner[0] * x

    y = tf.cond(x[0, 0] < 9, taken, lambda: x)
    with tf.control_dependencies([inner[0]]):
        return [y, tf.identity(x)], tf.stop_gradient(inner[0])


def lists(x):
    new = lambda **options: tf.TensorArray(tf.float32, 2, clear_after_read=False, **options)
    rows = new().unstack(x)
    written = new().write(0, rows.read(1)).write(1, x[0] * 2)
    pieces = new(infer_shape=False).split(x[0], [1, 2])
    return [
        written.stack(),
        written.concat(),
        rows.gather([1]),
        new().scatter([1, 0], x).read(0),
        pieces.read(1),
        rows.size(),
    ]


def through_jax(x):
    """TensorFlow gives the answer for the same formula."""
    if not hasattr(tf, "to_flax"):
        return tf.tanh(x) * x
    from jax import numpy as jnp

    from graphkit.interop.calls import call_jax

    return call_jax(lambda x: jnp.tanh(x) * x, x)


RECORDS = {
    "jax_call": Record("JaxCall", through_jax, X),
    "identities": Record(
        "Placeholder Const Identity PlaceholderWithDefault EnsureShape StopGradient IdentityN CheckNumerics",
        identities,
        X,
    ),
    "prevent_gradient": Record("PreventGradient", array_ops.prevent_gradient, X, grad=False),
    "measures": Record("Shape Size Rank", measures, X),
    "filled_alike": Record(
        "ZerosLike OnesLike", lambda x: [tf.raw_ops.ZerosLike(x=x), tf.raw_ops.OnesLike(x=x)], X, grad=False
    ),
    "fill_and_broadcast": Record(
        "Fill BroadcastTo SumToShape AddN",
        lambda x, y: tf.add_n([tf.fill([2, 3], x), tf.broadcast_to(y, [2, 3])]),
        X[0, 0],
        X[1],
    ),
    "cast": Record(
        "Cast", lambda x: [tf.cast(x * 5, t) for t in (tf.float64, tf.int32, tf.bool, tf.complex64)], X
    ),
    "assert": Record("Assert NoOp", checked, X),
    "writes": Record(
        "VariableV2 IsVariableInitialized Assign AssignAdd AssignSub ScatterUpdate ScatterAdd ScatterSub "
        "ScatterMul ScatterDiv ScatterMin ScatterMax",
        writes,
        X,
        np.int32([2, 2]),
        grad=False,
    ),
    "branches": Record("Cond Marker FromBranch", branches, X),
    "loop": Record("While Parameter", lambda x: tf.scan(lambda a, e: tf.tanh(a * e + 1), x), X),
    "lists": Record(
        "ListReserve ListLength ListZerosLike ListAdd ListSet ListGet ListStack ListUnstack ListScatter "
        "ListGather ListConcat ListSplit",
        lists,
        X,
    ),
    "generic_gradient": Record(
        "LRN", lambda x: tf.gradients(tf.nn.lrn(x, 1, 1.0, 0.5) ** 2, x), floats(1, 1, 2, 4), grad=False
    ),
}
