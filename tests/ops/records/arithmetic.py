import numpy as np
import tensorflow as tf
from recording import Record, floats

X, Y = floats(2, 3), floats(3, low=0.5, high=2, seed=1)
A, B = np.int32([7, -7, 7, -7, 0]), np.int32([2, 2, -2, -2, 3])
Z = (X + 1j * Y).astype(np.complex64)
P, Q = [True, True, False, False], [True, False, True, False]
COMPARISONS = [tf.less, tf.less_equal, tf.greater, tf.greater_equal, tf.equal, tf.not_equal]

RECORDS = {
    "add": Record("Add AddV2", lambda x, y: [tf.add(x, y), x + y], X, Y),
    "add_strings": Record("Add", lambda s: s + "!", [b"a", b""]),
    "subtract": Record("Sub", tf.subtract, X, Y),
    "multiply": Record("Mul", tf.multiply, X, Y),
    "complex_product_and_quotient": Record("Mul RealDiv", lambda x, y: [x * y, x / y], Z, Z[::-1]),
    "extremes": Record("Maximum Minimum", lambda x, y: [tf.maximum(x, y), tf.minimum(x, y - 1)], X, Y),
    "squared_difference": Record("SquaredDifference", tf.squared_difference, X, Y),
    "multiply_no_nan": Record(
        "MulNoNan", tf.math.multiply_no_nan, np.float32([np.inf, 2]), np.float32([0, 3]), grad=False
    ),
    "div_no_nan": Record("DivNoNan", tf.div_no_nan, X, np.float32([0, 2, -1])),
    "float_division": Record("RealDiv FloorDiv FloorMod", lambda x, y: [x / y, x // y, x % y], X * 5, Y),
    "integer_division": Record(
        "TruncateDiv TruncateMod",
        lambda a, b: [a / b, a // b, a % b, tf.div(a, b), tf.truncatediv(a, b), tf.truncatemod(a, b)],
        A,
        B,
    ),
    "pow": Record("Pow", lambda x, y: [y**x, x**3], X, Y),
    "integer_pow": Record("Pow", lambda a, b: a**b, A, abs(B)),
    "comparisons": Record(
        "Less LessEqual Greater GreaterEqual Equal NotEqual",
        lambda a, b: [f(a, b) for f in COMPARISONS],
        A,
        A[::-1],
    ),
    "logic": Record("LogicalAnd LogicalOr", lambda p, q: [p & q, p | q, p ^ q], P, Q),
    "select": Record("SelectV2", tf.where_v2, [[True], [False]], X, Y),
}
