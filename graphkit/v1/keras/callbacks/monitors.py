"""Callbacks that act on a figure in the logs: they save, stop or change the learning rate."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
from collections import defaultdict
from typing import Any

import numpy as np

from graphkit.formats import files
from graphkit.graph.errors import NotFoundError
from graphkit.v1.api import export
from graphkit.v1.keras.callbacks.base import Callback
from graphkit.v1.layers import backend
from graphkit.v1.platform import logging


class _Monitor(Callback):
    """Keeps the best value so far of one figure."""

    def _watch(self, monitor: str, mode: str, min_delta: float = 0.0) -> None:
        if mode not in ("auto", "min", "max"):
            logging.warning("%s has no mode %r, so it uses 'auto'.", type(self).__name__, mode)
        rises = mode == "max" or (mode != "min" and ("acc" in monitor or monitor.startswith("fmeasure")))
        self.monitor, self.mode, self.min_delta = monitor, mode, min_delta
        self.monitor_op = np.greater if rises else np.less
        self.best = self._worst = -np.inf if rises else np.inf

    def get_monitor_value(self, logs: Any) -> Any:
        value = (logs or {}).get(self.monitor)
        if value is None:
            logging.warning(
                "%s watches %r, but the logs hold only %s.",
                type(self).__name__,
                self.monitor,
                list(logs or ()),
            )
        return value

    def _improves(self, value: Any) -> bool:
        """Whether a value beats the best by more than `min_delta`. If so, it becomes the best."""
        margin = self.min_delta if self.monitor_op is np.greater else -self.min_delta
        improves = bool(self.monitor_op(value - margin, self.best))
        if improves:
            self.best = value
        return improves


def _is_hidden(path: str) -> bool:
    return os.path.basename(path).startswith(".")


@export("keras.callbacks.ModelCheckpoint")
class ModelCheckpoint(_Monitor):
    """With this callback, SIGTERM lets `fit` finish its step and save before the process ends."""

    def __init__(
        self,
        filepath: Any,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: Any = "epoch",
        **kwargs: Any,
    ) -> None:
        if save_freq != "epoch" and not isinstance(save_freq, int):
            raise ValueError(f"`save_freq` must be 'epoch' or a number of samples, got {save_freq!r}")
        self.period = kwargs.pop("period", 1)
        self.load_weights_on_restart = kwargs.pop("load_weights_on_restart", False)
        if kwargs:
            raise TypeError(f"ModelCheckpoint has no arguments {sorted(kwargs)}")
        self._watch(monitor, mode)
        self.filepath, self.verbose, self.save_freq = os.fspath(filepath), verbose, save_freq
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.epochs_since_last_save = self._samples_since_last_save = self._current_epoch = 0

    def set_model(self, model: Any) -> None:
        self.model = model
        if not (model._is_graph_network or hasattr(model, "_added_layers")):
            self.save_weights_only = True

    def on_train_begin(self, logs: Any = None) -> None:
        if self.load_weights_on_restart:
            pattern = "*".join(map(files.escaped, re.split(r"\{.*?\}", self.filepath)))
            saved = []
            with contextlib.suppress(NotFoundError):  # The folder is not there yet.
                saved = [*filter(files.isfile, files.matching(pattern) + files.matching(f"{pattern}.index"))]
            saved = [path for path in saved if _is_hidden(path) == _is_hidden(self.filepath)]
            if saved:
                newest = max(saved, key=lambda path: (files.status(path).mtime_nsec, path))
                self.model.load_weights(newest.removesuffix(".index"))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._current_epoch = epoch

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.save_freq != "epoch":
            self._samples_since_last_save += logs.get("size", 1)
            if self._samples_since_last_save >= self.save_freq:
                self._samples_since_last_save = 0
                self._save_model(self._current_epoch, logs)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epochs_since_last_save += 1
        if self.save_freq == "epoch" and self.epochs_since_last_save >= self.period:
            self.epochs_since_last_save = 0
            self._save_model(epoch, logs or {})

    def _save_model(self, epoch: int, logs: Any) -> None:
        path = self.filepath.format(epoch=epoch + 1, **logs)
        news, wanted = f"saving model to {path}", True
        if self.save_best_only:
            before, value = self.best, self.get_monitor_value(logs)
            if value is None:
                return
            if wanted := self._improves(value):
                news = f"{self.monitor} improved from {before:.5f} to {value:.5f}, {news}"
            else:
                news = f"{self.monitor} did not improve from {before:.5f}"
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05}: {news}")
        if wanted:
            self._write(path)

    def _write(self, path: str) -> None:
        (self.model.save_weights if self.save_weights_only else self.model.save)(path, overwrite=True)

    def save_interrupted(self, epoch: int, logs: Any) -> None:
        """Save now. The best model keeps its file, and a figure that the epoch did not reach is `nan`."""
        path = self.filepath.format_map(defaultdict(lambda: np.nan, logs, epoch=epoch + 1))
        if self.save_best_only:
            stem, suffix = os.path.splitext(path)
            path = f"{stem}.interrupted{suffix}"
        self._write(path)
        logging.warning("Training was stopped by SIGTERM in epoch %d, and saved to %s.", epoch + 1, path)


@export("keras.callbacks.EarlyStopping")
class EarlyStopping(_Monitor):
    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: Any = None,
        restore_best_weights: bool = False,
    ) -> None:
        self._watch(monitor, mode, abs(min_delta))
        self.patience, self.verbose, self.baseline = patience, verbose, baseline
        self.restore_best_weights = restore_best_weights
        self.best_weights: Any = None
        self.wait = self.stopped_epoch = 0

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait = self.stopped_epoch = 0
        self.best = self._worst if self.baseline is None else self.baseline

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        value = self.get_monitor_value(logs)
        if value is None:
            return
        if self._improves(value):
            self.wait = 0
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            return
        self.wait += 1
        if self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.best_weights is not None:
                if self.verbose:
                    print("Restoring model weights from the end of the best epoch.")
                self.model.set_weights(self.best_weights)

    def on_train_end(self, logs: Any = None) -> None:
        if self.stopped_epoch and self.verbose:
            print(f"Epoch {self.stopped_epoch + 1:05}: early stopping")


def _learning_rate(model: Any) -> Any:
    rate = getattr(model.optimizer, "lr", None)
    if not hasattr(rate, "assign"):
        raise ValueError(
            "To change the learning rate, compile with a Keras optimizer whose rate is a number."
        )
    return rate


def _set_rate(callback: Any, epoch: int, rate: Any) -> None:
    backend.set_value(_learning_rate(callback.model), rate)
    if callback.verbose:
        print(f"\nEpoch {epoch + 1:05}: {type(callback).__name__} reducing learning rate to {rate}.")


@export("keras.callbacks.LearningRateScheduler")
class LearningRateScheduler(Callback):
    """`schedule` takes the epoch, and the current rate too if it has a second parameter."""

    def __init__(self, schedule: Any, verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        given: tuple[Any, ...] = epoch, float(backend.get_value(_learning_rate(self.model)))
        try:
            inspect.signature(self.schedule).bind(*given)
        except TypeError:
            given = (epoch,)
        rate = backend.get_value(self.schedule(*given))
        if not isinstance(rate, (int, float, np.floating)):
            raise ValueError(f"The learning rate schedule must give a float, got {rate!r}")
        _set_rate(self, epoch, rate)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if logs is not None:
            logs["lr"] = backend.get_value(_learning_rate(self.model))


@export("keras.callbacks.ReduceLROnPlateau")
class ReduceLROnPlateau(_Monitor):
    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
        **kwargs: Any,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"The `factor` of ReduceLROnPlateau must be below 1, got {factor}")
        self._watch(monitor, mode, kwargs.pop("epsilon", min_delta))
        if kwargs:
            logging.warning("ReduceLROnPlateau has no arguments %s.", sorted(kwargs))
        self.factor, self.patience, self.verbose = factor, patience, verbose
        self.cooldown, self.min_lr = cooldown, min_lr
        self.wait = self.cooldown_counter = 0

    def on_train_begin(self, logs: Any = None) -> None:
        self.best, self.wait, self.cooldown_counter = self._worst, 0, 0

    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs = {} if logs is None else logs
        rate = logs["lr"] = backend.get_value(_learning_rate(self.model))
        value = self.get_monitor_value(logs)
        if value is None:
            return
        if self.in_cooldown():
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._improves(value):
            self.wait = 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience and float(rate) > self.min_lr:
                _set_rate(self, epoch, max(float(rate) * self.factor, self.min_lr))
                self.cooldown_counter, self.wait = self.cooldown, 0
