# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.estimator.signatures import (ClassificationOutput as ClassificationOutput,
    ExportOutput as ExportOutput, PredictOutput as PredictOutput, RegressionOutput as RegressionOutput,
    ServingInputReceiver as ServingInputReceiver, TensorServingInputReceiver as TensorServingInputReceiver,
    build_parsing_serving_input_receiver_fn as build_parsing_serving_input_receiver_fn,
    build_raw_serving_input_receiver_fn as build_raw_serving_input_receiver_fn)
__all__ = ['ClassificationOutput', 'ExportOutput', 'PredictOutput', 'RegressionOutput',
    'ServingInputReceiver', 'TensorServingInputReceiver', 'build_parsing_serving_input_receiver_fn',
    'build_raw_serving_input_receiver_fn']
