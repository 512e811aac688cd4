"""`Callback`, lists of callbacks, and those that `fit` adds by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.keras.progbar import Progbar
from graphkit.v1.layers.standard import arguments


@export("keras.callbacks.Callback")
class Callback:
    """The base of objects that `fit`, `evaluate` and `predict` call around each epoch and batch."""

    model: Any = None
    params: Any = None
    validation_data: Any = None

    def __init__(self) -> None:
        pass

    def set_params(self, params: Any) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.on_batch_begin(batch, logs=logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_batch_end(batch, logs=logs)

    def on_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None: ...
    def on_train_begin(self, logs: Any = None) -> None: ...
    def on_train_end(self, logs: Any = None) -> None: ...
    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_test_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_test_begin(self, logs: Any = None) -> None: ...
    def on_test_end(self, logs: Any = None) -> None: ...
    def on_predict_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_begin(self, logs: Any = None) -> None: ...
    def on_predict_end(self, logs: Any = None) -> None: ...


@export("python.keras.callbacks.CallbackList")
class CallbackList:
    """Each `on_...` method calls that of every callback."""

    def __init__(self, callbacks: Any = None, queue_length: int = 10) -> None:
        self.callbacks = list(callbacks or [])
        self.params: dict[str, Any] = {}
        self.model: Any = None
        self.saves = False  # Whether a loop should stop for SIGTERM, so that a callback can save.

    def __iter__(self) -> Iterator[Any]:
        return iter(self.callbacks)

    def append(self, callback: Any) -> None:
        self.callbacks.append(callback)

    def set_params(self, params: Any) -> None:
        self.params = params
        for callback in self:
            callback.set_params(params)

    def set_model(self, model: Any) -> None:
        self.model = model
        for callback in self:
            callback.set_model(model)

    def hooks(self, name: str) -> list[Callable[..., None]]:
        return [getattr(callback, name) for callback in self]

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not (name.startswith("on_") and hasattr(Callback, name)):
            raise AttributeError(f"'CallbackList' object has no attribute {name!r}")
        count = 2 if "batch" in name or "epoch" in name else 1

        def call_all(*args: Any, logs: Any = None) -> None:
            arguments: tuple[Any, ...] = (*args, {} if logs is None else logs)[:count]
            for hook in self.hooks(name):
                hook(*arguments)

        return call_all


@export("keras.callbacks.History")
class History(Callback):
    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}

    def on_train_begin(self, logs: Any = None) -> None:
        self.epoch: list[int] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)


@export("keras.callbacks.BaseLogger")
class BaseLogger(Callback):
    """Puts in an epoch's logs the mean over its batches of the loss and of whatever else keeps no state."""

    def __init__(self, stateful_metrics: Any = None) -> None:
        self.stateful_metrics = set(stateful_metrics or ())

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.seen = 0
        self.totals: dict[str, Any] = {}
        self.stateful_metrics.update(self.model.metrics_names[1:] if self.model else ())

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        size = logs.get("size", 0)
        self.seen += size
        for name, value in logs.items():
            self.totals[name] = (
                value if name in self.stateful_metrics else self.totals.get(name, 0) + value * size
            )

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        for name in self.totals.keys() & self.params["metrics"]:
            logs[name] = self.totals[name] / (1 if name in self.stateful_metrics else self.seen)


@export("keras.callbacks.ProgbarLogger")
class ProgbarLogger(Callback):
    def __init__(self, count_mode: str = "samples", stateful_metrics: Any = None) -> None:
        if count_mode not in ("samples", "steps"):
            raise ValueError(f"`count_mode` must be 'samples' or 'steps', got {count_mode!r}")
        self.use_steps = count_mode == "steps"
        self.stateful_metrics = set(stateful_metrics or ())

    def on_train_begin(self, logs: Any = None) -> None:
        self.verbose, self.epochs = self.params["verbose"], self.params["epochs"]
        self.target = self.params["steps" if self.use_steps else "samples"]

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.verbose and self.epochs > 1:
            print(f"Epoch {epoch + 1}/{self.epochs}")
        self.seen = 0
        unit = "step" if self.use_steps else "sample"
        self.progbar = Progbar(
            self.target, 30, self.verbose, stateful_metrics=self.stateful_metrics, unit_name=unit
        )

    def _values(self, logs: Any) -> list[tuple[str, Any]]:
        return [(name, logs[name]) for name in self.params["metrics"] if name in (logs or ())]

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        self.seen += 1 if self.use_steps else logs["size"]
        is_last = self.target is not None and self.seen >= self.target  # Its line waits for the validation.
        (self.progbar._record if is_last else self.progbar.update)(self.seen, self._values(logs))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.target = self.progbar.target = self.target or self.seen
        self.progbar.stateful_metrics.update(self.params["metrics"])
        self.progbar._record(self.seen, self._values(logs))
        self.progbar._draw(finished=True)


@export("keras.callbacks.LambdaCallback")
class LambdaCallback(Callback):
    def __init__(
        self,
        on_epoch_begin: Any = None,
        on_epoch_end: Any = None,
        on_batch_begin: Any = None,
        on_batch_end: Any = None,
        on_train_begin: Any = None,
        on_train_end: Any = None,
        **kwargs: Any,
    ) -> None:
        vars(self).update({name: hook for name, hook in arguments(locals()).items() if hook is not None})

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_batch_end(batch, logs)


@export("keras.callbacks.TerminateOnNaN")
class TerminateOnNaN(Callback):
    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        if not np.isfinite((logs or {}).get("loss", 0)):
            print(f"Batch {batch}: Invalid loss, terminating training")
            self.model.stop_training = True
