"""Keras on several devices, by the data-parallel path."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.v1.api import export
from graphkit.v1.keras.engine.model import Model
from graphkit.v1.layers import backend
from graphkit.v1.layers.core import Activation
from graphkit.v1.monitoring.strategies import MirroredStrategy


@export("keras.utils.multi_gpu_model")
def multi_gpu_model(
    model: Model, gpus: int | Sequence[int], cpu_merge: bool = True, cpu_relocation: bool = False
) -> Model:
    """A model around `model`, as in TensorFlow. Where results are merged and weights kept changes nothing."""
    numbers = list(gpus) if isinstance(gpus, Sequence) else list(range(gpus or 0))
    if len(numbers) < 2:
        raise ValueError(f"multi_gpu_model needs at least two GPUs, but gpus is {gpus} (at {user_line()})")
    if not model.inputs:
        raise UnsupportedError("multi_gpu_model needs a model whose inputs are known")
    MirroredStrategy([f"/gpu:{number}" for number in numbers])
    backend.get_session().context.follow_settings()
    outputs: Any = model(model.inputs if len(model.inputs) > 1 else model.inputs[0])
    outputs = outputs if isinstance(outputs, list) else [outputs]
    # Losses and metrics are matched to the outputs by these names.
    return Model(
        model.inputs, [Activation("linear", name=name)(x) for name, x in zip(model.output_names, outputs)]
    )
