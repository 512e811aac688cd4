"""The Object Detection API: SSD and Faster R-CNN train, evaluate and export, by its own entry points."""

REQUIRES = [
    "tf-models-research-object-detection==2.8.0.post1",
    "tf-slim==1.1.0",
    "six==1.17.0",
    "absl-py==2.1.0",
    "pycocotools==2.0.11",
    "lvis==0.5.3",
]

import functools
import io
import os
import sys
import tempfile
import types

import numpy as np
import object_detection
import tensorflow as tf
from PIL import Image

sys.path.append(os.path.dirname(object_detection.__file__))  # For slim's `nets` and `deployment`.
sys.modules["cv2"] = types.ModuleType("cv2")  # lvis imports OpenCV, to draw with.

from object_detection import exporter, model_hparams, model_lib
from object_detection.builders import dataset_builder, model_builder
from object_detection.legacy import evaluator, trainer
from object_detection.utils import config_util, dataset_util, label_map_util

RTOL, ATOL = 2e-3, 2e-4

# No setting makes this network narrow.
EXTRACTORS = model_builder.FASTER_RCNN_FEATURE_EXTRACTOR_CLASS_MAP
EXTRACTORS["narrow"] = functools.partial(
    EXTRACTORS["faster_rcnn_inception_v2"], depth_multiplier=0.01, min_depth=4
)

LAYERS = "regularizer { l2_regularizer { weight: 0.001 } } initializer { truncated_normal_initializer {} }"
SUPPRESSION = """batch_non_max_suppression {
  iou_threshold: 0.5 max_detections_per_class: 4 max_total_detections: 6
}"""
SSD = """ssd {
  num_classes: 2 freeze_batchnorm: true
  image_resizer { fixed_shape_resizer { height: 48 width: 48 } }
  feature_extractor {
    type: "ssd_mobilenet_v1" depth_multiplier: 0.01 min_depth: 4 num_layers: 2
    conv_hyperparams { activation: RELU_6 %(layers)s batch_norm { scale: true } }
  }
  box_coder { faster_rcnn_box_coder {} }
  matcher { argmax_matcher { force_match_for_each_row: true } }
  similarity_calculator { iou_similarity {} }
  anchor_generator { ssd_anchor_generator {
    num_layers: 2 aspect_ratios: [1, 2] min_scale: 0.45 reduce_boxes_in_lowest_layer: false
  } }
  box_predictor { convolutional_box_predictor { use_dropout: false conv_hyperparams { %(layers)s } } }
  loss {
    classification_loss { weighted_sigmoid {} } localization_loss { weighted_smooth_l1 {} }
    hard_example_miner { num_hard_examples: 20 iou_threshold: 0.99 max_negatives_per_positive: 3 }
  }
  post_processing { %(suppression)s score_converter: SIGMOID }
}""" % {"layers": LAYERS, "suppression": SUPPRESSION}
# Both samplers have room for every box, so their random order does not matter.
FASTER_RCNN = """faster_rcnn {
  num_classes: 2
  image_resizer { keep_aspect_ratio_resizer { min_dimension: 48 max_dimension: 64 } }
  feature_extractor { type: "narrow" first_stage_features_stride: 16 }
  first_stage_anchor_generator {
    grid_anchor_generator { height: 24 width: 24 scales: [1] aspect_ratios: [0.7, 1.5] }
  }
  first_stage_box_predictor_conv_hyperparams { %(layers)s } first_stage_box_predictor_depth: 4
  first_stage_max_proposals: 8 second_stage_batch_size: 8 second_stage_balance_fraction: 1
  initial_crop_size: 4 maxpool_kernel_size: 2 maxpool_stride: 2
  second_stage_box_predictor { mask_rcnn_box_predictor { fc_hyperparams { op: FC %(layers)s } } }
  second_stage_post_processing { %(suppression)s score_converter: SOFTMAX }
}""" % {"layers": LAYERS, "suppression": SUPPRESSION}
PIPELINE = """
model { %(model)s }
train_config {
  batch_size: %(batch)d num_steps: 2 max_number_of_boxes: 3 gradient_clipping_by_norm: 10
  batch_queue_capacity: 2 num_batch_queue_threads: 1 prefetch_queue_capacity: 1
  fine_tune_checkpoint: "%(folder)s/start" fine_tune_checkpoint_type: "detection"
  load_all_detection_checkpoint_vars: true
  data_augmentation_options { random_horizontal_flip { probability: 1 } }
  optimizer {
    use_moving_average: false
    momentum_optimizer { learning_rate { constant_learning_rate { learning_rate: 0.002 } } }
  }
}
train_input_reader { %(reader)s }
eval_config { num_examples: 4 num_visualizations: 1 max_evals: 1 }
eval_input_reader { %(reader)s }
"""
READER = """
label_map_path: "%(folder)s/labels.pbtxt" shuffle: false num_readers: 1 max_number_of_boxes: 3
tf_record_input_reader { input_path: "%(folder)s/images.record" }
"""


def examples():
    """Four noisy images, each with a red and a green box."""
    rng = np.random.RandomState(0)
    for number in range(4):
        pixels = rng.randint(0, 120, (40, 50, 3)).astype(np.uint8)
        corners = rng.uniform(0.05, 0.4, (2, 2))
        boxes = np.hstack([corners, corners + rng.uniform(0.35, 0.55, (2, 2))])
        for colour, (top, left, bottom, right) in enumerate((boxes * [40, 50, 40, 50]).astype(int)):
            pixels[top:bottom, left:right, colour] += 130
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "PNG")
        features = {
            "image/encoded": dataset_util.bytes_feature(file.getvalue()),
            "image/format": dataset_util.bytes_feature(b"png"),
            "image/source_id": dataset_util.bytes_feature(b"%d" % number),
            "image/object/class/text": dataset_util.bytes_list_feature([b"red", b"green"]),
        }
        for name, column in zip(["ymin", "xmin", "ymax", "xmax"], boxes.T):
            features["image/object/bbox/" + name] = dataset_util.float_list_feature(column)
        yield pixels, tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()


def prepare(folder, model, batch):
    """Writes the data, the pipeline, and a checkpoint from NumPy's numbers to start from."""
    with tf.python_io.TFRecordWriter(folder + "/images.record") as writer:
        for _, record in examples():
            writer.write(record)
    with open(folder + "/labels.pbtxt", "w") as file:
        file.write('item { id: 1 name: "red" } item { id: 2 name: "green" }')
    with open(folder + "/pipeline.config", "w") as file:
        file.write(
            PIPELINE
            % {"model": model, "batch": batch, "folder": folder, "reader": READER % {"folder": folder}}
        )
    configs = config_util.get_configs_from_pipeline_file(folder + "/pipeline.config")
    with tf.Graph().as_default(), tf.Session() as session:
        detector = model_builder.build(configs["model"], is_training=False)
        detector.predict(*detector.preprocess(tf.zeros([1, 40, 50, 3])))
        rng, feed = np.random.RandomState(1), {}
        for variable in sorted(tf.global_variables(), key=lambda v: v.name):
            shape = variable.shape.as_list()
            fan_in = np.prod(shape[:2] if "depthwise_weights" in variable.name else shape[:-1])
            value = rng.normal(0, 1.2 * fan_in**-0.5 if len(shape) > 1 else 0.1, shape)
            offset = {"gamma": 1, "moving_variance": 1, "beta": 0.2}.get(variable.op.name.split("/")[-1], 0)
            feed[variable.initial_value] = value * (0.1 if "BoxEncoding" in variable.name else 1) + offset
        session.run(tf.global_variables_initializer(), feed)
        tf.train.Saver().save(session, folder + "/start", write_meta_graph=False)
    return configs


def learnt(folder):
    """How far training moved each of the predictors' variables, and all the others."""
    start, end = tf.train.load_checkpoint(folder + "/start"), tf.train.load_checkpoint(folder + "/run")
    names = sorted(start.get_variable_to_shape_map())
    moved = {name: 100 * np.linalg.norm(end.get_tensor(name) - start.get_tensor(name)) for name in names}
    rest = sum(moved.pop(name) for name in names if "Predictor" not in name)
    return [{name: float(value) for name, value in moved.items()}, float(rest), end.get_tensor("global_step")]


def served(folder, feed):
    with tf.Session(graph=tf.Graph()) as session:
        signature = tf.saved_model.loader.load(session, ["serve"], folder).signature_def["serving_default"]
        (given,) = signature.inputs.values()
        wanted = ["detection_boxes", "detection_scores", "detection_classes", "num_detections"]
        outputs = session.run({key: signature.outputs[key].name for key in wanted}, {given.name: feed})
        return [sorted(signature.outputs), outputs]


def with_an_estimator(model, batch):
    """What model_main.py does."""
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder, model, batch)
        made = model_lib.create_estimator_and_inputs(
            tf.estimator.RunConfig(folder + "/run"),
            model_hparams.create_hparams(),
            folder + "/pipeline.config",
        )
        parts = [
            "train_input_fn",
            "eval_input_fns",
            "eval_on_train_input_fn",
            "predict_input_fn",
            "train_steps",
        ]
        training, evaluations = model_lib.create_train_and_eval_specs(*[made[part] for part in parts])
        metrics, (exported,) = tf.estimator.train_and_evaluate(made["estimator"], training, evaluations[0])
        return {
            "learnt": learnt(folder),
            "names": sorted(metrics),
            "metrics": {
                name: float(value) for name, value in metrics.items() if not isinstance(value, bytes)
            },
            "served": served(exported.decode(), next(examples())[1]),
        }


def with_the_legacy_scripts(model, batch):
    """What legacy/train.py, legacy/eval.py and export_inference_graph.py do."""

    def reader(config):
        return lambda: dataset_builder.make_initializable_iterator(dataset_builder.build(config)).get_next()

    with tempfile.TemporaryDirectory() as folder:
        configs = prepare(folder, model, batch)
        # The summary thread takes a batch at a time of its own, so all batches are made the same.
        configs["train_input_config"].sample_1_of_n_examples = 4 // batch
        build = functools.partial(model_builder.build, configs["model"])
        trainer.train(
            reader(configs["train_input_config"]),
            lambda: build(True),
            configs["train_config"],
            "",
            0,
            1,
            1,
            True,
            0,
            "lonely_worker",
            True,
            folder + "/run",
        )
        with tf.Graph().as_default():
            categories = label_map_util.create_categories_from_labelmap(folder + "/labels.pbtxt")
            metrics = evaluator.evaluate(
                reader(configs["eval_input_config"]),
                lambda: build(False),
                configs["eval_config"],
                categories,
                folder + "/run",
                folder + "/eval",
            )
        with tf.Graph().as_default():
            exporter.export_inference_graph(
                "image_tensor",
                config_util.create_pipeline_proto_from_configs(configs),
                tf.train.latest_checkpoint(folder + "/run"),
                folder + "/out",
            )
        images = [pixels for pixels, _ in examples()][:2]
        with (
            tf.Session(graph=tf.Graph()) as session,
            open(folder + "/out/frozen_inference_graph.pb", "rb") as file,
        ):
            tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
            frozen = session.run(["detection_boxes:0", "detection_scores:0"], {"image_tensor:0": images})
        return {
            "learnt": learnt(folder),
            "metrics": {name: float(value) for name, value in metrics.items()},
            "files": sorted({name.split(".")[0] for name in os.listdir(folder + "/out")}),
            "frozen": frozen,
            "served": served(folder + "/out/saved_model", images),
        }


def case_ssd_with_an_estimator():
    return with_an_estimator(SSD, 2)


def case_faster_rcnn_with_an_estimator():
    return with_an_estimator(FASTER_RCNN, 1)


def case_ssd_with_the_legacy_scripts():
    return with_the_legacy_scripts(SSD, 2)


def case_faster_rcnn_with_the_legacy_scripts():
    return with_the_legacy_scripts(FASTER_RCNN, 1)
