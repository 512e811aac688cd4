"""The training loops, losses, metrics, input pipeline and text tools of tf.contrib."""

import os
import tempfile

import numpy as np
import tensorflow as tf

contrib, slim = tf.contrib, tf.contrib.slim
HParams = contrib.training.HParams


def uniform(*shape):
    return np.random.uniform(size=shape).astype(np.float32)


def case_hparams():
    params = HParams(rate=0.5, sizes=[1, 2], kind="a", on=False, steps=3, anything=None)
    params.parse("rate=1, sizes=[3,4 5],kind=x y,on=true").parse_json('{"steps": 7, "anything": "z"}')
    params.set_hparam("rate", 2)
    params.add_hparam("new", 1.5)
    params.del_hparam("kind")
    indexed = contrib.training.parse_values("a[1]=2,a[3]=4,b=1", {"a": int}, ignore_unknown=True)
    return [
        params.to_json(sort_keys=True),
        str(params),
        repr(params),
        params.get("absent", 4),
        "on" in params,
        indexed,
    ]


def refuse_a_float_for_an_integer():
    HParams(steps=1).set_hparam("steps", 1.5)


def refuse_an_unknown_hyperparameter():
    HParams(steps=1).parse("step=2")


def refuse_a_second_assignment():
    HParams(steps=1).parse("steps=2,steps=3")


def refuse_a_malformed_list():
    HParams(sizes=[1]).parse("sizes=[1,2")


def regression():
    w, table = tf.Variable([1.0, -2.0], name="w"), tf.Variable(uniform(3, 2), name="table")
    seen = tf.Variable(0.0, trainable=False, name="seen")
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, seen.assign_add(1.0))
    return tf.reduce_sum(tf.square(tf.gather(table, [0, 2]) * w - 3))


def after_steps(train_op):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        losses = [sess.run(train_op) for _ in range(3)]
        tags = [summary.op.name for summary in tf.get_collection(tf.GraphKeys.SUMMARIES)]
        return [losses, {v.name: sess.run(v) for v in tf.global_variables()}, tags]


def case_optimize_loss():
    return after_steps(
        contrib.layers.optimize_loss(
            regression(),
            tf.train.create_global_step(),
            0.1,
            "Momentum",
            gradient_multipliers={"w:0": 0.5},
            clip_gradients=2.0,
            summaries=contrib.layers.OPTIMIZER_SUMMARIES,
        )
    )


def case_adaptive_clipping():
    clip = slim.adaptive_clipping_fn(std_factor=0.1, static_max_norm=5.0)
    return after_steps(
        slim.optimize_loss(regression(), None, 0.01, tf.train.AdamOptimizer, clip_gradients=clip)
    )


def case_create_train_op():
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    return after_steps(
        slim.learning.create_train_op(
            regression(),
            optimizer,
            clip_gradient_norm=1.5,
            gradient_multipliers={"table": 0.1},
            summarize_gradients=True,
        )
    )


def case_train_resume_and_evaluate():
    with tempfile.TemporaryDirectory() as folder:
        losses = []
        for last in (3, 5):
            with tf.Graph().as_default():
                step = slim.learning.create_train_op(regression(), tf.train.GradientDescentOptimizer(0.01))
                losses.append(slim.learning.train(step, folder, number_of_steps=last))
        path = tf.train.latest_checkpoint(folder)
        value, update = slim.metrics.streaming_mean(regression())
        total, counted = contrib.metrics.count(tf.constant([1, 2]))
        tf.summary.scalar("loss", value)
        options = dict(num_evals=3, eval_op=[update, counted], final_op=[value, total])
        once = slim.evaluation.evaluate_once("", path, folder + "/once", **options)
        looped = slim.evaluation.evaluation_loop(
            "", folder, folder + "/loop", max_number_of_evaluations=1, **options
        )
        return [losses, os.path.basename(path), once, looped]


def case_monitored_train():
    step = contrib.training.create_train_op(regression(), tf.train.GradientDescentOptimizer(0.01))
    hooks = [tf.train.StopAtStepHook(3)]
    return contrib.training.train(
        step, None, hooks=hooks, save_checkpoint_secs=None, save_summaries_steps=None
    )


def case_losses():
    p, y = tf.constant(uniform(3, 4)), tf.constant(np.eye(3, 4, dtype=np.float32))
    rows, losses = tf.constant([1.0, 0.0, 2.0]), contrib.losses
    found = [
        losses.absolute_difference(p, y, rows),
        losses.mean_squared_error(p, y, rows[:, None]),
        losses.log_loss(p, y, y * 2),
        losses.hinge_loss(p, y),
        losses.cosine_distance(p, y, 1, rows),
        losses.mean_pairwise_squared_error(p, y, rows),
        losses.sigmoid_cross_entropy(p, y, 0.5, 0.1),
        losses.softmax_cross_entropy(p, y, rows, 0.1),
        losses.sparse_softmax_cross_entropy(p, tf.constant([[0], [3], [1]]), rows[:, None]),
    ]
    return tf.Session().run(found + [losses.get_total_loss()])


def case_metrics():
    p, w = tf.placeholder(tf.float32, [6]), tf.constant(uniform(6) + 0.5)
    y, metrics = tf.constant([True, False, True, True, False, False]), contrib.metrics
    real, classes = tf.cast(y, tf.float32), tf.cast(p * 3, tf.int64)
    values, updates = metrics.aggregate_metric_map(
        {
            "accuracy": metrics.streaming_accuracy(p > 0.5, y),
            "precision": metrics.streaming_precision(p > 0.3, y, w),
            "recalls": metrics.streaming_recall_at_thresholds(p, y, [0.2, 0.7]),
            "auc": metrics.streaming_auc(p, y),
            "less": metrics.streaming_percentage_less(p, 0.4),
            "at_k": metrics.streaming_recall_at_k(tf.reshape(p, [2, 3]), [0, 2], 2),
            "f1": metrics.f1_score(y, p, w),
            "fpr": metrics.streaming_false_positive_rate(p > 0.5, y),
            "fnrs": metrics.streaming_false_negative_rate_at_thresholds(p, y, [0.3, 0.6], w),
            "recall_at": metrics.recall_at_precision(y, p, 0.6),
            "strict": metrics.recall_at_precision(y, p, 0.6, strict_mode=True),
            "precision_at": metrics.precision_at_recall(y, p, 0.5),
            "curve": metrics.streaming_curve_points(y, p, num_thresholds=4, curve="PR"),
            "kappa": metrics.cohen_kappa(tf.cast(y, tf.int64), classes, 3),
            "covariance": metrics.streaming_covariance(p, real, w),
            "pearson": metrics.streaming_pearson_correlation(p, real),
            "concat": metrics.streaming_concat(tf.reshape(p, [2, 3]), 1, max_size=7),
        }
    )
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        for _ in range(3):
            sess.run(updates, {p: uniform(6)})
        return sess.run([values, metrics.accuracy(tf.constant([1, 2, 3]), tf.constant([1, 0, 3]), w[:3])])


def example(png, label):
    feature = tf.train.Feature
    numbers = {
        side: feature(float_list=tf.train.FloatList(value=[at, label])) for at, side in enumerate("abcd")
    }
    numbers["label"] = feature(int64_list=tf.train.Int64List(value=[label]))
    numbers["image/encoded"] = feature(bytes_list=tf.train.BytesList(value=[png]))
    return tf.train.Example(features=tf.train.Features(feature=numbers)).SerializeToString()


def case_data_provider():
    handlers = slim.tfexample_decoder
    features = {side: tf.VarLenFeature(tf.float32) for side in "abcd"}
    features["label"] = tf.FixedLenFeature([], tf.int64)
    features["image/encoded"] = tf.FixedLenFeature([], tf.string)
    features["image/format"] = tf.FixedLenFeature([], tf.string, "png")
    items = {
        "image": handlers.Image(shape=[2, 2, 3]),
        "label": handlers.Tensor("label"),
        "boxes": handlers.BoundingBox(list("abcd")),
        "row": handlers.Tensor("a", shape=[1, 2]),
    }
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        with tf.python_io.TFRecordWriter(folder + "/a.tfrecord") as writer:
            for label in range(3):
                writer.write(
                    example(sess.run(tf.image.encode_png((uniform(2, 2, 3) * 255).astype(np.uint8))), label)
                )
        decoder = handlers.TFExampleDecoder(features, items)
        dataset = slim.dataset.Dataset(folder + "/*.tfrecord", tf.TFRecordReader, decoder, 3, {})
        provider = slim.dataset_data_provider.DatasetDataProvider(dataset, shuffle=False)
        parts = provider.get(["image", "label", "boxes", "row"])
        parts[2].set_shape([2, 4])
        parts[3].set_shape([1, 2])
        batch = slim.prefetch_queue.prefetch_queue(parts).dequeue()
        with slim.queues.QueueRunners(sess):
            return [sess.run(batch) for _ in range(4)]


def case_buckets():
    length = tf.train.range_input_producer(8, num_epochs=1, shuffle=False).dequeue()
    lengths, batch = contrib.training.bucket_by_sequence_length(
        length,
        {"ids": tf.range(length), "twice": length * 2},
        2,
        [3, 6],
        dynamic_pad=True,
        allow_smaller_final_batch=True,
        keep_input=length > 0,
    )
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        with slim.queues.QueueRunners(sess):
            found = [sess.run([lengths, batch]) for _ in range(4)]
    return [sorted(found, key=lambda pair: pair[0][0]), str(batch["ids"].shape)]


def case_vocabulary():
    texts = ["the cat and the DOGHouse", "a cat's hat, the end", "and so-so"]
    results = []
    for least in (0, 1):
        processor = contrib.learn.preprocessing.VocabularyProcessor(4, least)
        ids = np.array(list(processor.fit_transform(texts)))
        with tempfile.TemporaryDirectory() as folder:
            processor.save(folder + "/vocab")
            again = type(processor).restore(folder + "/vocab")
        results += [
            ids,
            list(again.reverse(ids)),
            again.vocabulary_._mapping,
            list(again.transform(["new cat"])),
        ]
    return [results, list(contrib.learn.preprocessing.ByteProcessor(3).transform(["é", "abcd"]))]


def case_projector():
    projector = contrib.tensorboard.plugins.projector
    config = projector.ProjectorConfig()
    config.embeddings.add(tensor_name="table:0", metadata_path="words.tsv")
    with tempfile.TemporaryDirectory() as folder, tf.summary.FileWriter(folder) as writer:
        projector.visualize_embeddings(writer, config)
        with open(folder + "/projector_config.pbtxt") as file:
            return file.read()
