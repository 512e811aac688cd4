"""The loops over epochs and batches, with their callbacks."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphkit.graph import errors
from graphkit.v1.keras.callbacks.base import CallbackList, History, ProgbarLogger
from graphkit.v1.keras.callbacks.monitors import ModelCheckpoint
from graphkit.v1.keras.engine.arrays import Batch
from graphkit.v1.keras.engine.batches import joined
from graphkit.v1.keras.engine.sources import BatchSource
from graphkit.v1.monitoring import termination
from graphkit.v1.platform import logging


def run_step(model: Any, mode: str, batch: Batch, reset_metrics: bool = False) -> list[Any]:
    if mode == "predict":
        return model._make_predict_function().run(batch.values)
    objective = model._objective
    resets = reset_metrics and objective.resets_in_step
    results = objective.step(mode, objective.weighting(batch.weighted)).run([*batch.values, np.array(resets)])
    if reset_metrics and not resets:
        model.reset_metrics()
    if results[0] != results[0] and not model._warned_of_nan:
        model._warned_of_nan = True
        errors.warn(
            f"The loss of model {model.name} has turned NaN, and training cannot recover from that. Check "
            "the data for NaN and infinity, scale the inputs, lower the learning rate or give the optimizer "
            "a `clipnorm`. The TerminateOnNaN callback stops `fit` here."
        )
    return results


def _callbacks(
    model: Any,
    mode: str,
    given: list[Any],
    source: BatchSource,
    verbose: int,
    epochs: int = 1,
    validates: bool = False,
) -> CallbackList:
    names = [] if mode == "predict" else model.metrics_names
    callbacks = CallbackList(given)
    callbacks.set_model(model)
    callbacks.set_params(
        {
            "batch_size": source.batch_size,
            "epochs": epochs,
            "steps": source.steps,
            "samples": source.samples or source.steps,
            "verbose": verbose,
            "do_validation": validates,
            "metrics": names + [f"val_{name}" for name in names] * validates,
        }
    )
    return callbacks


def _progress(source: BatchSource, callbacks: CallbackList) -> ProgbarLogger:
    stateful = [name for name in callbacks.params["metrics"] if name != "loss"]
    progress = ProgbarLogger("samples" if source.samples else "steps", stateful)
    progress.set_params(callbacks.params)
    progress.on_train_begin()
    return progress


def _interrupted(callbacks: CallbackList, at_every_step: bool = False) -> bool:
    """Whether SIGTERM has come, in any process, to a `fit` that can save."""
    return callbacks.saves and termination.requested(at_every_step)


def _steps(
    model: Any, mode: str, source: BatchSource, callbacks: CallbackList, progress: ProgbarLogger | None
) -> Iterator[tuple[int, list[Any]]]:
    """Run one epoch, giving each batch's size and results."""
    names = [] if mode == "predict" else model.metrics_names
    begin, end = callbacks.hooks(f"on_{mode}_batch_begin"), callbacks.hooks(f"on_{mode}_batch_end")
    done = 0
    for batch in source.epoch():
        size = batch.size if source.logs_sizes else 1
        logs: dict[str, Any] = {"batch": done, "size": size}
        for hook in begin:
            hook(done, logs)
        try:
            results = run_step(model, mode, batch)
        except errors.OutOfRangeError:  # The model reads an iterator itself.
            break
        logs.update(zip(names, results) if names else {"outputs": results})
        for hook in end:
            hook(done, logs)
        if progress is not None:
            progress.on_batch_end(done, logs)
        done += 1
        yield size, results
        if (mode == "train" and model.stop_training) or _interrupted(callbacks, at_every_step=True):
            return
    if done < (source.steps or 0):
        logging.warning(
            "The data ran out after %d of %d steps. Repeat it, or ask for fewer.", done, source.steps
        )
        model.stop_training = model.stop_training or mode == "train"


def _averages(steps: Iterator[tuple[int, list[Any]]], by_size: bool) -> list[Any] | None:
    """An epoch's mean loss, and the last value of each metric, as those keep their own means."""
    total, count, results = 0.0, 0, None
    for size, results in steps:
        weight = size if by_size else 1
        total, count = total + float(results[0]) * weight, count + weight
    return results and [np.float64(total / count), *results[1:]]


def _test(
    model: Any, source: BatchSource, callbacks: CallbackList, progress: ProgbarLogger | None
) -> list[Any]:
    model.reset_metrics()
    callbacks.on_test_begin()
    results = _averages(_steps(model, "test", source, callbacks, progress), bool(source.samples))
    if results is None:
        raise ValueError("The data to evaluate on has no batches.")
    callbacks.on_test_end()
    return results


@contextlib.contextmanager
def _single_pass(
    model: Any, mode: str, source: BatchSource, given: Any, verbose: int
) -> Iterator[tuple[Any, Any]]:
    with contextlib.closing(source):
        callbacks = _callbacks(model, mode, list(given or []), source, verbose)
        progress = _progress(source, callbacks) if verbose else None
        if progress:
            progress.on_epoch_begin(0)
        yield callbacks, progress
        if progress:
            progress.on_epoch_end(0)


def evaluate(model: Any, source: BatchSource, given: Any, verbose: int) -> list[Any]:
    with _single_pass(model, "test", source, given, verbose) as (callbacks, progress):
        return _test(model, source, callbacks, progress)


def predict(model: Any, source: BatchSource, given: Any, verbose: int) -> list[Any]:
    with _single_pass(model, "predict", source, given, verbose) as (callbacks, progress):
        if model._home_graph().eager is not None:  # As in TensorFlow; the next `train_on_batch` shows it.
            model.reset_metrics()
        callbacks.on_predict_begin()
        batches = [results for _, results in _steps(model, "predict", source, callbacks, progress)]
        if not batches:
            raise ValueError("The data to predict from has no batches.")
        callbacks.on_predict_end()
        return [joined(parts) for parts in zip(*batches)]


def _validates_after(epoch: int, frequency: Any) -> bool:
    return epoch + 1 in frequency if hasattr(frequency, "__contains__") else (epoch + 1) % frequency == 0


def fit(
    model: Any,
    source: BatchSource,
    validation: BatchSource | None,
    epochs: range,
    given: Any,
    verbose: int,
    validation_freq: Any,
) -> History:
    history = model.history = History()
    callbacks = _callbacks(
        model, "train", [*(given or []), history], source, verbose, epochs.stop, bool(validation)
    )
    savers = [callback for callback in callbacks if isinstance(callback, ModelCheckpoint)]
    callbacks.saves = bool(savers)
    progress = _progress(source, callbacks) if verbose else None
    if verbose:
        print(
            f"Train on {_amount(source)}"
            + (
                f", validate on {_amount(validation)}"
                if validation and (validation.samples or validation.steps)
                else ""
            )
        )
    model.stop_training = False
    with termination.deferred() if savers else contextlib.nullcontext():
        callbacks.on_train_begin()
        for epoch in itertools.takewhile(lambda _: not model.stop_training, epochs):
            logs: dict[str, Any] = {}
            model.reset_metrics()
            callbacks.on_epoch_begin(epoch, logs)
            if progress:
                progress.on_epoch_begin(epoch)
            results = _averages(_steps(model, "train", source, callbacks, progress), True)
            if results is None:
                if epoch == epochs.start:
                    raise ValueError("The training data has no batches.")
                break
            logs.update(zip(model.metrics_names, results))
            stopping = model.stop_training or _interrupted(callbacks)
            if validation and not stopping and _validates_after(epoch, validation_freq):
                results = _test(model, validation, callbacks, None)
                logs.update({f"val_{name}": value for name, value in zip(model.metrics_names, results)})
            # An epoch that SIGTERM cut short is not reported, as its figures would pass for a whole one's.
            if not _interrupted(callbacks):
                if progress:
                    progress.on_epoch_end(epoch, logs)
                callbacks.on_epoch_end(epoch, logs)
            if _interrupted(callbacks):
                for saver in savers:
                    saver.save_interrupted(epoch, logs)
                break
        callbacks.on_train_end()
    return history


def _amount(source: BatchSource) -> str:
    return (
        f"{source.samples} samples" if source.samples else f"{source.steps or 'an unknown number of'} steps"
    )
