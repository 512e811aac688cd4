# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from . import (builder as builder, constants as constants, experimental as experimental, loader as loader,
    main_op as main_op, signature_constants as signature_constants,
    signature_def_utils as signature_def_utils, tag_constants as tag_constants, utils as utils)
from graphkit.v1.saving.saved_model.builder import (SavedModelBuilder as Builder,
    main_op_with_restore as main_op_with_restore, simple_save as simple_save)
from graphkit.v1.saving.saved_model.loader import (maybe_saved_model_directory as contains_saved_model,
    load as load, maybe_saved_model_directory as maybe_saved_model_directory)
from graphkit.v1.saving.saved_model.signatures import (build_signature_def as build_signature_def,
    build_tensor_info as build_tensor_info, classification_signature_def as classification_signature_def,
    get_tensor_from_tensor_info as get_tensor_from_tensor_info, is_valid_signature as is_valid_signature,
    predict_signature_def as predict_signature_def, regression_signature_def as regression_signature_def)
from graphkit.v1.tools.loading import (load as load_v2)
from graphkit.v1.tools.object_export import (save as save)
__all__ = ['ASSETS_DIRECTORY', 'ASSETS_KEY', 'Builder', 'CLASSIFY_INPUTS', 'CLASSIFY_METHOD_NAME',
    'CLASSIFY_OUTPUT_CLASSES', 'CLASSIFY_OUTPUT_SCORES', 'DEFAULT_SERVING_SIGNATURE_DEF_KEY', 'GPU',
    'LEGACY_INIT_OP_KEY', 'MAIN_OP_KEY', 'PREDICT_INPUTS', 'PREDICT_METHOD_NAME', 'PREDICT_OUTPUTS',
    'REGRESS_INPUTS', 'REGRESS_METHOD_NAME', 'REGRESS_OUTPUTS', 'SAVED_MODEL_FILENAME_PB',
    'SAVED_MODEL_FILENAME_PBTXT', 'SAVED_MODEL_SCHEMA_VERSION', 'SERVING', 'TPU', 'TRAINING',
    'VARIABLES_DIRECTORY', 'VARIABLES_FILENAME', 'build_signature_def', 'build_tensor_info', 'builder',
    'classification_signature_def', 'constants', 'contains_saved_model', 'experimental',
    'get_tensor_from_tensor_info', 'is_valid_signature', 'load', 'load_v2', 'loader', 'main_op',
    'main_op_with_restore', 'maybe_saved_model_directory', 'predict_signature_def',
    'regression_signature_def', 'save', 'signature_constants', 'signature_def_utils', 'simple_save',
    'tag_constants', 'utils']
ASSETS_DIRECTORY: _builtins.str
ASSETS_KEY: _builtins.str
CLASSIFY_INPUTS: _builtins.str
CLASSIFY_METHOD_NAME: _builtins.str
CLASSIFY_OUTPUT_CLASSES: _builtins.str
CLASSIFY_OUTPUT_SCORES: _builtins.str
DEFAULT_SERVING_SIGNATURE_DEF_KEY: _builtins.str
GPU: _builtins.str
LEGACY_INIT_OP_KEY: _builtins.str
MAIN_OP_KEY: _builtins.str
PREDICT_INPUTS: _builtins.str
PREDICT_METHOD_NAME: _builtins.str
PREDICT_OUTPUTS: _builtins.str
REGRESS_INPUTS: _builtins.str
REGRESS_METHOD_NAME: _builtins.str
REGRESS_OUTPUTS: _builtins.str
SAVED_MODEL_FILENAME_PB: _builtins.str
SAVED_MODEL_FILENAME_PBTXT: _builtins.str
SAVED_MODEL_SCHEMA_VERSION: _builtins.int
SERVING: _builtins.str
TPU: _builtins.str
TRAINING: _builtins.str
VARIABLES_DIRECTORY: _builtins.str
VARIABLES_FILENAME: _builtins.str
