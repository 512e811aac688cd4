"""`contrib.predictor`: a model in a session of its own, as a function from arrays to arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import Graph
from graphkit.runtime.session import Session
from graphkit.v1.api import export, export_value
from graphkit.v1.estimator.estimator import Estimator
from graphkit.v1.estimator.signatures import DEFAULT_SIGNATURE
from graphkit.v1.estimator.spec import ModeKeys
from graphkit.v1.monitoring.preparation import ChiefSessionCreator
from graphkit.v1.monitoring.sessions import MonitoredSession
from graphkit.v1.saving.saved_model import loader
from graphkit.v1.saving.saved_model.signatures import get_tensor_from_tensor_info

_MODULE = "contrib.predictor"
_READER = "contrib.saved_model.python.saved_model.reader"
export_value(f"{_READER}.read_saved_model", lambda saved_model_dir: loader.parse_saved_model(saved_model_dir))
export_value(f"{_READER}.get_saved_model_tag_sets", loader.get_saved_model_tag_sets)
DEFAULT_TAGS = export_value(f"{_MODULE}.saved_model_predictor.DEFAULT_TAGS", "serve")


@export(f"{_MODULE}.predictor.Predictor")
class Predictor:
    _graph: Graph
    _session: Any
    _feed_tensors: dict[str, Any]
    _fetch_tensors: dict[str, Any]

    graph = property(lambda self: self._graph)
    session = property(lambda self: self._session)
    feed_tensors = property(lambda self: self._feed_tensors)
    fetch_tensors = property(lambda self: self._fetch_tensors)

    def _adopt(self, signature: Any) -> None:
        self._feed_tensors, self._fetch_tensors = (
            {key: get_tensor_from_tensor_info(infos[key], self._graph) for key in sorted(infos)}
            for infos in (signature.inputs, signature.outputs)
        )

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        if unknown := input_dict.keys() - self.feed_tensors.keys():
            raise ValueError(
                f"The model has no inputs {sorted(unknown)}. It takes {sorted(self.feed_tensors)}"
            )
        feeds = {self.feed_tensors[key]: value for key, value in input_dict.items() if value is not None}
        return self._session.run(self.fetch_tensors, feeds)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(feeds={self._feed_tensors}, fetches={self._fetch_tensors})"


def _tags(text: str) -> list[str]:
    return [tag.strip() for tag in text.split(",")]


@export(f"{_MODULE}.saved_model_predictor.get_meta_graph_def")
def get_meta_graph_def(saved_model_dir: Any, tags: str) -> Any:
    try:
        return loader.SavedModelLoader(saved_model_dir).get_meta_graph_def_from_tags(_tags(tags))
    except RuntimeError as error:
        raise ValueError(str(error)) from None


@export(f"{_MODULE}.saved_model_predictor.SavedModelPredictor")
class SavedModelPredictor(Predictor):
    def __init__(
        self,
        export_dir: Any,
        signature_def_key: str | None = None,
        signature_def: Any = None,
        input_names: Mapping[str, str] | None = None,
        output_names: Mapping[str, str] | None = None,
        tags: str | None = None,
        graph: Graph | None = None,
        config: Any = None,
    ) -> None:
        choices = [x for x in (signature_def_key, signature_def, input_names) if x is not None]
        if len(choices) > 1 or (input_names is None) != (output_names is None):
            raise ValueError(
                "Give at most one of signature_def_key, signature_def, and input_names with output_names"
            )
        self._graph = graph or Graph()
        with self._graph.as_default():
            self._session = Session(config=config)
            signatures = loader.load(self._session, _tags(tags or DEFAULT_TAGS), export_dir).signature_def
        if input_names is not None and output_names is not None:
            self._feed_tensors, self._fetch_tensors = (
                {key: self._graph.get_tensor_by_name(name) for key, name in names.items()}
                for names in (input_names, output_names)
            )
            return
        key = signature_def_key or DEFAULT_SIGNATURE
        found = [signatures[name] for name in (key, f"default_input_alternative:{key}") if name in signatures]
        if signature_def is None and not found:
            raise ValueError(f"The SavedModel has no signature '{key}'. It has {sorted(signatures)}")
        self._adopt(found[0] if signature_def is None else signature_def)


@export(f"{_MODULE}.core_estimator_predictor.CoreEstimatorPredictor")
class CoreEstimatorPredictor(Predictor):
    def __init__(
        self,
        estimator: Estimator,
        serving_input_receiver_fn: Callable[[], Any],
        output_key: str | None = None,
        graph: Graph | None = None,
        config: Any = None,
    ) -> None:
        self._graph, key = graph or Graph(), output_key or DEFAULT_SIGNATURE
        with self._graph.as_default():
            receiver = serving_input_receiver_fn()
            spec = estimator.model_fn(receiver.features, None, ModeKeys.PREDICT, estimator.config)
            if key not in spec.export_outputs:
                raise KeyError(
                    f"The model has no export output '{key}'. It has {sorted(spec.export_outputs)}"
                )
            self._adopt(spec.export_outputs[key].as_signature_def(receiver.receiver_tensors))
            self._session = MonitoredSession(
                ChiefSessionCreator(config=config, checkpoint_dir=estimator.model_dir)
            )


@export(f"{_MODULE}.from_saved_model")
def from_saved_model(
    export_dir: Any,
    signature_def_key: str | None = None,
    signature_def: Any = None,
    input_names: Mapping[str, str] | None = None,
    output_names: Mapping[str, str] | None = None,
    tags: str | None = None,
    graph: Graph | None = None,
    config: Any = None,
) -> Predictor:
    choice = signature_def_key, signature_def, input_names, output_names
    return SavedModelPredictor(export_dir, *choice, tags, graph, config)


@export(f"{_MODULE}.from_estimator")
def from_estimator(
    estimator: Estimator,
    serving_input_receiver_fn: Callable[[], Any],
    output_key: str | None = None,
    graph: Graph | None = None,
    config: Any = None,
) -> Predictor:
    return CoreEstimatorPredictor(estimator, serving_input_receiver_fn, output_key, graph, config)


@export(f"{_MODULE}.from_contrib_estimator")
def from_contrib_estimator(
    estimator: Any,
    prediction_input_fn: Callable[[], Any],
    input_alternative_key: str | None = None,
    output_alternative_key: str | None = None,
    graph: Graph | None = None,
    config: Any = None,
) -> Predictor:
    if isinstance(estimator, Estimator):
        raise TypeError("For a tf.estimator.Estimator, use from_estimator")
    raise UnsupportedError(
        "graphkit has no tf.contrib.learn.Estimator. Serve its export with from_saved_model"
    )
