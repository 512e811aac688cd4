"""`tf.saved_model.load_v2` in graph mode: a SavedModel's signatures as functions."""

from __future__ import annotations

import os
from types import MappingProxyType
from typing import Any

from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation
from graphkit.v1.api import export
from graphkit.v1.saving import meta_graph
from graphkit.v1.saving.saved_model import loader
from graphkit.v1.tensors.specs import TensorSpec
from graphkit.v1.tools import wrapping
from graphkit.v1.tools.eager_loading import EagerModel


class LoadedModel:
    """The initializers of the default graph's variables and tables restore it."""

    def __init__(self, source: loader.SavedModelLoader, described: Any) -> None:
        self._whole = wrapping.trace(
            lambda: meta_graph.load(described, clear_devices=True) and None, [], "saved_model"
        )
        self.graph, self.prune = self._whole.graph, self._whole.prune
        self.tensorflow_version = described.meta_info_def.tensorflow_version
        self.tensorflow_git_version = described.meta_info_def.tensorflow_git_version
        self._has_objects = described.HasField("object_graph_def")
        restore, saver = None, described.saver_def
        if described.HasField("saver_def"):
            restore = self._initializer(
                {saver.filename_tensor_name: source.variables_path}, [saver.restore_op_name]
            )
        assets = loader.get_asset_tensors(source.export_dir, described)
        usual = [variable.initializer for variable in self.graph.get_collection(GraphKeys.LOCAL_VARIABLES)]
        usual += self.graph.get_collection(GraphKeys.TABLE_INITIALIZERS)
        with self.graph.as_default():
            own = loader.get_init_op(described)
        self.graph.lift_variables(restore)
        self._initializer(assets, usual if own is None else [own], restore)
        self.variables, self.asset_paths = list(self.graph.variables), [*map(os.fsdecode, assets.values())]
        signatures = {
            key: x for key, x in described.signature_def.items() if not key.startswith("__saved_model_")
        }
        self.signatures = MappingProxyType(
            {key: self._function(key, signatures[key]) for key in sorted(signatures)}
        )

    def _initializer(
        self, feeds: dict[str, Any], targets: list[Any], after: Operation | None = None
    ) -> Operation:
        graph, ops = get_default_graph(), [self.graph.as_graph_element(target) for target in targets]
        with graph.control_dependencies(None), graph.control_dependencies([after] if after else []):
            function = self.prune(list(feeds), [getattr(op, "op", op) for op in ops], "initialize")
            op = function(*map(constant, feeds.values()))
        graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, op)
        return op

    def _function(self, key: str, signature: Any) -> wrapping.WrappedFunction:
        names = sorted(signature.inputs)
        function = self.prune(
            [signature.inputs[name] for name in names], dict(signature.outputs), "signature"
        )
        if len(function.inputs) != len(names):
            raise UnsupportedError(f"The signature '{key}' has a sparse input, which load_v2 cannot take")
        specs = {name: TensorSpec(x.shape, x.dtype, name) for name, x in zip(names, function.inputs)}
        function.keywords, function.positional = names, int(len(names) == 1)
        function.structured_input_signature = (), specs
        return function

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and vars(self).get("_has_objects"):
            raise UnsupportedError(
                f"Of a TensorFlow 2 model graphkit loads only the signatures, and not '{name}'"
            )
        raise AttributeError(f"The loaded model has no attribute '{name}'")


@export("saved_model.load_v2")
def load(export_dir: Any, tags: Any = None) -> LoadedModel | EagerModel:
    source = loader.SavedModelLoader(export_dir)
    graphs = source.saved_model.meta_graphs
    if tags is None and len(graphs) != 1:
        raise ValueError(
            f"Pass tags=, to choose among {[list(graph.meta_info_def.tags) for graph in graphs]}"
        )
    tags = [tags] if isinstance(tags, str) else tags
    kind = LoadedModel if get_default_graph().eager is None else EagerModel
    return kind(source, graphs[0] if tags is None else source.get_meta_graph_def_from_tags(tags))
