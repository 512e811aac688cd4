"""`save_ssd.py ROOT` has the Object Detection API export an SSD as ROOT/ssd_jpeg and ROOT/ssd_pixels."""

import io
import os
import sys
import tempfile

import numpy as np
import object_detection
import served_cases
import tensorflow as tf
from google.protobuf import text_format
from PIL import Image

REQUIRES = ["tf-models-research-object-detection==2.8.0.post1", "tf-slim==1.1.0"]

LAYERS = "regularizer { l2_regularizer { weight: 0.001 } } initializer { truncated_normal_initializer {} }"
PIPELINE = """model { ssd {
  num_classes: 3
  image_resizer { fixed_shape_resizer { height: 64 width: 64 } }
  feature_extractor {
    type: "ssd_mobilenet_v1" depth_multiplier: 0.05 min_depth: 8 num_layers: 3
    conv_hyperparams { activation: RELU_6 LAYERS batch_norm { scale: true } }
  }
  box_coder { faster_rcnn_box_coder {} }
  matcher { argmax_matcher {} }
  similarity_calculator { iou_similarity {} }
  anchor_generator { ssd_anchor_generator { num_layers: 3 aspect_ratios: [1, 2, 0.5] min_scale: 0.3 } }
  box_predictor { convolutional_box_predictor { conv_hyperparams { LAYERS } } }
  loss { classification_loss { weighted_sigmoid {} } localization_loss { weighted_smooth_l1 {} } }
  post_processing {
    batch_non_max_suppression {
      score_threshold: 0.75 iou_threshold: 0.3 max_detections_per_class: 8 max_total_detections: 16
    }
    score_converter: SIGMOID
  }
} }""".replace("LAYERS", LAYERS)


def pictures(count, height, width):
    """Noise with a bright rectangle in each colour."""
    random = np.random.RandomState(count)
    pixels = random.randint(0, 100, (count, height, width, 3)).astype(np.uint8)
    for picture in pixels:
        for colour in range(3):
            top, left = random.randint(0, height // 2), random.randint(0, width // 2)
            picture[top : top + height // 2, left : left + width // 2, colour] += 150
    return pixels


def as_jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG")
    return file.getvalue()


def require_telling(outputs):
    """Suppression must have dropped boxes, and rounding must not be able to change the order of the rest."""
    for scores, raw, count in zip(
        outputs["detection_scores"], outputs["raw_detection_scores"], outputs["num_detections"].astype(int)
    ):
        candidates = np.sort(raw[:, 1:][raw[:, 1:] > 0.75 - 1e-3])
        assert 3 < count < len(candidates), (count, len(candidates))
        assert np.diff(np.sort([0.75, *candidates])).min() > 5e-5, scores


def scale(name):
    """Lets the picture reach the last layer, and keeps scores away from 1."""
    return 0.4 if "Predictor" in name else 1.3 if name.endswith("weights:0") else 1


def save(root, pipeline, names, seed):
    sys.path.append(os.path.dirname(object_detection.__file__))  # For slim's `nets`.
    from object_detection import exporter
    from object_detection.builders import model_builder
    from object_detection.protos import pipeline_pb2

    config = text_format.Parse(pipeline, pipeline_pb2.TrainEvalPipelineConfig())
    batches = [pictures(1, 40, 50), pictures(3, 72, 60)]
    inputs = {
        "image_tensor": batches,
        "encoded_image_string_tensor": [np.array([as_jpeg(x) for x in batch], object) for batch in batches],
    }
    with tempfile.TemporaryDirectory() as scratch:
        with tf.Graph().as_default():
            tf.train.create_global_step()
            detector = model_builder.build(config.model, is_training=False)
            shapes = detector.preprocess(tf.zeros([1, 40, 50, 3]))
            detector.postprocess(detector.predict(*shapes), shapes[1])
            prefix = served_cases.save_drawn(scratch + "/model", seed, scale)
        for name, kind in names.items():
            folder = os.path.join(root, name)
            with tf.Graph().as_default():
                exporter.export_inference_graph(kind, config, prefix, folder)
            yield from served_cases.record(folder, [("serving_default", {"inputs": x}) for x in inputs[kind]])


if __name__ == "__main__":
    kinds = {"ssd_jpeg": "encoded_image_string_tensor", "ssd_pixels": "image_tensor"}
    for case in save(sys.argv[1], PIPELINE, kinds, seed=39):
        require_telling(case.outputs)
