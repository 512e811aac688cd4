"""Callbacks that write the logs to files."""

from __future__ import annotations

import csv
from typing import Any

import numpy as np

from graphkit.formats import events, images, protos
from graphkit.graph.errors import UnsupportedError
from graphkit.runtime import cluster
from graphkit.v1.api import export
from graphkit.v1.keras.callbacks.base import Callback
from graphkit.v1.layers import backend
from graphkit.v1.layers.standard import arguments
from graphkit.v1.summary.writer import FileWriter


@export("keras.callbacks.CSVLogger")
class CSVLogger(Callback):
    """The columns are the first epoch's figures and all that `fit` will report. `NA` marks a missing one."""

    def __init__(self, filename: Any, separator: str = ",", append: bool = False) -> None:
        self.filename, self.sep, self.append = filename, separator, append
        self.keys: Any = None

    def on_train_begin(self, logs: Any = None) -> None:
        if cluster.index:  # Of several processes, the first writes.
            return
        with open(self.filename, "a" if self.append else "w") as file:
            self._needs_header = not file.tell()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if cluster.index:
            return
        logs = logs or {}
        self.keys = self.keys or sorted({*logs, *(self.params or {}).get("metrics", ())})
        values = [logs.get(key, "NA") for key in self.keys]
        cells = [f'"[{", ".join(map(str, value))}]"' if np.ndim(value) else value for value in values]
        with open(self.filename, "a", newline="") as file:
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
    """Writes the logs, and every `histogram_freq` epochs the weights. Nothing is profiled."""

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
        if embeddings_freq:
            raise UnsupportedError(
                "The TensorBoard callback cannot write embeddings; leave embeddings_freq at 0"
            )
        if write_grads and histogram_freq:
            raise UnsupportedError("The TensorBoard callback cannot write gradients; leave write_grads False")
        self.log_dir, self.histogram_freq = log_dir, histogram_freq
        self.write_graph, self.write_images = write_graph, write_images
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self._batches_seen = self._samples_since_write = 0

    def set_model(self, model: Any) -> None:
        self.model = model
        self.writer = FileWriter(self.log_dir, model._home_graph() if self.write_graph else None)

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
