import numpy as np
import tensorflow as tf
from recording import Record, floats
from tensorflow.python.ops import gen_math_ops

X, P = floats(2, 3, low=-0.9, high=0.9), floats(2, 3, low=1.1, high=4, seed=1)
Z = (X + 1j * P).astype(np.complex64)
HALVES = np.float32([-2.5, -0.5, 0, 0.5, 1.5, 2.7])
ODD = np.float32([np.nan, np.inf, -np.inf, 0, 1])
M = tf.math


def each(*functions):
    return lambda *inputs: [f(*inputs) for f in functions]


def second(function):
    return lambda x: tf.gradients(function(x), x)


RECORDS = {
    "kinks": Record("Neg Abs Sign Square", each(tf.negative, abs, tf.sign, tf.square), HALVES),
    "integers": Record(
        "Abs Sign", each(tf.negative, abs, tf.sign, tf.square, tf.round), np.int32([-3, 0, 2])
    ),
    "powers": Record(
        "Sqrt Rsqrt Reciprocal Log Log1p", each(tf.sqrt, tf.rsqrt, tf.reciprocal, tf.log, tf.log1p), P
    ),
    "masked_zero": Record(
        "Sqrt",
        lambda x: [tf.where(x > 0, f(x), x) for f in (tf.sqrt, tf.rsqrt, tf.reciprocal)],
        np.float32([0, 4]),
    ),
    "exponentials": Record("Exp Expm1 Sigmoid Tanh", each(tf.exp, tf.expm1, tf.sigmoid, tf.tanh), X),
    "saturated": Record("Sigmoid Tanh", each(tf.sigmoid, tf.tanh), np.float32([-200, 200])),
    "second_order": Record("SigmoidGrad TanhGrad", second(lambda x: tf.sigmoid(x) * tf.tanh(x)), X),
    "circular": Record(
        "Sin Cos Tan Asin Acos Atan", each(tf.sin, tf.cos, tf.tan, tf.asin, tf.acos, tf.atan), X
    ),
    "hyperbolic": Record(
        "Sinh Cosh Asinh Acosh Atanh",
        lambda x, p: [tf.sinh(x), tf.cosh(x), tf.asinh(x), tf.acosh(p), tf.atanh(x)],
        X,
        P,
    ),
    "rounding": Record("Floor Ceil Rint Round", each(tf.floor, tf.ceil, M.rint, tf.round), HALVES),
    "classes": Record(
        "IsNan IsInf IsFinite LogicalNot",
        each(tf.is_nan, tf.is_inf, lambda x: ~tf.is_finite(x), tf.sign),
        ODD,
    ),
    "complex_parts": Record(
        "Real Imag Angle ComplexAbs Conj", each(tf.real, tf.imag, tf.angle, abs, tf.conj), Z
    ),
    "complex_functions": Record(
        "Exp", each(tf.exp, tf.log, tf.sqrt, tf.square, tf.tanh, tf.sin, tf.reciprocal), Z
    ),
    "two_operands": Record("Complex Atan2", lambda x, p: [tf.complex(x, p[0]), tf.atan2(x, p)], X, P),
    "erf": Record("Erf Erfc BesselI0e BesselI1e", each(tf.erf, tf.erfc, M.bessel_i0, M.bessel_i1), HALVES),
    "gamma": Record(
        "Lgamma Digamma Polygamma Zeta",
        each(tf.lgamma, tf.digamma, tf.lbeta, lambda x: tf.polygamma(2.0, x), lambda x: tf.zeta(3.0, x)),
        P,
    ),
    "incomplete_gamma": Record(
        "Igamma Igammac IgammaGradA", lambda a, x: [tf.igamma(a, x), 2 * tf.igammac(a, x)], P, P[0]
    ),
    "betainc": Record("Betainc", tf.betainc, P, P[::-1], abs(X)),
    "zero_wins": Record("Xlogy Xdivy", each(M.xlogy, M.xdivy), np.float32([0, 0, 2]), np.float32([0, 2, 3])),
    "nextafter": Record("NextAfter", lambda x, y: (M.nextafter(x, y) - x) * 1e7, P, 2 * P[::-1] - 2),
    "linspace": Record(
        "LinSpace", lambda a: [tf.linspace(a, 2.0, n) for n in (1, 4)], np.float32(-1), grad=False
    ),
    "polyval": Record("Mul", lambda x: [M.polyval([1.0, x, 3.0], x), M.reciprocal_no_nan(x)], HALVES),
    "imported_forms": Record(
        "Inv ClipByValue ApproximateEqual",
        lambda x: [
            gen_math_ops.inv(x),
            gen_math_ops._clip_by_value(x, -0.1, 0.4),
            gen_math_ops.approximate_equal(x, x * x, 0.1),
        ],
        X,
        grad=False,
    ),
    "clipping": Record(
        "Maximum",
        lambda x, p: [
            tf.clip_by_value(x, -0.1, 0.4),
            tf.clip_by_norm(x, 0.5, [1]),
            tf.clip_by_norm(x * 0, 0.5),
            tf.clip_by_average_norm(p, 0.1),
            tf.clip_by_global_norm([x, p], 2.0),
        ],
        X,
        P,
    ),
}
