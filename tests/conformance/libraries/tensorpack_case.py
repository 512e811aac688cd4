"""tensorpack: trainers, input queues, callbacks, checkpoints and predictors."""

REQUIRES = ["tensorpack==0.9.8", "termcolor==1.1.0", "tabulate==0.8.9", "msgpack-numpy==0.4.8"]
NEEDS = ["msgpack", "psutil", "tqdm"]

import glob
import json
import os
import tempfile

import numpy as np
import tensorflow as tf
from library_tools import describe, do_without, normal, overwrite

do_without("zmq")
import tensorpack as tp
from tensorpack.tfutils import gradproc, optimizer, summary, varreplace
from tensorpack.tfutils.export import ModelExporter
from tensorpack.tfutils.tower import TowerContext
from tensorpack.utils import logger

RTOL, ATOL = 2e-3, 2e-4
IMAGES = normal(24, 8, 8, 2)
LABELS = (IMAGES.sum((1, 2, 3)) > 0).astype(np.int32)


class Model(tp.ModelDesc):
    def __init__(self, accumulate=False):
        self.accumulate = accumulate

    def inputs(self):
        return [tf.TensorSpec([None, 8, 8, 2], tf.float32, "image"), tf.TensorSpec([None], tf.int32, "label")]

    def build_graph(self, image, label):
        with tp.argscope(tp.Conv2D, kernel_size=3, activation=tp.BNReLU, use_bias=False):
            with varreplace.freeze_variables(stop_gradient=False, skip_collection=False):
                x = tp.Conv2D("conv0", image, 4)
            x = tp.LinearWrap(x).MaxPooling("pool", 2).Conv2D("conv1", 4).GlobalAvgPooling("gap")()
        with varreplace.remap_variables(tf.tanh):
            logits = tp.FullyConnected("fc", x, 2)
        tf.nn.softmax(logits, name="prob")
        loss = tf.reduce_mean(
            tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=label), name="loss"
        )
        tf.cast(tf.logical_not(tf.nn.in_top_k(logits, label, 1)), tf.float32, name="wrong")
        decay = tf.multiply(0.01, tp.regularize_cost(".*/W", tf.nn.l2_loss), name="decay")
        summary.add_moving_summary(loss, decay)
        summary.add_param_summary((".*/W", ["histogram", "rms"]))
        return tf.add(loss, decay, name="cost")

    def optimizer(self):
        rate = tf.get_variable("learning_rate", initializer=0.1, trainable=False)
        plain = tf.train.MomentumOptimizer(rate, 0.9)
        if self.accumulate:
            return optimizer.AccumGradOptimizer(plain, 2)
        return optimizer.apply_grad_processors(
            plain, [gradproc.GlobalNormClip(1), gradproc.SummaryGradient()]
        )


class Overwrite(tp.Callback):
    def _before_train(self):
        overwrite(self.trainer.sess, tf.trainable_variables())


def batches():
    return tp.BatchData(tp.DataFromList(list(map(list, zip(IMAGES, LABELS))), shuffle=False), 8)


def predict(path):
    config = tp.PredictConfig(
        model=Model(), session_init=tp.SaverRestore(path), input_names=["image"], output_names=["prob"]
    )
    return config, tp.OfflinePredictor(config)(IMAGES[:3])[0]


def train(folder, data, trainer, model):
    logger.set_logger_dir(folder, action="k")
    callbacks = [
        Overwrite(),
        tp.ModelSaver(),
        tp.InferenceRunner(batches(), [tp.ScalarStats("loss"), tp.ClassificationError("wrong")]),
        tp.ScheduledHyperParamSetter("learning_rate", [(1, 0.05)]),
        tp.MinSaver("validation_loss"),
    ]
    config = tp.TrainConfig(model=model, data=data, callbacks=callbacks, steps_per_epoch=3, max_epoch=2)
    tp.launch_train_with_config(config, trainer)
    with open(os.path.join(folder, "stats.json")) as file:
        stats = json.load(file)
    path = tf.train.latest_checkpoint(folder)
    (log,) = glob.glob(os.path.join(folder, "events.out.*"))
    tags = {value.tag for event in tf.train.summary_iterator(log) for value in event.summary.value}
    return path, {
        "saved": [name for name, _ in tf.train.list_variables(path)],
        "tags": sorted(tags),
        "validation": [[epoch["validation_loss"], epoch["validation_error"]] for epoch in stats],
        "average decay": [epoch["decay"] > 0 for epoch in stats],
        "prediction": predict(path)[1],
    }


def case_simple_trainer_with_a_queue():
    with tempfile.TemporaryDirectory() as folder:
        path, result = train(folder, tp.QueueInput(batches()), tp.SimpleTrainer(), Model())
        exporter = ModelExporter(predict(path)[0])
        exporter.export_serving(os.path.join(folder, "serving"))
        with tf.Session(graph=tf.Graph()) as sess:
            tf.saved_model.loader.load(sess, ["serve"], os.path.join(folder, "serving"))
            result["served"] = sess.run("prob:0", {"image:0": IMAGES[:3]})
        exporter.export_compact(os.path.join(folder, "compact.pb"))
        with tf.Session(graph=tf.Graph()) as sess, open(os.path.join(folder, "compact.pb"), "rb") as file:
            tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
            result["compact"] = sess.run("prob:0", {"image:0": IMAGES[:3]})
    return result


def case_staged_input_and_accumulated_gradients():
    with tempfile.TemporaryDirectory() as folder:
        data = tp.StagingInput(tp.QueueInput(batches()), device="/cpu:0")
        return train(folder, data, tp.SimpleTrainer(), Model(accumulate=True))[1]


def case_layers_in_a_tower():
    x = tf.constant(IMAGES[:2])
    with TowerContext("", is_training=True):
        outputs = [
            tp.Conv2D("strided", x, 2, 3, strides=4),
            tp.Conv2DTranspose("up", x[:, :2, :2], 1, 3, strides=2),
            tp.FixedUnPooling("unpool", x[:, :2, :2], 2),
            tp.LayerNorm("layer", x)[:, 0, 0],
            tp.InstanceNorm("instance", x)[:, 0, 0],
            tp.BatchNorm("internal", x, ema_update="internal")[:, 0, 0],
            tp.BatchRenorm("renorm", x, rmax=3.0, dmax=5.0)[:, 0, 0],
            tp.PReLU("prelu", x)[:, 0, 0],
        ]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        overwrite(sess, tf.trainable_variables())
        return describe(tf.global_variables()), sess.run(outputs)
