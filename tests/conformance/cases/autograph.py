"""AutoGraph: Python's control flow on tensors in tf.function, to_graph, dataset functions and layers."""

import contextlib
import functools
import io

import numpy as np
import tensorflow as tf

Feature = tf.autograph.experimental.Feature
TOTAL = 0


def run(fetches, feeds=None):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(fetches, feeds)


def at(function, *values, **options):
    """The results for each value, from one graph that cannot know them."""
    x = tf.placeholder(tf.as_dtype(np.asarray(values[0]).dtype), [None] * np.ndim(values[0]))
    y = tf.function(function, **options)(x)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return [sess.run(y, {x: value}) for value in values]


def ints(*values):
    return [np.int32(value) for value in values]


def elements(dataset):
    item, found = tf.data.make_one_shot_iterator(dataset).get_next(), []
    with tf.Session() as sess, contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            found.append(sess.run(item))
    return found


def magnitude(x):
    if x < 0:
        x = -x
    return x


class Box:
    def __init__(self, limit=2):
        self.value, self.limit = 0, limit

    def clip(self, x):
        return self.limit if x > self.limit else x

    def __call__(self, x):
        return self.clip(x) + 1

    @staticmethod
    def sign(x):
        return 1 if x > 0 else -1

    @classmethod
    def twice(cls, x):
        return 2 * cls.sign(x)


# Branches


def case_if_elif_else():
    def f(x):
        note = "none"
        if x > 5:
            y, note = x * 2, "large"
        elif x > 0:
            unused = x + 1
            y = unused
        else:
            y = 0
        return y, note

    return at(f, *ints(7, 3, -1))


def case_early_returns():
    def f(x):
        if x > 5:
            return {"a": x, "b": (1.0, x)}
        x += 1
        if x > 0:
            return {"a": -x, "b": (2.0, x)}
        return {"a": 0, "b": (3.0, x)}

    return at(f, *ints(7, 3, -4))


def case_logical_operators_are_lazy():
    def f(x):
        table = tf.constant([1, 0, 3])
        return x < 3 and table[x] > 0, x >= 3 or table[x] > 0, not x > 0, None or x, x > 0 and True

    return at(f, *ints(0, 1, 9))


def case_a_condition_of_one_element():
    return at(lambda x: 3 if tf.reshape(x > 0, [1]) else 4, *ints(0, 5))


def case_python_conditions_stay_in_python():
    seen = []

    def f(x):
        for i in range(5):
            if i == 1:
                continue
            if i == 3:
                break
            seen.append(i)
            x += i
        while len(seen) < 4:
            seen.append(9)
        for name in ["a", "b"]:
            if name == "b":
                return x
        return None

    return at(f, *ints(1)), seen


def case_attributes_and_items_in_branches():
    def f(x):
        box, items = Box(), {"k": x}
        if x > 0:
            box.value = x
            items["k"] += 10
        return box.value, items["k"]

    return at(f, *ints(3, -3))


def case_a_global_is_assigned_under_a_python_condition():
    def f(x):
        global TOTAL
        TOTAL = 5
        return magnitude(x) if TOTAL else x

    return at(f, *ints(-3)), TOTAL


def refuse_a_variable_of_one_branch():
    def f(x):
        if x > 0:
            y = x
        return y

    at(f, *ints(1))


def refuse_a_return_in_one_branch():
    def f(x):
        if x > 0:
            return x

    at(f, *ints(1))


def refuse_branches_of_two_dtypes():
    at(lambda x: 1.5 * tf.cast(x, tf.float32) if x > 0 else x, *ints(1))


def refuse_without_autograph():
    at(magnitude, *ints(1), autograph=False)


def refuse_without_autograph_as_a_decorator():
    tf.function(autograph=False)(magnitude)(tf.constant(1))


def refuse_do_not_convert():
    kept = tf.autograph.experimental.do_not_convert(magnitude)
    at(lambda x: kept(x), *ints(1))


# Loops


def case_while_with_break_and_continue():
    def f(n):
        i, total = 0, 0
        while i < n:
            i += 1
            if tf.equal(i % 2, 0):
                continue
            if i > 7:
                break
            total += i
        return i, total

    return at(f, *ints(0, 4, 20))


def case_for_over_ranges():
    def f(n):
        a = b = c = d = e = 0
        for i in tf.range(n):
            for j in range(i, n):
                a += i * j
        for i in tf.range(n, -3, -2):
            b = b * 3 + i
        for i in range(n - 2):
            c += i
        for i in range(0, 10, n + 1):
            d += i
        for i in tf.range(100):
            if i * i > n:
                break
            e = i
        return a, b, c, d, e

    return at(f, *ints(0, 1, 5))


def case_for_over_rows_and_its_gradient():
    def f(rows):
        total = tf.ones([2])
        for row in rows:
            if row[0] < 0:
                continue
            total *= row
        return total

    x = tf.placeholder(tf.float32, [None, 2])
    y = tf.function(f)(x)
    return run([y, tf.gradients(y, x)], {x: [[1, 2], [-1, 5], [3, 4]]})


def case_gradient_of_while_and_if():
    def f(x):
        y = x
        while y < 10:
            y = y * x if y > 3 else y + x
        return y

    x = tf.placeholder(tf.float32, [])
    y = tf.function(f)(x)
    return run([y, tf.gradients(y, x)], {x: 1.7})


def case_tensor_arrays_attributes_and_items_as_state():
    def f(n):
        squares, box, items = tf.TensorArray(tf.int32, 0, dynamic_size=True), Box(), {"k": 1}
        key = "k"
        for i in tf.range(n):
            squares = squares.write(i, i * i)
            box.value += i
            items[key] *= 2
        return squares.stack(), len(squares), box.value, items["k"]

    return at(f, *ints(1, 4))


def case_loop_options():
    def f(n):
        i = 0
        while i < n:
            tf.autograph.experimental.set_loop_options(maximum_iterations=3)
            i += 1
        return i

    return at(f, *ints(2))


def case_for_over_datasets():
    def f(n):
        data = tf.data.Dataset.range(n)
        a = b = c = d = tf.constant(0, tf.int64)
        for x in data:
            a += x
        for i, x in enumerate(data.map(lambda x: x * x), 1):
            b += i * x
        for x, y in zip(data, data.skip(1)):
            c += x * y
        for x in data.repeat():
            if d > 10:
                break
            d += x
        return a, b, c, d

    return at(f, np.int64(2), np.int64(5))


def case_for_over_an_iterator():
    def f(n):
        items, first, rest = iter(tf.data.Dataset.range(6)), n * 0, n * 0
        for x in items:
            first += x
            if x >= n:
                break
        rest += 100 * next(iter(tf.data.Dataset.range(3, 5)))
        for x in items:
            rest += x
        return first, rest

    return at(f, np.int64(2), np.int64(9))


def refuse_a_variable_first_set_in_a_loop():
    def f(n):
        for i in tf.range(n):
            last = i
        return last

    at(f, *ints(1))


def refuse_a_return_in_a_loop():
    def f(n):
        for i in tf.range(n):
            if i > 2:
                return i
        return n

    at(f, *ints(1))


def refuse_a_changing_dtype():
    def f(n):
        x = 0
        for i in tf.range(n):
            x = tf.cast(x + i, tf.float32)
        return x

    at(f, *ints(1))


def refuse_a_changing_shape():
    def f(n):
        x = tf.zeros([1])
        for _ in tf.range(n):
            x = tf.concat([x, x], 0)
        return x

    at(f, *ints(1))


def refuse_a_break_on_a_tensor_in_a_python_loop():
    def f(n):
        for i in range(3):
            if n > i:
                break
        return n

    at(f, *ints(1))


# Effects


def case_effects_keep_their_order():
    v = tf.Variable(1, use_resource=True)

    def f(n):
        before = v.read_value()
        for i in tf.range(n):
            v.assign(v * 2)
            if i > 0:
                if v > 10:
                    v.assign_sub(7)
                v.assign_add(i)
            else:
                for _ in tf.range(2):
                    v.assign_add(1)
        middle = v.read_value()
        if n > 2:
            v.assign(v % 5)
        return before, middle, v + 0

    return at(f, *ints(0, 1, 4, 3))


def case_effects_without_a_result():
    v = tf.Variable(1, use_resource=True)

    @tf.function
    def f(n):
        while v < n:
            v.assign(v * 3)
        if v > 20:
            v.assign_add(1)

    step = f(tf.constant(20))
    with tf.Session() as sess:
        sess.run(v.initializer)
        sess.run(step)
        return sess.run(v)


def case_effects_in_a_loop_s_test():
    v = tf.Variable(0, use_resource=True)

    def f(n):
        turns = 0
        while v.assign_add(1) < n:
            turns += 1
        return turns, v + 0

    return at(f, *ints(4, 2))


def case_effects_in_loops_over_datasets():
    v = tf.Variable(1, dtype=tf.int64, use_resource=True)

    def f(n):
        v.assign(2)
        for x in tf.data.Dataset.range(n):
            v.assign(v * 2)
            if x > 1:
                v.assign_add(x)
        return v + 0

    return at(f, np.int64(0), np.int64(5))


def case_a_written_cond_in_a_loop_over_a_dataset():
    v = tf.Variable(1, dtype=tf.int64, use_resource=True)

    def f(n):
        for x in tf.data.Dataset.range(n):
            tf.cond(x > 1, lambda: v.assign(v * x), lambda: v.assign_add(1))
        return v + 0

    return at(f, np.int64(4))


def case_training_over_a_dataset():
    w = tf.Variable(0.0, use_resource=True)

    @tf.function
    def train(data):
        for x, y in data:
            w.assign_sub(0.1 * 2 * (w * x - y) * x)
        return w + 0

    return run(train(tf.data.Dataset.from_tensor_slices(([1.0, 2.0], [3.0, 6.0])).repeat(3)))


def refuse_a_failed_assertion_in_a_branch():
    def f(x):
        if x > 0:
            tf.debugging.assert_less(x, 3)
        return x

    at(f, *ints(5))


# Builtins and optional features


def case_builtins():
    def f(x):
        text = tf.constant("12")
        return len(x), len(tf.zeros([4])), abs(x), int(x), float(int(x)), int(text), float(text), int("11", 2)

    return at(f, np.float32([1.5, -2.5]))


def refuse_len_of_a_scalar():
    at(lambda x: len(x), *ints(1))


def checked(x):
    assert x > 0, "not positive"
    return x


def case_assert_statements():
    return at(checked, *ints(1), experimental_autograph_options=Feature.ASSERT_STATEMENTS)


def refuse_a_failed_assert_statement():
    at(checked, *ints(-1), experimental_autograph_options=Feature.ASSERT_STATEMENTS)


def refuse_an_assert_statement_without_its_feature():
    at(checked, *ints(1))


def case_equality_operators():
    f = lambda x: (1 if x == 2 else 0, 1 if x != 2 else 0)
    return at(f, *ints(2, 3), experimental_autograph_options=(Feature.EQUALITY_OPERATORS,)), at(f, *ints(2))


def case_print():
    def f(n):
        for i in tf.range(n):
            print("turn", i, tf.constant("x"), sep="-")
        return n

    with contextlib.redirect_stdout(io.StringIO()) as text:
        at(f, *ints(3), experimental_autograph_options=Feature.BUILTIN_FUNCTIONS)
    return text.getvalue()


def case_name_scopes():
    def inner(x):
        return tf.negative(x, name="out")

    def outer(x):
        return inner(x)

    return tf.autograph.to_graph(outer, experimental_optional_features=Feature.NAME_SCOPES)(1.0).name


def case_features():
    return sorted(f.name for f in Feature.all()), sorted(f.name for f in Feature.all_but(Feature.LISTS))


# What is converted


def case_callees():
    def scaled(x, factor=1, *, shift=0):
        return magnitude(x) * factor + shift

    class Wider(Box):
        def clip(self, x):
            if x > 100:
                x = super().clip(x)
            return x

    box, wider, third = Box(), Wider(), functools.partial(scaled, factor=3)

    def f(x):
        halve = lambda y: y // 2 if y > 0 else y
        mapped = tf.map_fn(lambda y: y if y > 0 else -y, tf.stack([x, -x]))
        return box.clip(x), box(x), Box.sign(x), Box.twice(x), third(x, shift=1), halve(x), wider(x), mapped

    return at(f, *ints(-4, 200))


def case_objects_partials_and_methods_as_functions():
    return [at(f, *ints(-4, 9)) for f in (Box(), Box().clip, functools.partial(Box.clip, Box(5)))]


def case_recursion_and_generators():
    def counts(n):
        for i in range(n):
            yield i

    def power(x, n):
        return magnitude(x) if n == 1 else x * power(x, n - 1)

    return at(lambda x: power(x, 3) + sum(counts(4)), *ints(-2))


def case_a_function_without_source():
    scope = {}
    exec("def f(x):\n    return x + 1 if True else x", scope)
    return at(scope["f"], *ints(1)), at(lambda x: scope["f"](x), *ints(2))


def case_to_graph():
    x = tf.placeholder(tf.int32, [])
    f, method = tf.autograph.to_graph(magnitude), tf.autograph.to_graph(Box.clip)
    decorated = tf.contrib.autograph.convert(recursive=True)(lambda y: magnitude(y))
    code = tf.autograph.to_code(magnitude)
    return run([f(x), method(Box(), -x), decorated(x)], {x: -3}), f(-2), "if_stmt" in code


def refuse_a_callee_unless_recursive():
    tf.autograph.to_graph(lambda x: magnitude(x), recursive=False)(tf.constant(1))


def case_dataset_functions():
    data, zero = tf.data.Dataset.range(-2, 3), tf.constant(0, tf.int64)
    ranged = lambda x: tf.data.Dataset.range(magnitude(x))
    scanned = tf.data.experimental.scan(zero, lambda s, x: (s + magnitude(x), s))
    batched = lambda key, window: window.batch(key + 1 if key > 0 else key + 2)
    windows = tf.data.experimental.group_by_window(lambda x: x % 2, batched, 3)
    return [
        elements(data.map(magnitude)),
        elements(data.map(lambda x: magnitude(x), num_parallel_calls=2)),
        elements(data.filter(lambda x: x > -2 and not x > 1)),
        elements(data.flat_map(ranged)),
        elements(data.interleave(ranged, 2)),
        elements(data.apply(scanned)),
        elements(data.apply(windows)),
        elements(data.apply(tf.data.experimental.take_while(lambda x: x < -1 or x < 1))),
        run(data.reduce(zero, lambda s, x: s + x if x > 0 else s)),
    ]


def case_dataset_functions_find_tensors_wherever_they_are():
    box, flags = Box(tf.constant(1, tf.int64)), {"on": tf.constant(False)}

    def through_a_list(x):
        held = []
        held.append(x)
        return 1 if held[0] > 0 else 0

    def through_a_loop(x):
        total = 0
        for item in (x, x):
            later = item
            total += 1 if later > 0 else 0
        return total

    def inner_function(x):
        def positive(y):
            return 1 if y > 0 else 0

        return tf.map_fn(positive, tf.stack([x, -x]), tf.int32)

    def rows(x):
        total = 0
        for row in tf.fill([x], 2):
            total += row
        return total

    others = lambda x: 1 if box.limit > 0 else 0, lambda y: 1 if flags["on"] else 0
    functions = through_a_list, through_a_loop, inner_function, rows, box, *others
    return [elements(tf.data.Dataset.range(3).map(f)) for f in functions]


def case_a_dataset_function_is_traced_once():
    calls = []

    def f(x):
        calls.append(1)
        return magnitude(x)

    return elements(tf.data.Dataset.range(-1, 1).map(f)), len(calls)


def refuse_a_failed_assertion_in_a_dataset_function():
    def f(x):
        for i in tf.range(x):
            if i > 0:
                tf.debugging.assert_less(i, x - 2)
        return x

    elements(tf.data.Dataset.range(4).map(f))


def refuse_a_dataset_function_under_do_not_convert():
    tf.autograph.experimental.do_not_convert(lambda: tf.data.Dataset.range(2).map(magnitude))()


class Doubler(tf.keras.layers.Layer):
    def call(self, x, training=None):
        while tf.reduce_sum(x) < 10:
            x *= 2
        if training:
            x += 100
        return x


class Gate(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.doubler = Doubler()

    def call(self, x):
        if tf.reduce_min(x) > 0:
            x = self.doubler(x, training=False)
        return x


def case_layers_and_models():
    gate, x, flag = Gate(), tf.constant([[1.0, 2.0]]), tf.placeholder(tf.bool, [])
    outside = [gate(x), gate(-x), Doubler()(x, training=flag)]
    inside = at(lambda y: gate(y), np.float32([[1, 2]]), np.float32([[-1, 2]]))
    return inside, run(outside, {flag: True}), run(outside[-1], {flag: False})
