"""Callbacks that write the logs to files."""

from __future__ import annotations

import csv
import functools
import io
import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from graphkit.formats import events, files, images, protos, storage
from graphkit.graph import nest
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Tensor
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.keras.backend.running import Function
from graphkit.v1.keras.callbacks.base import Callback
from graphkit.v1.keras.engine.arrays import standardize
from graphkit.v1.keras.engine.configs import to_json
from graphkit.v1.keras.engine.sources import Rows
from graphkit.v1.layers import backend
from graphkit.v1.layers.embedding import Embedding
from graphkit.v1.layers.standard import arguments
from graphkit.v1.platform import logging
from graphkit.v1.summary.writer import FileWriter
from graphkit.v1.tensors import arrays


@export("keras.callbacks.CSVLogger")
class CSVLogger(Callback):
    """The columns are the first epoch's figures and all that `fit` will report. `NA` marks a missing one."""

    def __init__(self, filename: Any, separator: str = ",", append: bool = False) -> None:
        self.filename, self.sep, self.append = filename, separator, append
        self.keys: Any = None

    def on_train_begin(self, logs: Any = None) -> None:
        if cluster.index:  # Of several processes, the first writes.
            return
        with storage.open(os.fsdecode(self.filename), "ab" if self.append else "wb") as file:
            self._needs_header = not file.tell()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if cluster.index:
            return
        logs = logs or {}
        self.keys = self.keys or sorted({*logs, *(self.params or {}).get("metrics", ())})
        values = [logs.get(key, "NA") for key in self.keys]
        cells = [f'"[{", ".join(map(str, value))}]"' if np.ndim(value) else value for value in values]
        with io.TextIOWrapper(storage.open(os.fsdecode(self.filename), "ab"), newline="") as file:
            writer = csv.writer(file, delimiter=self.sep)
            writer.writerows([["epoch", *self.keys]] * self._needs_header + [[epoch, *map(str, cells)]])
        self._needs_header = False


def _picture(weight: np.ndarray) -> Any:
    """A weight as a grey image, with its last axis running across."""
    matrix = weight.reshape(-1, weight.shape[-1] if weight.ndim else 1).astype(np.float64)
    grey = (255 * (matrix - matrix.min()) / (np.ptp(matrix) or 1)).astype(np.uint8)
    height, width = grey.shape
    encoded = images.encode_png(grey[..., None])
    return protos.Summary.Image(height=height, width=width, colorspace=1, encoded_image_string=encoded)


@export("keras.callbacks.TensorBoard")
class TensorBoard(Callback):
    """Writes the logs, and every `histogram_freq` epochs the weights and what validation computes."""

    _watched: dict[Any, str] = {}

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self,
        log_dir: Any = "./logs",
        histogram_freq: int = 0,
        batch_size: int = 32,
        write_graph: bool = True,
        write_grads: bool = False,
        write_images: bool = False,
        embeddings_freq: int = 0,
        embeddings_layer_names: Any = None,
        embeddings_metadata: Any = None,
        embeddings_data: Any = None,
        update_freq: Any = "epoch",
        profile_batch: Any = 2,
    ) -> None:
        vars(self).update(arguments(locals()))
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self._batches_seen = self._samples_since_write = self._validations_seen = 0

    def set_model(self, model: Any) -> None:
        self.model = model
        graph = model._home_graph() if self.write_graph else None
        with Graph().as_default():  # Eager execution has no FileWriter.
            self.writer = FileWriter(self.log_dir, graph)
        self._watched = {}

    def _tensors_to_watch(self) -> dict[Any, str]:
        """The layers' outputs and the weights' gradients, each with its tag."""
        model, tags = self.model, {}
        for layer in model.layers if model._is_graph_network else ():
            calls = [node for node in model._topology.nodes if node.outbound_layer is layer]
            outputs = nest.flatten(calls[0].output_tensors)
            for at, y in enumerate(outputs):
                tags[y] = f"{layer.name}_out" + (f"_{at}" if len(outputs) > 1 else "")
        weights = model._objective.trainable_weights if self.write_grads else []
        for weight, grad in zip(
            weights, weights and model.optimizer.get_gradients(model.total_loss, weights)
        ):
            tags[getattr(grad, "values", grad)] = weight.name.replace(":", "_") + "_grad"
        numeric = (y for y in tags if isinstance(y, Tensor) and (y.dtype.is_floating or y.dtype.is_integer))
        return {arrays.identity(y): tags[y] for y in numeric}

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        objective = None if self.model._calls_anew else self.model._objective  # Steps run other nodes.
        if self.histogram_freq and epoch % self.histogram_freq == 0 and objective:
            with self.model._home_graph().as_default():
                self._watched = self._watched or self._tensors_to_watch()
            for tensor, tag in self._watched.items():
                objective.test_fetches.append(tensor)
                objective.fetch_callbacks[tensor] = functools.partial(self._write_histogram, tag)

    def _write_histogram(self, tag: str, array: Any) -> None:
        value = protos.Summary.Value(tag=tag, histo=events.histogram(array, tag))
        self.writer.add_summary(protos.Summary(value=[value]), self._validations_seen)

    def on_test_batch_end(self, batch: int, logs: Any = None) -> None:
        self._validations_seen += 1

    def _embeddings(self) -> dict[str, Any]:
        """By layer, its outputs for `embeddings_data`."""
        if self.embeddings_data is None:
            raise ValueError("With `embeddings_freq`, give the inputs to embed as `embeddings_data`.")
        model = self.model
        names = self.embeddings_layer_names or [x.name for x in model.layers if isinstance(x, Embedding)]
        part = Function(model._feed_inputs, [model.get_layer(name).output for name in names])
        batches = Rows(standardize(model, "predict", (self.embeddings_data,)), self.batch_size, False).epoch()
        return dict(zip(names, map(np.concatenate, zip(*(part.run(batch.values) for batch in batches)))))

    def _write_embeddings(self) -> None:
        """As tables of text, since TensorBoard's projector does not read graphkit's checkpoints."""
        entries = []
        for name, array in self._embeddings().items():
            table = f"{name.replace('/', '_')}_embedding.tsv"
            with files.replacing(os.path.join(self.log_dir, table)) as file:
                np.savetxt(file, array.reshape(len(array), -1), "%.8g", "\t")
            labels = self.embeddings_metadata
            labels = labels.get(name) if isinstance(labels, dict) else labels
            fields = {"tensor_name": f"{name}_embedding", "tensor_path": table, "metadata_path": labels}
            lines = (f"  {key}: {json.dumps(str(x), ensure_ascii=False)}\n" for key, x in fields.items() if x)
            entries.append("embeddings {\n" + "".join(lines) + "}\n")
        files.write_atomically(
            os.path.join(self.log_dir, "projector_config.pbtxt"), "".join(entries).encode()
        )

    def _write(self, step: int, values: list[Any]) -> None:
        self.writer.add_summary(protos.Summary(value=values), step)
        self.writer.flush()

    def _write_logs(self, step: int, prefix: str, logs: Any) -> None:
        figures = {name: value for name, value in (logs or {}).items() if name not in ("batch", "size")}
        self._write(
            step,
            [protos.Summary.Value(tag=prefix + name, simple_value=np.mean(x)) for name, x in figures.items()],
        )

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        self._samples_since_write += (logs or {}).get("size", 1)
        if self.update_freq != "epoch" and self._samples_since_write >= self.update_freq:
            self._write_logs(self._batches_seen, "batch_", logs)
            self._samples_since_write = 0
        self._batches_seen += 1

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._write_logs(epoch, "epoch_", logs)
        for tensor in self._watched:
            if self.model._objective.fetch_callbacks.pop(tensor, None):
                self.model._objective.test_fetches.remove(tensor)
        if self.embeddings_freq and epoch % self.embeddings_freq == 0 and not cluster.index:
            self._write_embeddings()
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            weights, values = self.model.weights, []
            for weight, array in zip(weights, backend.batch_get_value(weights)):
                tag = weight.name.replace(":", "_")
                values.append(protos.Summary.Value(tag=tag, histo=events.histogram(array, tag)))
                if self.write_images:
                    values.append(protos.Summary.Value(tag=f"{tag}/image", image=_picture(np.asarray(array))))
            self._write(epoch, values)

    def on_train_end(self, logs: Any = None) -> None:
        self.writer.close()


@export("python.keras.callbacks.TensorBoard")
class TensorBoardV2(TensorBoard):
    """The same callback, with TensorFlow 2's order of parameters."""

    def __init__(
        self,
        log_dir: Any = "logs",
        histogram_freq: int = 0,
        write_graph: bool = True,
        write_images: bool = False,
        update_freq: Any = "epoch",
        profile_batch: Any = 2,
        embeddings_freq: int = 0,
        embeddings_metadata: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**arguments(locals()))

    def _embeddings(self) -> dict[str, Any]:
        tables = {x.name: x.embeddings for x in self.model.layers if isinstance(x, Embedding)}
        return dict(zip(tables, backend.batch_get_value(list(tables.values()))))


@export("keras.callbacks.RemoteMonitor")
class RemoteMonitor(Callback):
    """Posts each epoch's logs to a server: as JSON, or as a form with the JSON in one field."""

    def __init__(
        self,
        root: str = "http://localhost:9000",
        path: str = "/publish/epoch/end/",
        field: str = "data",
        headers: Any = None,
        send_as_json: bool = False,
    ) -> None:
        self.root, self.path, self.field = root, path, field
        self.headers, self.send_as_json = headers, send_as_json

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        from urllib import parse, request

        text = to_json({"epoch": epoch, **(logs or {})})
        body = text if self.send_as_json else parse.urlencode({self.field: text})
        kind = "application/json" if self.send_as_json else "application/x-www-form-urlencoded"
        post = request.Request(
            self.root + self.path, body.encode(), {"Content-Type": kind, **(self.headers or {})}
        )
        try:
            request.urlopen(post, timeout=30).close()
        except OSError as error:
            logging.warning("RemoteMonitor could not post to %s: %s", self.root, error)
