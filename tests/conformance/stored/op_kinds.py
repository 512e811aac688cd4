"""Ops that graphkit composes from others, as they arrive in a file. Each graph holds a family of them."""

import os
import sys
import tempfile

import numpy as np
import tensorflow as tf
from made import frozen, numbers, run, written

RTOL, ATOL = 1e-3, 1e-4
raw = tf.raw_ops
ONES = [1, 1, 1, 1]
dir(tf.contrib)  # TensorFlow registers the ops of contrib when it is first used.


def family(name, build, producer=134, feeds=None, first=()):
    """The values of what `build` gives. An op that TensorFlow has since removed needs an old `producer`."""

    def graph():
        tf.import_graph_def(tf.GraphDef(versions={"producer": producer}))
        for i, y in enumerate(tf.nest.flatten(build())):
            tf.identity(y, "result_%d" % i)
        return tf.get_default_graph().as_graph_def()

    graph_def = frozen(name, graph)
    names = [
        node.name + ":0"
        for node in graph_def.node
        if node.name.startswith("result_") and "/" not in node.name
    ]
    return run(graph_def, names, feeds, first)


def given(*shape, **options):
    return tf.constant(numbers(*shape, **options))


def slopes(ys, xs):
    return [tf.convert_to_tensor(g) for g in tf.gradients([tf.sin(y) for y in tf.nest.flatten(ys)], xs)]


def private(kind, inputs, **attrs):
    """A node that only TensorFlow's optimizers make."""
    node = tf.NodeDef(name="node", op=kind, input=["input_%d" % i for i in range(len(inputs))])
    for key, value in dict(attrs, T=tf.float32).items():
        attr = node.attr[key]
        if isinstance(value, list):
            (attr.list.s if isinstance(value[0], bytes) else attr.list.i).extend(value)
        else:
            field = {tf.DType: "type", bytes: "s", bool: "b", int: "i", float: "f"}[type(value)]
            setattr(attr, field, value.as_datatype_enum if field == "type" else value)
    with tf.Graph().as_default() as graph:
        for name in node.input:
            tf.placeholder(tf.float32, name=name)
    graph_def = graph.as_graph_def()
    graph_def.node.extend([node])
    return tf.import_graph_def(graph_def, dict(zip(node.input, inputs)), ["node:0"])


def case_fused_ops():
    def build():
        x, w, column = given(1, 3, 3, 2), given(2, 2, 2, 2), [given(2, seed=i) + 1.5 for i in range(4)]
        window = dict(strides=ONES, padding=b"SAME")
        return [
            private("_FusedConv2D", [x, w, column[0]], num_args=1, fused_ops=[b"BiasAdd", b"Elu"], **window),
            private(
                "_FusedConv2D",
                [x, w] + column,
                num_args=4,
                fused_ops=[b"FusedBatchNorm", b"Relu6"],
                epsilon=0.1,
                **window,
            ),
            private(
                "_FusedMatMul",
                [x[0, 0], w[0, 0], column[1]],
                num_args=1,
                fused_ops=[b"BiasAdd"],
                transpose_b=True,
            ),
            private("_UnaryOpsComposition", [column[0]], op_names=[b"Sqrt", b"Log", b"Tanh"]),
            raw.FusedResizeAndPadConv2D(
                input=x,
                size=[4, 5],
                paddings=[[0, 0], [1, 0], [0, 1], [0, 0]],
                filter=w,
                mode="SYMMETRIC",
                strides=ONES,
                padding="VALID",
                resize_align_corners=True,
            ),
            raw.DataFormatDimMap(x=[-1, 0, 1, 2]),
            raw.DataFormatVecPermute(
                x=[[1, 2], [3, 4], [5, 6], [7, 8]], src_format="NCHW", dst_format="NHWC"
            ),
        ]

    return family("fused_ops", build)


def case_ops_of_2016():
    def build():
        x, square = given(1, 2, 3, 2), tf.constant([[4.0, 1.0, 0.5], [1.0, 3.0, 0.2], [0.5, 0.2, 1.0]])
        volume, kernel, column = (
            given(1, 2, 2, 2, 1),
            given(2, 1, 1, 1, 2),
            [given(2, seed=i) + 1.5 for i in range(3)],
        )
        window = dict(
            input=volume, filter=kernel, out_backprop=given(1, 2, 2, 2, 2), strides=[1] * 5, padding="SAME"
        )
        total = raw.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="total")
        zeroed = tf.assign(total, column[0])
        with tf.control_dependencies([tf.assign_add(zeroed, term) for term in column[1:]]):
            total = raw.DestroyTemporaryVariable(ref=zeroed, var_name="total")
        return [
            raw.AdjustContrast(images=x, contrast_factor=2.0, min_value=-0.5, max_value=0.7),
            tf.abs(raw.SelfAdjointEig(input=square)),
            raw.CholeskyGrad(l=tf.cholesky(square), grad=tf.matrix_band_part(given(3, 3), -1, 0)),
            raw.BatchMatrixSolveLs(matrix=square, rhs=given(3, 1), l2_regularizer=np.float64(0.5)),
            raw.Conv3DBackpropInput(**window),
            raw.Conv3DBackpropFilter(**window),
            [
                raw.BatchNormWithGlobalNormalizationGrad(
                    t=x,
                    m=column[0],
                    v=column[1],
                    gamma=column[2],
                    backprop=x * x,
                    variance_epsilon=0.1,
                    scale_after_normalization=scaled,
                )
                for scaled in (True, False)
            ],
            raw.QuantizeAndDequantize(input=x, num_bits=3, range_given=True, input_min=-0.5, input_max=0.6),
            raw.SampleDistortedBoundingBox(
                image_size=[20, 30, 3], bounding_boxes=[[[0.1, 0.2, 0.6, 0.9]]], seed=1, seed2=2
            ),
            tf.shape(raw.RandomCrop(image=x[0], size=np.int64([1, 2]))),
            tf.size(raw.AudioSummary(tag="a", tensor=given(1, 4), sample_rate=8000.0)),
            total,
        ]

    return family("ops_of_2016", build, producer=1)


def case_ops_behind_public_functions():
    def build():
        from tensorflow.python.ops import gen_clustering_ops

        x, rows, line = given(1, 5, 6, 1), given(3, 2), given(1, 3)
        pools = [
            pool(x, [1, 1.6, 1.4, 1], overlapping=overlapping, deterministic=True, seed=1, seed2=2)
            for pool in (tf.nn.fractional_max_pool, tf.nn.fractional_avg_pool)
            for overlapping in (False, True)
        ]
        pooled = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
        window = dict(ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID")
        steps = np.int32([[[1, 2]], [[3, 9]], [[5, 6]]])
        return [
            pools,
            [slopes(pool[0], x) for pool in pools],
            raw.MaxPoolGradGradV2(orig_input=x, orig_output=pooled, grad=x * x, **window),
            [
                f(rows, [0, 2, 1], [0, 0, 2], num_segments=4)
                for f in (tf.sparse_segment_sum, tf.sparse_segment_mean, tf.sparse_segment_sqrt_n)
            ],
            tf.linalg.tridiagonal_matmul(given(3, 3), rows),
            tf.contrib.seq2seq.gather_tree(steps, np.int32([[[0, 0]], [[1, 0]], [[1, 0]]]), [3], 9),
            tf.contrib.image.transform(x, [1, 0.2, 0, 0, 1, 1, 0, 0], "BILINEAR", [2, 3]),
            tf.image.extract_glimpse(x, [2, 2], [[0.1, 0.0]]),
            raw.QuantizeAndDequantizeV3(input=rows, input_min=-1.0, input_max=0.5, num_bits=3),
            [raw.NthElement(input=given(2, 4), n=1, reverse=reverse) for reverse in (False, True)],
            gen_clustering_ops.nearest_neighbors(points=rows, centers=given(3, 2, seed=1), k=2),
            raw.UniqueWithCountsV2(x=[[1, 2], [3, 4], [1, 2]], axis=[0]),
            raw.InplaceSub(x=rows * 2, i=[2], v=line[:, :2]),
            raw.ScatterNdNonAliasingAdd(input=rows, indices=[[1, 0]], updates=[2.0]),
            raw.ShardedFilename(basename="a", shard=1, num_shards=12),
            raw.ShardedFilespec(basename="a", num_shards=12),
            tf.size(tf.summary.image("image", x)),
        ]

    return family("public_ops", build)


def case_sparse_ops():
    def build():
        from tensorflow.contrib.layers.python.ops.sparse_feature_cross_op import sparse_feature_cross as cross

        values = [given(3), given(2, seed=1)]
        a, b = (
            tf.SparseTensor(at, x, [2, 5])
            for at, x in zip([[[0, 1], [0, 4], [1, 2]], [[0, 4], [1, 0]]], values)
        )
        words = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], ["a", "b", "c"], [2, 2])
        results = tf.sparse_split(sp_input=a, num_split=2, axis=1)
        results += [
            cross([words, tf.constant([[7], [-8]], tf.int64)], hashed, 1000, hash_key=key)
            for hashed, key in [(False, None), (True, None), (True, 5)]
        ]
        handles = raw.AddManySparseToTensorsMap(
            sparse_indices=a.indices, sparse_values=a.values, sparse_shape=a.dense_shape, name="held"
        )
        return [
            [[x.indices, x.values, x.dense_shape] for x in results],
            slopes([tf.sparse_add(a, b).values, tf.sparse_slice(a, [0, 2], [2, 3]).values], values),
            raw.TakeManySparseFromTensorsMap(
                sparse_handles=handles[::-1], dtype=tf.float32, shared_name="held"
            ),
        ]

    return family("sparse_ops", build)


def case_gradients_of_fused_cells():
    def build():
        x, state = given(3, 2, 2), [given(2, 2, seed=1), given(2, 2, seed=2)]
        w, peepholes, bias = given(4, 8), [given(2, seed=i) for i in range(3)], given(8)
        common = dict(
            cs_prev=state[0],
            h_prev=state[1],
            w=w,
            wci=peepholes[0],
            wcf=peepholes[1],
            wco=peepholes[2],
            b=bias,
        )
        gru = [given(4, 4), given(4, 2), given(4), given(2)]
        results = [
            slopes(
                raw.GRUBlockCell(x=x[0], h_prev=state[1], w_ru=gru[0], w_c=gru[1], b_ru=gru[2], b_c=gru[3])[
                    3
                ],
                [x, state[1]] + gru,
            )
        ]
        for kind, more in [
            (raw.LSTMBlockCell, dict(x=x[0], use_peephole=True)),
            (raw.BlockLSTM, dict(x=x, seq_len_max=np.int64(3), use_peephole=False)),
            (raw.BlockLSTMV2, dict(x=x, seq_len_max=np.int64(3), use_peephole=True)),
        ]:
            found = kind(**dict(common, **more))
            results += [
                found.h,
                slopes([found.cs, found.h], [x, w, bias] + state + peepholes * more["use_peephole"]),
            ]
        return results

    return family("cell_gradients", build)


def case_functions_and_their_gradients():
    def build():
        from tensorflow.python.framework import function

        product = function.Defun(tf.float32, tf.float32, func_name="Product")(lambda a, b: (a * b, tf.exp(a)))
        steep = function.Defun(tf.float32, tf.float32, func_name="Steep")(lambda a, g: g * a * 10)
        square = function.Defun(tf.float32, func_name="Power", grad_func=steep)(lambda a: a * a)
        x, y = tf.identity(given(2), "x"), given(2, seed=1)
        return slopes([product(x, y), tf.identity(square(x), "squared")], [x, y])

    stored = family("functions", build)
    x, y = tf.import_graph_def(frozen("functions", None), return_elements=["x:0", "squared:0"])
    return [stored, tf.Session().run(tf.gradients(y, x))]


def case_resampling_and_counted_loops():
    def build():
        from tensorflow.python.framework import function
        from tensorflow.python.ops import functional_ops

        x = given(1, 4, 5, 1)
        kinds = "box", "triangle", "keyscubic", "lanczos3"
        moved = [raw.ScaleAndTranslate(images=x, size=[3, 4], scale=[0.7, 1.3], translation=[0.9, -0.4], kernel_type=kind) for kind in kinds]
        step = function.Defun(tf.int32, tf.float32, func_name="Step")(lambda i, y: y * 0.5 + tf.to_float(i))
        glimpse = tf.compat.v2.image.extract_glimpse(x, [2, 3], [[1.0, 1.0]], noise="zero")
        return [moved, slopes(moved[-1], x), functional_ops.For(1, 8, 3, [given(2)], step, rewrite_with_while=False), glimpse]

    return family("resampling", build)


def case_sparse_gradient_through_a_branch():
    def build():
        table, flag = given(3, 2), tf.placeholder_with_default(True, [], "flag")
        return slopes(tf.cond(flag, lambda: tf.gather(table, [1]), lambda: tf.zeros([1, 2])), table)

    return [family("branch_rows", build, feeds={"flag:0": flag}) for flag in (True, False)]


def case_raw_ops_that_are_built_from_others():
    pieces = raw.SparseSplit(
        split_dim=1, indices=[[0, 0], [1, 2]], values=[1.0, 2.0], shape=[2, 3], num_split=2
    )
    joined = raw.SparseConcat(
        indices=pieces.output_indices, values=pieces.output_values, shapes=pieces.output_shape, concat_dim=1
    )
    element = dict(output_types=[tf.int64], output_shapes=[[]])
    rows = raw.ShardDataset(
        input_dataset=raw.RangeDataset(start=0, stop=3, step=1, **element), num_shards=2, index=1, **element
    )
    sums = raw.SparseSegmentSumWithNumSegments(data=given(2), indices=[1], segment_ids=[1], num_segments=3)
    return tf.Session().run(
        [list(pieces), list(joined), raw.DatasetToSingleElement(dataset=rows, **element), sums]
    )


def everything(dataset):
    """All elements as one row of numbers, which also stores a reduction."""
    flat = lambda element: [
        tf.reshape(tf.to_float(tf.sparse.to_dense(x) if isinstance(x, tf.SparseTensor) else x), [-1])
        for x in tf.nest.flatten(element)
    ]
    return dataset.reduce(tf.zeros([0]), lambda row, element: tf.concat([row] + flat(element), 0))


def case_stages_of_pipelines():
    def build():
        Dataset, more = tf.data.Dataset, tf.data.experimental
        rows, limit = Dataset.range(7), tf.constant(4, tf.int64)
        sparse = tf.SparseTensor([[0, 1], [1, 0]], [3, 4], [2, 2])
        stages = [
            rows.concatenate(rows.take(2)).apply(more.unique()).apply(more.take_while(lambda i: i < limit)),
            rows.window(3, 2).flat_map(lambda window: window.batch(3)).apply(more.unbatch()),
            rows.apply(more.shuffle_and_repeat(4, 2, seed=3)),
            rows.apply(more.scan(limit, lambda total, i: (total + i, total * limit))),
            rows.apply(more.group_by_window(lambda i: i % 2, lambda key, window: window.batch(2), 2)),
            rows.apply(
                more.group_by_reducer(
                    lambda i: i % 3, more.Reducer(lambda key: key, tf.add, lambda total: -total)
                )
            ),
            rows.apply(more.parallel_interleave(lambda i: Dataset.range(i), 2, 2)),
            rows.map(lambda i: tf.check_numerics(1 / tf.to_float(i), "")).apply(more.ignore_errors()),
            more.choose_from_datasets([rows, rows.skip(5)], rows.map(lambda i: i % 2)),
            more.RandomDataset(5).take(2).map(lambda i: i % 100),
            rows.apply(tf.contrib.data.sliding_window_batch(3, window_shift=2)),
            rows.take(3).map(lambda i: tf.range(i + 1)).apply(more.dense_to_sparse_batch(2, [4])),
            Dataset.from_sparse_tensor_slices(sparse),
        ]
        return [[everything(stage) for stage in stages], more.cardinality(rows.batch(2))]

    return family("stages", build)


def case_pipeline_that_is_copied_to_a_device():
    def build():
        copied = tf.data.Dataset.range(3, 9).batch(2).apply(tf.data.experimental.copy_to_device("/cpu:0"))
        iterator = copied.make_initializable_iterator()
        tf.group(iterator.initializer, name="begin")
        return iterator.get_next()

    return family("copied", build, first=["begin", "result_0"])


def file_with(content):
    with tempfile.NamedTemporaryFile(delete=False) as file:
        file.write(content)
    return file.name


def case_records_are_read_and_parsed():
    example = tf.train.SequenceExample()
    example.context.feature["size"].int64_list.value.append(2)
    example.context.feature["tags"].float_list.value.extend([0.5, 1.5])
    for step in ([1], [2, 3]):
        example.feature_lists.feature_list["first"].feature.add().int64_list.value.extend(step[:1])
        example.feature_lists.feature_list["all"].feature.add().int64_list.value.extend(step)

    def build():
        path, records = tf.placeholder(tf.string, [], "path"), tf.placeholder(tf.string, [2], "records")
        context = {
            "size": tf.FixedLenFeature([], tf.int64),
            "tags": tf.VarLenFeature(tf.float32),
            "weight": tf.FixedLenFeature([1], tf.float32, [7.0]),
        }
        lists = {"first": tf.FixedLenSequenceFeature([], tf.int64), "all": tf.VarLenFeature(tf.int64)}
        parsed = [
            tf.parse_single_example(records[0], context),
            tf.io.parse_sequence_example(records, context, lists),
        ]
        return [
            everything(tf.data.experimental.CsvDataset(path, [0.0, 9], header=True)),
            everything(
                tf.data.FixedLengthRecordDataset(path, 3, 1, 2).map(
                    lambda record: tf.decode_raw(record, tf.uint8)
                )
            ),
            everything(
                tf.data.Dataset.from_tensors(records).apply(
                    tf.data.experimental.parse_example_dataset(context)
                )
            ),
            [tf.sparse.to_dense(x) if isinstance(x, tf.SparseTensor) else x for x in tf.nest.flatten(parsed)],
        ]

    feeds = {"path:0": file_with(b"a,b\n1.5,2\n3,44\n"), "records:0": [example.SerializeToString()] * 2}
    return family("records", build, feeds=feeds)


def case_dense_table_restores_from_its_buckets():
    def write(folder):
        table = tf.contrib.lookup.MutableDenseHashTable(
            tf.int64, tf.float32, -1.0, 0, -9, initial_num_buckets=8
        )
        tf.identity(
            [*tf.unstack(table.lookup(tf.constant([3, 4, 5], tf.int64))), tf.to_float(table.size())], "y"
        )
        with tf.Session() as sess:
            sess.run(table.insert(tf.constant([3, 5, 6], tf.int64), [0.5, 1.5, 2.5]))
            sess.run(table.remove(tf.constant([5], tf.int64)))
            tf.train.Saver(sharded=True, save_relative_paths=True).save(sess, os.path.join(folder, "model"))

    prefix, again = (
        os.path.join(written("dense_table", write), "model"),
        os.path.join(tempfile.mkdtemp(), "model"),
    )
    saver = tf.train.import_meta_graph(prefix + ".meta")
    with tf.Session() as sess:
        saver.restore(sess, prefix)
        sess.run(saver.saver_def.save_tensor_name, {saver.saver_def.filename_tensor_name: again})
    with tf.Session() as sess:
        saver.restore(sess, again)
        return [sess.run("y:0"), [name for name in os.listdir(os.path.dirname(again)) if "temp" in name]]


def case_rows_are_loaded_for_a_new_vocabulary():
    def build():
        old, new, prefix = (tf.placeholder(tf.string, [], name) for name in ("old", "new", "prefix"))
        rows, count = raw.GenerateVocabRemapping(
            new_vocab_file=new, old_vocab_file=old, new_vocab_offset=1, num_new_vocab=3
        )
        load = lambda columns, fresh: raw.LoadAndRemapMatrix(
            ckpt_path=prefix,
            old_tensor_name="w",
            row_remapping=rows,
            col_remapping=np.int64(columns),
            initializing_values=fresh,
            num_rows=3,
            num_cols=2,
        )
        return [count, load([], [8.0, 9.0]), load([-1, 0], [6.0, 7.0, 8.0, 9.0])]

    weights = tf.Variable(numbers(3, 2), name="w")
    with tf.Session() as sess:
        sess.run(weights.initializer)
        prefix = tf.train.Saver().save(sess, os.path.join(tempfile.mkdtemp(), "model"))
    return family(
        "remapping",
        build,
        feeds={"old:0": file_with(b"a\nb\nc\n"), "new:0": file_with(b"z\nc\nd\na\n"), "prefix:0": prefix},
    )


def case_summaries_are_written_as_the_graph_runs():
    def build():
        summary = tf.contrib.summary
        writer = summary.create_file_writer("folder", name="writer")
        with writer.as_default(), summary.always_record_summaries():
            summary.scalar("loss", 0.5, step=3), summary.histogram("weights", given(3), step=4)
            summary.image("image", given(1, 2, 2, 1), step=5), summary.generic("any", given(2), step=6)
        tf.group(summary.summary_writer_initializer_op(), name="start")
        with tf.control_dependencies(summary.all_summary_ops()):
            tf.group(writer.flush(), name="write")
        return tf.get_default_graph().as_graph_def()

    folder = tempfile.mkdtemp()
    tf.import_graph_def(frozen("summaries", build), name="")
    with tf.Session() as sess:
        (create,) = [op for op in sess.graph.get_operations() if op.type == "CreateSummaryFileWriter"]
        sess.run("start", {create.inputs[1]: folder})
        sess.run("write")
        events = tf.train.summary_iterator(os.path.join(folder, os.listdir(folder)[0]))
        return sorted(
            [event.step, value.tag, value.simple_value] for event in events for value in event.summary.value
        )


def case_tensor_arrays_of_2015():
    def build():
        x = given(3, 2)
        handle = raw.TensorArray(size=3, dtype=tf.float32)
        flow = raw.TensorArrayUnpack(handle=handle, value=x, flow_in=0.0)
        row = raw.TensorArrayRead(handle=handle, index=1, flow_in=flow, dtype=tf.float32)
        other = raw.TensorArrayV2(size=2, dtype=tf.float32)
        flow = raw.TensorArrayWriteV2(handle=other, index=0, value=row * row, flow_in=0.0)
        flow = raw.TensorArrayWriteV2(handle=other, index=1, value=x[0], flow_in=flow)
        joined = raw.TensorArrayConcatV2(handle=other, flow_in=flow, dtype=tf.float32)
        third = raw.TensorArray(size=3, dtype=tf.float32)
        flow = raw.TensorArrayScatter(handle=third, indices=[2, 0, 1], value=x, flow_in=0.0)
        packed = raw.TensorArrayPack(handle=third, flow_in=flow, dtype=tf.float32)
        return [joined, packed, raw.TensorArraySizeV2(handle=other, flow_in=0.0)]

    return family("tensor_arrays_v1", build, producer=12)


def case_gradient_of_a_loop_with_the_tensor_arrays_of_2016():
    def build():
        x = given(3, 2)
        tf.identity(slopes(tf.scan(tf.multiply, x), x)[0], "y")
        graph_def = tf.get_default_graph().as_graph_def()
        graph_def.versions.producer, nodes = 17, {node.name: node for node in graph_def.node}
        arrays = {name for name, node in nodes.items() if node.op == "TensorArrayV3"}
        graph_def.node.extend([tf.constant(0.0, name="flow").op.node_def])
        for node in nodes.values():
            node.input[:] = [
                "flow" if name[:-2] in arrays and name[-2:] == ":1" else name for name in node.input
            ]
            if node.op.startswith("TensorArray"):
                node.op = node.op.replace("V3", "V2")
                node.attr.pop("identical_element_shapes", None)
            if node.op == "Enter" and node.input[0] in arrays:
                node.attr["T"].type = tf.string.as_datatype_enum
        return graph_def

    return run(frozen("tensor_array_v2_gradient", build), "y:0")


# TensorFlow has kernels for the rest on a GPU alone, so it answers with the ops that it calls equivalent.


def on_a_gpu(name, build, equivalent):
    frozen(
        name, lambda: (tf.identity_n(tf.nest.flatten(build()), "y"), tf.get_default_graph().as_graph_def())[1]
    )
    if "graphkit" not in sys.modules:
        return tf.Session().run(tf.nest.flatten(equivalent()))
    (results,) = tf.import_graph_def(frozen(name, None), return_elements=["y"])
    return tf.Session().run(results.outputs)


def case_second_gradient_of_a_pool_with_places():
    window = dict(ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID")
    x = numbers(2, 2, 4, 1)
    build = lambda: raw.MaxPoolGradGradWithArgmax(
        input=x, grad=x * x, argmax=tf.nn.max_pool_with_argmax(x, **window)[1], **window
    )
    return on_a_gpu("pool_places", build, lambda: tf.square(tf.nn.max_pool(x, **window)))


def case_sums_across_devices():
    def build():
        from tensorflow.python.ops import nccl_ops

        towers = []
        for i in range(2):
            with tf.device("/cpu:%d" % i):
                towers.append(given(2, seed=i))
        with tf.device("/cpu:0"):
            found = [
                nccl_ops.all_sum(towers),
                nccl_ops.all_max(towers),
                nccl_ops.reduce_sum(towers),
                nccl_ops.broadcast(towers[0]),
            ]
        for op in tf.get_default_graph().get_operations():
            op._set_device("")
        return found

    a, b = numbers(2), numbers(2, seed=1)
    return on_a_gpu(
        "nccl", build, lambda: [tf.constant(x) for x in [a + b] * 2 + [np.maximum(a, b)] * 2 + [a + b, a]]
    )


def cudnn(mode, layers, ways, lengths=None):
    """A network from the weights that a checkpoint holds for cuDNN, and the gradient of its input."""
    gates = {"lstm": 4, "gru": 3, "rnn_tanh": 1}[mode]
    direction = ["unidirectional", "bidirectional"][ways - 1]

    def weights():
        widths = [3 if i < ways else 2 * ways for i in range(layers * ways)]
        if mode == "gru":
            shapes = [[(n + 2, 4), (n, 2), (2, 2)] for n in widths], [[(4,), (2,), (2,)] for n in widths]
        else:
            shapes = [[(n + 2, 2 * gates)] for n in widths], [[(2 * gates,)] for n in widths]
        return [
            [[given(*shape, seed=i + j) for j, shape in enumerate(cell)] for i, cell in enumerate(kind)]
            for kind in shapes
        ]

    def inputs():
        return given(3, 2, 3), given(layers * ways, 2, 2, seed=1), given(layers * ways, 2, 2, seed=2)

    def build():
        from tensorflow.contrib.cudnn_rnn.python.ops import cudnn_rnn_ops as ops

        kind = {"lstm": "LSTM", "gru": "GRU", "rnn_tanh": "Tanh"}[mode]
        converter = getattr(ops, "CudnnParamsFormatConverter" + kind)(layers, 2, 3, direction=direction)
        params = converter.tf_canonical_to_opaque(tf.nest.flatten(weights()))
        x, h, c = inputs()
        y, last_h, last_c = ops._cudnn_rnn(
            x, h, c, params, True, mode, sequence_lengths=lengths, direction=direction
        )
        size = ops.cudnn_rnn_opaque_params_size(mode, layers, 2, 3, direction=direction)
        found = [y, last_h] + [last_c] * (mode == "lstm") + slopes(y, [x, h])
        found += [tf.equal(size, tf.size(params)), converter.opaque_to_tf_canonical(params)[0][-1]]
        for op in tf.get_default_graph().get_operations():
            op._set_device("")
        return found

    def equivalent():
        x, h, c = inputs()
        (kernels, biases), y, finals = weights(), x, []
        for first in range(0, layers * ways, ways):
            outputs = []
            for i in range(first, first + ways):
                values = iter(kernels[i][:1] + biases[i][:1] + kernels[i][1:] + biases[i][1:])
                cell = {
                    "lstm": tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell,
                    "gru": tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell,
                    "rnn_tanh": tf.nn.rnn_cell.BasicRNNCell,
                }[mode](2)
                cell._dtype, cell.add_variable = "float32", lambda *args, **kwargs: next(values)
                cell.build(y.shape[1:])
                cell.built = True
                ordered = lambda t: tf.reverse_sequence(t, lengths or [3, 3], 0, 1) if i > first else t
                state = tf.nn.rnn_cell.LSTMStateTuple(c[i], h[i]) if mode == "lstm" else h[i]
                output, final = tf.nn.dynamic_rnn(cell, ordered(y), lengths, state, time_major=True)
                outputs.append(ordered(output))
                finals.append(tf.nest.flatten(final)[::-1])
            y = tf.concat(outputs, 2)
        return [
            y,
            [tf.stack(column) for column in zip(*finals)],
            slopes(y, [x, h]),
            tf.constant(True),
            kernels[-1][-1],
        ]

    return on_a_gpu("cudnn_" + mode, build, equivalent)


def case_cudnn_lstm_of_two_layers():
    return cudnn("lstm", 2, 1)


def case_cudnn_gru_in_both_directions_with_lengths():
    return cudnn("gru", 2, 2, [3, 2])


def case_cudnn_plain_cell():
    return cudnn("rnn_tanh", 1, 2)
