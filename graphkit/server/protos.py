"""TensorFlow Serving's messages, as a table for `formats.protos.declare`. The bytes are its own."""

from __future__ import annotations

import functools
import threading
from typing import Any

from graphkit.formats import protos

# Only the wire format counts. So an `Example` stays the bytes that a graph takes, messages of one layout
# share a class, and the enums of responses are integers.
_MESSAGES = {
    "Int64Value": "1 int64 value",
    "BoolValue": "1 bool value",
    "StringValue": "1 string value",
    "Packed": "1 string type_url, 2 bytes value",  # google.protobuf.Any
    "ModelSpec": "1 string name, 3 string signature_name, 2 Int64Value version version_choice, "
    "4 string version_label version_choice",
    # PredictionService
    "PredictRequest": "1 ModelSpec model_spec, 2 TensorProto{} inputs, 3 string[] output_filter",
    "PredictResponse": "1 TensorProto{} outputs, 2 ModelSpec model_spec",
    "ExampleList": "1 bytes[] examples, 2 bytes context",
    "Input": "1 ExampleList example_list kind, 2 ExampleList example_list_with_context kind",
    "ExamplesRequest": "1 ModelSpec model_spec, 2 Input input",  # Of Classify and of Regress.
    "Class": "1 string label, 2 float score",
    "Classifications": "1 Class[] classes",
    "ClassificationResult": "1 Classifications[] classifications",
    "ClassificationResponse": "1 ClassificationResult result, 2 ModelSpec model_spec",
    "Regression": "1 float value",
    "RegressionResult": "1 Regression[] regressions",
    "RegressionResponse": "1 RegressionResult result, 2 ModelSpec model_spec",
    "InferenceTask": "1 ModelSpec model_spec, 2 string method_name",
    "InferenceResult": "1 ModelSpec model_spec, 2 ClassificationResult classification_result result, "
    "3 RegressionResult regression_result result",
    "MultiInferenceRequest": "1 InferenceTask[] tasks, 2 Input input",
    "MultiInferenceResponse": "1 InferenceResult[] results",
    "SignatureDefMap": "1 SignatureDef{} signature_def",
    "GetModelMetadataRequest": "1 ModelSpec model_spec, 2 string[] metadata_field",
    "GetModelMetadataResponse": "1 ModelSpec model_spec, 2 Packed{} metadata",
    # ModelService, and gRPC's health check
    "StatusProto": "1 int32 error_code, 2 string error_message",
    "GetModelStatusRequest": "1 ModelSpec model_spec",
    "ModelVersionStatus": "1 int64 version, 2 int32 state, 3 StatusProto status",
    "GetModelStatusResponse": "1 ModelVersionStatus[] model_version_status",
    "ReloadConfigRequest": "1 ModelServerConfig config",
    "ReloadConfigResponse": "1 StatusProto status",
    "HealthCheckRequest": "1 string service",
    "HealthCheckResponse": "1 int32 status",
    # Warm-up records
    "PredictLog": "1 PredictRequest request",
    "ExamplesLog": "1 ExamplesRequest request",
    "MultiInferenceLog": "1 MultiInferenceRequest request",
    "PredictionLog": "2 ExamplesLog classify_log log_type, 3 ExamplesLog regress_log log_type, "
    "4 MultiInferenceLog multi_inference_log log_type, 6 PredictLog predict_log log_type",
    # Configuration files
    "Latest": "1 uint32 num_versions",
    "All": "1 bool unused",
    "Specific": "1 int64[] versions",
    "VersionPolicy": "100 Latest latest choice, 101 All all choice, 102 Specific specific choice",
    "LogCollectorConfig": "1 string type, 2 string filename_prefix",
    "SamplingConfig": "1 double sampling_rate",
    "LoggingConfig": "1 LogCollectorConfig log_collector_config, 2 SamplingConfig sampling_config",
    "ModelConfig": "1 string name, 2 string base_path, 3 ModelType model_type, 4 string model_platform, "
    "6 LoggingConfig logging_config, 7 VersionPolicy model_version_policy, 8 int64{} version_labels",
    "ModelConfigList": "1 ModelConfig[] config",
    "ModelServerConfig": "1 ModelConfigList model_config_list",
    "BatchingParameters": "1 Int64Value max_batch_size, 2 Int64Value batch_timeout_micros, "
    "3 Int64Value max_enqueued_batches, 4 Int64Value num_batch_threads, 5 StringValue thread_pool_name, "
    "6 int64[] allowed_batch_sizes, 7 bool pad_variable_length_inputs, "
    "8 BoolValue enable_large_batch_splitting, 9 Int64Value max_execution_batch_size",
    "PrometheusConfig": "1 bool enable, 2 string path",
    "MonitoringConfig": "1 PrometheusConfig prometheus_config",
    "SSLConfig": "1 string server_key, 2 string server_cert, 3 string custom_ca, 4 bool client_verify",
}
_ENUMS = {"ModelType": "MODEL_TYPE_UNSPECIFIED TENSORFLOW OTHER"}
_lock = threading.Lock()


@functools.cache
def _declared() -> dict[str, Any]:
    return protos.declare("serving", __name__, _MESSAGES, _ENUMS, "graphkit.serving")


def __getattr__(name: str) -> Any:
    if name not in _MESSAGES and name not in _ENUMS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with _lock:
        globals().update(_declared())
    return globals()[name]
