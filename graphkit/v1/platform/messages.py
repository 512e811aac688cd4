"""Protobuf classes under TensorFlow's names: `tf.train.Example`, `tf.ConfigProto`, `graph_pb2.GraphDef`."""

from __future__ import annotations

import functools
import importlib
import inspect
import keyword
import types
from typing import Any

from graphkit.formats import protos
from graphkit.v1.api import export_lazy

# TensorFlow's package -> its modules that TensorBoard ships whole.
_SHIPPED = {
    "core.framework": "allocation_description api_def attr_value cost_graph function graph node_def op_def "
    "resource_handle step_stats summary tensor tensor_description tensor_shape types variable versions",
    "core.protobuf": "cluster config debug graph_debug_info meta_graph rewriter_config "
    "saved_object_graph saver struct trackable_object_graph verifier_config",
    "core.util": "event",
}
# TensorFlow's module -> its classes that come from `protos`. Public names are aliases of these.
_CLASSES = {
    "core.example.example": "Example SequenceExample",
    "core.example.feature": "BytesList Feature FeatureList FeatureLists Features FloatList Int64List",
    "core.framework.attr_value": "AttrValue NameAttrList",
    "core.framework.device_attributes": "DeviceAttributes DeviceLocality InterconnectLink LocalLinks",
    "core.framework.graph": "GraphDef",
    "core.framework.node_def": "NodeDef",
    "core.framework.summary": "HistogramProto Summary SummaryDescription SummaryMetadata",
    "core.framework.tensor_slice": "TensorSliceProto",
    "core.protobuf.cluster": "ClusterDef JobDef",
    "core.protobuf.config": "ConfigProto GPUOptions GraphOptions OptimizerOptions RunMetadata RunOptions",
    "core.protobuf.control_flow": "CondContextDef ControlFlowContextDef ValuesDef WhileContextDef",
    "core.protobuf.meta_graph": "AssetFileDef MetaGraphDef TensorInfo",
    "core.protobuf.named_tensor": "NamedTensorProto",
    "core.protobuf.queue_runner": "QueueRunnerDef",
    "core.protobuf.saved_model": "SavedModel",
    "core.protobuf.saver": "SaverDef",
    "core.protobuf.tensor_bundle": "BundleEntryProto BundleHeaderProto",
    "core.protobuf.tensorflow_server": "ServerDef",
    "core.util.event": "Event LogMessage SessionLog TaggedRunMetadata",
    "core.util.saved_tensor_slice": "SavedSlice SavedSliceMeta SavedTensorSliceMeta SavedTensorSlices",
    "python.training.checkpoint_state": "CheckpointState",
}
_DOCS = {
    "BytesList": "Byte strings for a `Feature`: `BytesList(value=[b'cat'])`. Text must be encoded first.",
    "ConfigProto": "A session's settings, such as `allow_soft_placement`. Thread counts change nothing.",
    "Example": "One record of named features. `SerializeToString()` gives the bytes for a TFRecord file.",
    "Feature": "One feature of an `Example`: either a `bytes_list`, a `float_list` or an `int64_list`.",
    "Features": "The features of an `Example` by name: `Features(feature={'label': Feature(...)})`.",
    "FloatList": "A flat list of numbers for a `Feature`, which are stored as float32.",
    "GPUOptions": "The GPU settings in a `ConfigProto`, such as `allow_growth`.",
    "GraphDef": "A graph's nodes as a message. Fill it by `ParseFromString`, then call `import_graph_def`.",
    "Int64List": "A flat list of integers for a `Feature`. Even a single one goes in a list.",
    "NodeDef": "One node of a `GraphDef`: its name, op type, inputs, device and attributes.",
    "Summary": "Tagged values for `FileWriter.add_summary`, such as `Summary.Value(tag=t, simple_value=x)`.",
}


def _message(name: str) -> Any:
    """A protobuf class. The common ones get a docstring, and a signature that lists their fields."""
    message = getattr(protos, name)
    if name in _DOCS:
        fields = [field.name for field in message.DESCRIPTOR.fields if not keyword.iskeyword(field.name)]
        message.__doc__ = _DOCS[name]
        message.__signature__ = inspect.Signature(
            [inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=None) for field in fields]
        )
    return message


def _shipped(module: str) -> types.ModuleType:
    return importlib.import_module(f"tensorboard.compat.proto.{module}_pb2")


for _package, _modules in _SHIPPED.items():
    for _module in _modules.split():
        export_lazy(f"{_package}.{_module}_pb2", functools.partial(_shipped, _module))
for _module, _names in _CLASSES.items():
    for _name in _names.split():
        export_lazy(f"{_module}_pb2.{_name}", functools.partial(_message, _name))
