"""Steps of random graphs that branch, loop and look up embeddings. Runs on Python 3.7 too."""

import numpy as np
from random_draws import BATCH, Value

_ROWS = 6


def _inner(g, tensor, shape, exact=False):
    """A few steps inside a branch or a loop, folded back into the shape that went in."""
    outer, g.values = g.values, g.values[-2:] + [Value(tensor, shape, exact)]
    g.depth += 1
    for _ in range(g.pick(1, 1, 1, 2)):
        last = g.grow()
    if g.chance(0.2):  # Left to chance alone, deep nests would be rare.
        last = g.pick(step_while, step_cond)(g, last) or last
    g.depth -= 1
    g.values = outer
    result = g.tf.tanh(tensor + (last.tensor if last.shape == shape else g.tf.reduce_sum(last.tensor)))
    result.set_shape(tensor.shape)
    return result


def _test(g, x):
    """A scalar predicate, from the data where its last bits cannot decide it."""
    total = g.decisive(Value(g.tf.reduce_sum(x), ())) if g.chance(0.5) else None
    return total.tensor > 0.3 if total else g.among([False, True], (), np.bool_)


def step_cond(g, x):
    if g.depth < 3:
        branches = lambda: _inner(g, *x), lambda: _inner(g, -x.tensor, x.shape, x.exact)
        return Value(g.tf.cond(_test(g, x.tensor), *branches), x.shape)


def step_while(g, x):
    if g.depth < 3:
        tf, g.has_loop = g.tf, True
        limit, stops_early = g.index(g.random.randint(0, 3)), g.chance(0.3)

        def going(i, y):
            return (i < limit) & ((i < 1) | _test(g, y)) if stops_early else i < limit

        def body(i, y):
            y = _inner(g, y, x.shape)
            with tf.control_dependencies([y]):
                return i + 1, y

        return Value(tf.while_loop(going, body, [0, x.tensor], parallel_iterations=1)[1], x.shape)


def step_scan(g, x):
    if g.depth < 1 and x.shape and x.shape[0]:
        g.has_loop, row_shape = True, x.shape[1:]
        if g.chance(0.5):
            result = g.tf.map_fn(
                lambda row: _inner(g, row, row_shape, x.exact), x.tensor, parallel_iterations=1
            )
        else:
            step = lambda total, row: _inner(g, total * row, row_shape)
            result = g.tf.scan(step, x.tensor, parallel_iterations=1)
        return Value(result, x.shape)


def step_lookup(g, x):
    """Rows of a table that momentum trains, where a row that the gradient does not list must stay put."""
    tf, table = g.tf, g.variable((_ROWS, 2))
    g.tables.append(table)
    ids = g.among(range(_ROWS), (BATCH if g.is_batched and g.chance(0.5) else 2,), np.int32)
    zero = lambda: tf.zeros([], g.dtype)

    def score(chosen):
        return tf.reduce_mean(tf.sin(tf.nn.embedding_lookup(table, chosen)))

    where = g.pick("here", "loop", "branch") if g.depth == 0 else "here"
    if where == "loop":
        g.has_loop = True
        total = tf.foldl(lambda so_far, i: so_far * 0.5 + score(i), ids, zero(), parallel_iterations=1)
    elif where == "branch":
        total = tf.cond(_test(g, x.tensor), lambda: score(ids), g.pick(zero, lambda: score(ids[0])))
    else:
        total = score(ids)
    return Value(x.tensor + total, x.shape)
