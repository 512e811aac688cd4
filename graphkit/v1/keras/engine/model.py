"""`tf.keras.Model`."""

from __future__ import annotations

import contextlib
from typing import Any

from graphkit.eager.graph import EAGER
from graphkit.graph import nest
from graphkit.graph.graph import graph_of
from graphkit.v1.api import export
from graphkit.v1.keras.engine import called_steps, configs, loops, sources, summary
from graphkit.v1.keras.engine.compiled import Compiled
from graphkit.v1.keras.saving import models as saving
from graphkit.v1.keras.saving import weights as saved_weights
from graphkit.v1.layers import serialization
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import arguments


def _single(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else results


@export("keras.Model")
class Model(Compiled):
    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if self._restoration is None:
            return super().__call__(inputs, *args, **kwargs)
        if not self.built and graph_of(nest.flatten(inputs)).is_eager:
            # Layers are matched to a file's by their order, so all must have their weights before any is set.
            with EAGER.calls.recording([]):
                super().__call__(inputs, *args, **kwargs)
            self._resume_restoring()
            Compiled.reset_states(self)
        outputs = super().__call__(inputs, *args, **kwargs)
        self._resume_restoring()
        return outputs

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self._resume_restoring()

    # Training, testing and predicting

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: Any = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: Any = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: Any = None,
        validation_steps: Any = None,
        validation_freq: Any = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Trains on arrays, a dataset or a generator, and gives a `History`.

        Arrays go in batches of 32 by default, and `validation_split` takes their last rows, before shuffling.
        """
        epochs = kwargs.pop("nb_epoch", epochs)
        if kwargs:
            raise TypeError(f"Unrecognized keyword arguments: {sorted(kwargs)}")
        if isinstance(validation_freq, int) and validation_freq < 1:
            raise ValueError(f"`validation_freq` must be at least 1, got {validation_freq}")
        self._require_compiled()
        data, span = (x, y, sample_weight), range(initial_epoch, epochs)
        options = {"epochs": len(span), "workers": workers, "max_queue_size": max_queue_size}
        with contextlib.ExitStack() as stack:
            validation: Any = None
            if validation_split and validation_data is None:
                kept, held_out = sources.split(self, data, class_weight, validation_split)
                source = sources.rows_of(self, kept, batch_size, steps_per_epoch, shuffle, len(span))
                validation = sources.rows_of(
                    self, held_out, batch_size, validation_steps, not self._calls_anew
                )
            else:
                source = sources.source_of(
                    self, "train", data, batch_size, steps_per_epoch, class_weight, shuffle, **options
                )
                stack.callback(source.close)
                if validation_data is not None:
                    validation = sources.for_validation(
                        self, validation_data, source, validation_steps, class_weight, options
                    )
                    stack.callback(validation.close)
            return loops.fit(self, source, validation, span, callbacks, verbose, validation_freq)

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: Any = None,
        verbose: int = 1,
        sample_weight: Any = None,
        steps: Any = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The loss in inference mode, or a list of it and the metrics, in the order of `metrics_names`."""
        self._require_compiled()
        options: dict[str, Any] = {"workers": workers, "max_queue_size": max_queue_size}
        source = sources.source_of(self, "test", (x, y, sample_weight), batch_size, steps, **options)
        return _single(loops.evaluate(self, source, callbacks, verbose))

    def predict(
        self,
        x: Any,
        batch_size: Any = None,
        verbose: int = 0,
        steps: Any = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:
        """The outputs for `x` as NumPy arrays, computed batch by batch in inference mode."""
        options: dict[str, Any] = {"workers": workers, "max_queue_size": max_queue_size}
        source = sources.source_of(self, "predict", (x,), batch_size, steps, **options)
        return _single(loops.predict(self, source, callbacks, verbose))

    def _on_batch(
        self, mode: str, data: tuple[Any, ...], class_weight: Any = None, reset: bool = False
    ) -> Any:
        if mode != "predict":
            self._require_compiled()
        with contextlib.closing(
            sources.source_of(self, mode, data, None, 1, class_weight, workers=0)
        ) as source:
            batch = next(source.epoch(), None)
        if batch is None:
            raise ValueError("The data has no batch left.")
        return _single(loops.run_step(self, mode, batch, reset))

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        reset_metrics: bool = True,
    ) -> Any:
        """Takes one training step, and gives the loss, or a list of it and the metrics."""
        return self._on_batch("train", (x, y, sample_weight), class_weight, reset_metrics)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, reset_metrics: bool = True
    ) -> Any:
        return self._on_batch("test", (x, y, sample_weight), reset=reset_metrics)

    def predict_on_batch(self, x: Any) -> Any:
        outputs = self._on_batch("predict", (x,))
        if not self._calls_anew:
            return outputs
        tensors = map(called_steps.eager_like, self.outputs, outputs if len(self.outputs) > 1 else [outputs])
        return nest.pack_sequence_as(self._nested_outputs, list(tensors))

    def fit_generator(
        self,
        generator: Any,
        steps_per_epoch: Any = None,
        epochs: int = 1,
        verbose: int = 1,
        callbacks: Any = None,
        validation_data: Any = None,
        validation_steps: Any = None,
        validation_freq: Any = 1,
        class_weight: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        shuffle: Any = True,
        initial_epoch: int = 0,
    ) -> Any:
        return Model.fit(self, generator, **arguments(locals(), "generator"))

    def evaluate_generator(
        self,
        generator: Any,
        steps: Any = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Any:
        return Model.evaluate(self, generator, **arguments(locals(), "generator"))

    def predict_generator(
        self,
        generator: Any,
        steps: Any = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Any:
        return Model.predict(self, generator, **arguments(locals(), "generator"))

    # Describing and saving

    def summary(self, line_length: Any = None, positions: Any = None, print_fn: Any = None) -> None:
        """Prints each layer's output shape and number of parameters. The model must be built."""
        self._require_built()
        summary.print_summary(self, line_length, positions, print_fn)

    def to_json(self, **kwargs: Any) -> str:
        return configs.to_json(saving.described(self), **kwargs)

    def to_yaml(self, **kwargs: Any) -> str:
        return saving.to_yaml(self, **kwargs)

    def save(
        self,
        filepath: Any,
        overwrite: bool = True,
        include_optimizer: bool = True,
        save_format: Any = None,
        signatures: Any = None,
    ) -> None:
        """Writes the architecture, the weights and the optimizer's state, for `keras.models.load_model`."""
        saving.save_model(self, filepath, overwrite, include_optimizer, save_format, signatures)

    def save_weights(self, filepath: Any, overwrite: bool = True, save_format: Any = None) -> None:
        """Writes only the weights: as HDF5 if the path ends in ".h5", and else as a checkpoint."""
        saved_weights.save_weights(self, filepath, overwrite, save_format)

    def load_weights(self, filepath: Any, by_name: bool = False, skip_mismatch: bool = False) -> Any:
        """Sets the weights from an HDF5 file or a checkpoint.

        HDF5 layers match by order, unless `by_name` is set.
        """
        return saved_weights.load_weights(self, filepath, by_name, skip_mismatch)


serialization.LAYERS.update(Layer=Layer, Model=Model, Network=Model, Functional=Model)
