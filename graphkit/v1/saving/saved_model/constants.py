"""The names that SavedModels use for files, collections, tags and signatures."""

from graphkit.v1.api import export_value

ASSETS_DIRECTORY = "assets"
ASSETS_KEY = "saved_model_assets"
INIT_OP_SIGNATURE_KEY = "__saved_model_init_op"
LEGACY_INIT_OP_KEY = "legacy_init_op"
MAIN_OP_KEY = "saved_model_main_op"
SAVED_MODEL_FILENAME_PB = "saved_model.pb"
SAVED_MODEL_FILENAME_PBTXT = "saved_model.pbtxt"
TRAIN_OP_KEY = "saved_model_train_op"
TRAIN_OP_SIGNATURE_KEY = "__saved_model_train_op"
VARIABLES_DIRECTORY = VARIABLES_FILENAME = "variables"

SERVING = "serve"
DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"
SUPERVISED_TRAIN_METHOD_NAME = "tensorflow/supervised/training"
SUPERVISED_EVAL_METHOD_NAME = "tensorflow/supervised/eval"

_BY_MODULE: dict[str, dict[str, str | int]] = {
    "constants": {
        "ASSETS_DIRECTORY": ASSETS_DIRECTORY,
        "ASSETS_KEY": ASSETS_KEY,
        "EXTRA_ASSETS_DIRECTORY": "assets.extra",
        "INIT_OP_SIGNATURE_KEY": INIT_OP_SIGNATURE_KEY,
        "LEGACY_INIT_OP_KEY": LEGACY_INIT_OP_KEY,
        "MAIN_OP_KEY": MAIN_OP_KEY,
        "SAVED_MODEL_FILENAME_PB": SAVED_MODEL_FILENAME_PB,
        "SAVED_MODEL_FILENAME_PBTXT": SAVED_MODEL_FILENAME_PBTXT,
        "SAVED_MODEL_SCHEMA_VERSION": 1,
        "TRAIN_OP_KEY": TRAIN_OP_KEY,
        "TRAIN_OP_SIGNATURE_KEY": TRAIN_OP_SIGNATURE_KEY,
        "VARIABLES_DIRECTORY": VARIABLES_DIRECTORY,
        "VARIABLES_FILENAME": VARIABLES_FILENAME,
    },
    "tag_constants": {"SERVING": SERVING, "TRAINING": "train", "EVAL": "eval", "GPU": "gpu", "TPU": "tpu"},
    "signature_constants": {
        "DEFAULT_SERVING_SIGNATURE_DEF_KEY": DEFAULT_SERVING_SIGNATURE_DEF_KEY,
        "DEFAULT_TRAIN_SIGNATURE_DEF_KEY": "train",
        "DEFAULT_EVAL_SIGNATURE_DEF_KEY": "eval",
        "CLASSIFY_INPUTS": "inputs",
        "CLASSIFY_METHOD_NAME": CLASSIFY_METHOD_NAME,
        "CLASSIFY_OUTPUT_CLASSES": "classes",
        "CLASSIFY_OUTPUT_SCORES": "scores",
        "PREDICT_INPUTS": "inputs",
        "PREDICT_METHOD_NAME": PREDICT_METHOD_NAME,
        "PREDICT_OUTPUTS": "outputs",
        "REGRESS_INPUTS": "inputs",
        "REGRESS_METHOD_NAME": REGRESS_METHOD_NAME,
        "REGRESS_OUTPUTS": "outputs",
        "SUPERVISED_TRAIN_METHOD_NAME": SUPERVISED_TRAIN_METHOD_NAME,
        "SUPERVISED_EVAL_METHOD_NAME": SUPERVISED_EVAL_METHOD_NAME,
    },
}
for _module, _values in _BY_MODULE.items():
    for _name, _value in _values.items():
        export_value(f"python.saved_model.{_module}.{_name}", _value)
