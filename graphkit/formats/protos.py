"""Every protobuf class of TensorFlow 1, loaded on first use: `protos.GraphDef`, `protos.Example`.

TensorBoard ships most of the schemas. The rest are declared from the table below, in a protobuf package
of their own, so that they can share a process with real TensorFlow. The bytes are TensorFlow's.
"""

from __future__ import annotations

import functools
import importlib
import threading
from typing import Any

# TensorBoard's module -> the messages and enums that are taken from it.
_SHIPPED = {
    "attr_value": "AttrValue NameAttrList",
    "cluster": "ClusterDef JobDef",
    "config": "CallableOptions ConfigProto GPUOptions GraphOptions OptimizerOptions RunMetadata RunOptions "
    "ThreadPoolOptionProto",
    "cost_graph": "CostGraphDef",
    "debug": "DebugOptions",
    "event": "Event LogMessage SessionLog TaggedRunMetadata",
    "function": "FunctionDef FunctionDefLibrary GradientDef",
    "graph": "GraphDef",
    "histogram": "HistogramProto",
    "meta_graph": "CollectionDef MetaGraphDef SignatureDef TensorInfo",
    "node_def": "NodeDef",
    "op_def": "OpDef OpList",
    "rewriter_config": "RewriterConfig",
    "saved_object_graph": "SavedObjectGraph",
    "saver": "SaverDef",
    "step_stats": "DeviceStepStats NodeExecStats StepStats",
    "summary": "Summary SummaryDescription SummaryMetadata",
    "tensor": "TensorProto",
    "tensor_shape": "TensorShapeProto",
    "trackable_object_graph": "TrackableObjectGraph",
    "types": "DataType",
    "variable": "SaveSliceInfoDef VariableAggregation VariableDef VariableSynchronization",
    "versions": "VersionDef",
}
_MODULE_OF = {name: module for module, names in _SHIPPED.items() for name in names.split()}

# Message -> its fields, each as "number type name". `T[]` is repeated, `T{K}` is a map from K, which
# is string if left out, and a fourth word names the field's oneof.
_DECLARED = {
    "SavedModel": "1 int64 saved_model_schema_version, 2 MetaGraphDef[] meta_graphs",
    "CheckpointState": "1 string model_checkpoint_path, 2 string[] all_model_checkpoint_paths, "
    "3 double[] all_model_checkpoint_timestamps, 4 double last_preserved_timestamp",
    "TensorSliceExtent": "1 int64 start, 2 int64 length has_length",
    "TensorSliceProto": "1 TensorSliceExtent[] extent",
    "BundleHeaderProto": "1 int32 num_shards, 2 Endianness endianness, 3 VersionDef version",
    "BundleEntryProto": "1 DataType dtype, 2 TensorShapeProto shape, 3 int32 shard_id, 4 int64 offset, "
    "5 int64 size, 6 fixed32 crc32c, 7 TensorSliceProto[] slices",
    "SavedSliceMeta": "1 string name, 2 TensorShapeProto shape, 3 DataType type, 4 TensorSliceProto[] slice",
    "SavedTensorSliceMeta": "1 SavedSliceMeta[] tensor, 2 VersionDef versions",
    "SavedSlice": "1 string name, 2 TensorSliceProto slice, 3 TensorProto data",
    "SavedTensorSlices": "1 SavedTensorSliceMeta meta, 2 SavedSlice data",
    "NamedTensorProto": "1 string name, 2 TensorProto tensor",
    "ReaderBaseState": "1 int64 work_started, 2 int64 work_finished, 3 int64 num_records_produced, "
    "4 bytes current_work",
    "BytesList": "1 bytes[] value",
    "FloatList": "1 float[] value",
    "Int64List": "1 int64[] value",
    "BoolList": "1 bool[] value",
    "HParamType": "1 int64 int64_value kind, 2 float float_value kind, 3 bytes bytes_value kind, "
    "4 Int64List int64_list kind, 5 FloatList float_list kind, 6 BytesList bytes_list kind, "
    "7 bool bool_value kind, 8 BoolList bool_list kind",
    "HParamDef": "1 HParamType{} hparam",
    "Feature": "1 BytesList bytes_list kind, 2 FloatList float_list kind, 3 Int64List int64_list kind",
    "Features": "1 Feature{} feature",
    "FeatureList": "1 Feature[] feature",
    "FeatureLists": "1 FeatureList{} feature_list",
    "Example": "1 Features features",
    "SequenceExample": "1 Features context, 2 FeatureLists feature_lists",
    "QueueRunnerDef": "1 string queue_name, 2 string[] enqueue_op_name, 3 string close_op_name, "
    "4 string cancel_op_name, 5 Code[] queue_closed_exception_types",
    "ValuesDef": "1 string[] values, 2 string{} external_values",
    "ControlFlowContextDef": "1 CondContextDef cond_ctxt ctxt, 2 WhileContextDef while_ctxt ctxt",
    "CondContextDef": "1 string context_name, 2 string pred_name, 3 string pivot_name, 4 int32 branch, "
    "5 ValuesDef values_def, 6 ControlFlowContextDef[] nested_contexts",
    "WhileContextDef": "1 string context_name, 2 int32 parallel_iterations, 3 bool back_prop, "
    "4 bool swap_memory, 5 string pivot_name, 6 string pivot_for_pred_name, 7 string pivot_for_body_name, "
    "8 string[] loop_exit_names, 9 ValuesDef values_def, 10 string[] loop_enter_names, "
    "11 string maximum_iterations_name, 12 ControlFlowContextDef[] nested_contexts",
    "InterconnectLink": "1 int32 device_id, 2 string type, 3 int32 strength",
    "LocalLinks": "1 InterconnectLink[] link",
    "DeviceLocality": "1 int32 bus_id, 2 int32 numa_node, 3 LocalLinks links",
    "DeviceAttributes": "1 string name, 2 string device_type, 4 int64 memory_limit, "
    "5 DeviceLocality locality, 6 fixed64 incarnation, 7 string physical_device_desc",
    "ServerDef": "1 ClusterDef cluster, 2 string job_name, 3 int32 task_index, "
    "4 ConfigProto default_session_config, 5 string protocol",
}
# Enum -> its values, numbered from zero.
_DECLARED_ENUMS = {
    "Endianness": "LITTLE BIG",
    "Code": "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS "
    "PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL "
    "UNAVAILABLE DATA_LOSS UNAUTHENTICATED",
}
# An `Any` in a file names its message in full, so these are in TensorFlow's package.
_PACKED = {"AssetFileDef": "1 TensorInfo tensor_info, 2 string filename"}
_PACKAGE = "graphkit"
_lock = threading.RLock()


def _shipped(name: str) -> Any:
    return getattr(importlib.import_module(f"tensorboard.compat.proto.{_MODULE_OF[name]}_pb2"), name)


def _add_field(file: Any, message: Any, number: str, kind: str, name: str, oneof: str = "") -> None:
    field = message.field.add(name=name, number=int(number))
    field.label = field.LABEL_REPEATED if kind.endswith(("]", "}")) else field.LABEL_OPTIONAL
    if oneof:
        if not message.oneof_decl:
            message.oneof_decl.add(name=oneof)
        field.oneof_index = 0
    base, is_map, key = kind.rstrip("[]}").partition("{")
    if is_map:
        entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        _add_field(file, entry, "1", key or "string", "key")
        _add_field(file, entry, "2", base, "value")
        field.type_name = f".{file.package}.{message.name}.{entry.name}"
    elif base in _MODULE_OF:
        descriptor = _shipped(base).DESCRIPTOR
        field.type_name = f".{descriptor.full_name}"
        if descriptor.file.name not in file.dependency:
            file.dependency.append(descriptor.file.name)
    elif base.islower():
        field.type = getattr(field, f"TYPE_{base.upper()}")
    else:
        field.type_name = f".{file.package}.{base}"


def declare(
    title: str, module: str, messages: dict[str, str], enums: dict[str, str], package: str = _PACKAGE
) -> dict[str, Any]:
    """The classes for tables like those above. `module` is where they are looked up."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

    file = descriptor_pb2.FileDescriptorProto(
        name=f"graphkit/{title}.proto", package=package, syntax="proto3"
    )
    for name, values in enums.items():
        enum = file.enum_type.add(name=name)
        for number, value in enumerate(values.split()):
            enum.value.add(name=value, number=number)
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field in fields.split(", "):
            _add_field(file, message, *field.split())
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    classes = {name: message_factory.GetMessageClass(added.message_types_by_name[name]) for name in messages}
    for cls in classes.values():
        cls.__module__ = module  # So that messages pickle.
    return classes | {name: EnumTypeWrapper(added.enum_types_by_name[name]) for name in enums}


@functools.cache
def _declared() -> dict[str, Any]:
    packed = declare("packed", __name__, _PACKED, {}, "tensorflow")
    return declare("tf1", __name__, _DECLARED, _DECLARED_ENUMS) | packed


def tensorflow_name(descriptor: Any) -> str:
    """A message's full name: in TensorFlow's package, if it is one of these."""
    package, _, name = descriptor.full_name.rpartition(".")
    is_ours = package == _PACKAGE or (package == "tensorboard" and name in _MODULE_OF)
    return f"tensorflow.{name}" if is_ours else descriptor.full_name


def __getattr__(name: str) -> Any:
    if not any(name in table for table in (_MODULE_OF, _DECLARED, _DECLARED_ENUMS, _PACKED)):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with _lock:
        globals()[name] = _shipped(name) if name in _MODULE_OF else _declared()[name]
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_MODULE_OF, *_DECLARED, *_PACKED])
