"""Ragged tensors, as text code uses them."""

import numpy as np
import tensorflow as tf

WORDS = [["So", "long"], [], ["and", "thanks", "for"], ["fish"]]
DIGITS = [[3, 1, 4, 1], [], [5, 9, 2], [6]]
NESTED = [[[1.0, 2.0], [3.0]], [], [[], [4.0, 5.0, 6.0]]]


def plain(value):
    if isinstance(value, tf.ragged.RaggedTensorValue):
        return {"values": value.flat_values, "splits": list(value.nested_row_splits)}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def run(*fetches, feeds=None):
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.tables_initializer()])
        return plain(session.run(list(fetches), feeds))


def constants():
    return [tf.ragged.constant(rows) for rows in (WORDS, DIGITS, NESTED)]


def case_ways_to_make_one():
    ragged, values = tf.RaggedTensor, [3, 1, 4, 1, 5]
    dense = [[1, 0, 2, 0], [0, 0, 0, 0], [3, 0, 0, 0]]
    return run(
        ragged.from_value_rowids(values, [0, 0, 2, 2, 2], nrows=4),
        ragged.from_value_rowids(values, [0, 0, 2, 2, 2]),
        ragged.from_row_lengths(values, np.int32([2, 0, 3])),
        ragged.from_row_starts(values, [0, 4, 4]),
        ragged.from_row_limits(values, [1, 5]),
        ragged.from_nested_row_splits(values, [[0, 1, 3], [0, 2, 2, 5]]),
        ragged.from_tensor(dense, padding=0),
        ragged.from_tensor(dense, lengths=[1, 9, -1]),
        ragged.from_tensor(np.arange(12).reshape(2, 3, 2), ragged_rank=2),
        ragged.from_sparse(tf.string_split(["a b", "", "c"])),
        tf.ragged.constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1),
        tf.ragged.range([2, 0, 3]),
        tf.ragged.range([0, 5.0], [2, 3], [0.5, -1]),
        tf.ragged.segment_ids_to_row_splits([0, 0, 2], 4),
        tf.ragged.row_splits_to_segment_ids([0, 2, 2, 3]),
    )


def case_sizes_and_other_forms():
    words, digits, nested = constants()
    pairs = tf.ragged.constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1)
    sizes = [nested.nrows(), nested.row_lengths(2), pairs.row_lengths(2), nested.bounding_shape()]
    sizes += [nested.nested_value_rowids(), tf.size(nested), tf.rank(nested)]
    forms = [words.to_tensor("?"), nested.to_tensor(), pairs.to_tensor([7, 8]), nested.to_sparse()]
    return run(*sizes, *forms, pairs.to_sparse()), [str(x.shape) for x in (words, nested, pairs)]


def case_indexing():
    words, digits, nested = constants()
    keys = [2, -1, (2, 1), slice(1, None), slice(None, None, -2), (slice(None), slice(None, 2))]
    keys += [(slice(None), slice(-2, None)), (slice(2, 4), slice(1, -1)), (slice(None), None), None]
    inner = [nested[2], nested[2, 1], nested[..., :1], nested[:, 1:, 1:], digits[tf.constant(2)]]
    return run(*[digits[key] for key in keys], *inner, words[:, ::2])


def case_arithmetic_broadcasts():
    _, digits, nested = constants()
    pairs = tf.ragged.constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1)
    found = [digits + 3, 10 - digits, digits * digits, digits / 2, digits // 2, -digits, (digits > 2) & True]
    found += [digits + [[10], [20], [30], [40]], pairs * [10, 100], tf.maximum(nested, 2.5), tf.sqrt(nested)]
    found += [tf.cast(digits, tf.float32), tf.add_n([digits, digits]), tf.clip_by_value(digits, 2, 5)]
    return run(*found, tf.ragged.map_flat_values(tf.tanh, nested), tf.one_hot(digits, 3))


def case_reductions():
    _, digits, nested = constants()
    kinds = [tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min, tf.reduce_mean]
    found = [kind(nested, axis) for kind in kinds for axis in (None, 0, 1, 2, [1, 2])]
    found += [kind(digits > 2, axis) for kind in (tf.reduce_all, tf.reduce_any) for axis in (0, 1)]
    kinds = [tf.unsorted_segment_sum, tf.unsorted_segment_max, tf.unsorted_segment_mean]
    return run(*found, *[kind(nested, [1, 0, 1], 3) for kind in kinds])


def case_joining_and_choosing():
    words, digits, nested = constants()
    marks = tf.fill([words.nrows(), 1], "#")
    found = [tf.concat([marks, words, marks], 1), tf.concat([nested, nested], 0), tf.concat([nested] * 2, 2)]
    found += [tf.stack([digits, digits], axis) for axis in (0, 1, 2)] + [tf.ragged.stack([[[1, 2]], [[3]]])]
    found += [tf.tile(digits, [2, 3]), tf.tile(nested, [1, 1, 2]), tf.squeeze(tf.expand_dims(digits, 1), [1])]
    found += [tf.gather(words, [2, 0]), tf.gather(words, [[2], [0]]), tf.gather(tf.range(10) * 2, digits)]
    found += [tf.gather_nd(nested, [[2, 1], [0, 0]]), tf.batch_gather(words, tf.zeros_like(digits))]
    found += [tf.ragged.boolean_mask(digits, digits > 2), tf.ragged.boolean_mask(words, [True, False] * 2)]
    found += [tf.where(digits > 2), tf.where(digits > 2, digits, -digits)]
    found += [tf.ragged.stack_dynamic_partitions(["a", "b", "c"], [2, 0, 2], 4)]
    return run(*found, tf.dynamic_partition(digits, [1, 0, 1, 1], 2))


def case_strings():
    words, _, _ = constants()
    letters = tf.strings.unicode_split(words, "UTF-8")
    points = tf.strings.unicode_decode([["é", "ab"], ["", "c"]], "UTF-8")
    found = [letters, points, tf.strings.unicode_encode(points, "UTF-8"), tf.strings.bytes_split(words)]
    found += [tf.strings.join([words[:, :-1], words[:, 1:]], "+"), tf.strings.substr(words, 0, 2)]
    found += [tf.strings.reduce_join(words, 1, separator=" "), tf.strings.length(words)]
    table = tf.contrib.lookup.index_table_from_tensor(["So", "fish"])
    ids = tf.ragged.map_flat_values(table.lookup, words)
    return run(*found, ids, tf.strings.ngrams(letters, 2), tf.compat.v2.strings.split([["a b"], ["c"]]))


def case_mean_embeddings_of_fed_text_learn():
    text = tf.placeholder(tf.string, [None])
    ids = tf.strings.to_hash_bucket_fast(tf.strings.split(text, result_type="RaggedTensor"), 5)
    table = tf.Variable(np.linspace(-1, 1, 10).reshape(5, 2).astype("float32"))
    embedded = tf.ragged.map_flat_values(tf.nn.embedding_lookup, table, ids)
    loss = tf.reduce_sum(tf.reduce_mean(embedded, 1) ** 2) + tf.reduce_sum(embedded[:, 1:].to_tensor())
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.1).minimize(loss)]):
        learned = table.read_value() + 0
    return run(learned, feeds={text: ["so long", "and thanks for all", "fish"]})


def case_feeding_and_control_flow():
    fed = tf.ragged.placeholder(tf.int64, 1, [])
    longer = lambda i, rows: (i + 1, tf.concat([rows, rows], 1))
    chosen = tf.cond(tf.size(fed) > 2, lambda: fed + 1, lambda: fed)
    looped = tf.while_loop(lambda i, rows: i < 2, longer, (0, fed))[1]
    return run(chosen, looped, feeds={fed: tf.ragged.constant_value(DIGITS)})


def case_datasets():
    _, _, nested = constants()
    slices = tf.data.Dataset.from_tensor_slices
    sets = [slices(nested), slices(nested).skip(1).batch(2).map(lambda x: x * 2)]
    sets.append(slices(["a b", "c"]).batch(2).map(lambda x: tf.strings.split(x, result_type="RaggedTensor")))
    sets.append(tf.data.Dataset.from_tensors(nested).unbatch())
    return run(*[tf.data.make_one_shot_iterator(each).get_next() for each in sets])


def refuse_splits_that_leave_values_over():
    values = tf.placeholder_with_default([1, 2, 3], [None])
    return run(tf.RaggedTensor.from_row_splits(values, [0, 2]))


def refuse_an_index_into_a_ragged_dimension():
    return tf.ragged.constant(DIGITS)[:, 0]


def refuse_a_function_that_takes_no_ragged_tensor():
    return tf.nn.softmax(tf.ragged.constant([[1.0], [2.0, 3.0]]))
