"""Keras models behind scikit-learn's interface."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.keras import losses
from graphkit.v1.keras.engine.sequential import Sequential
from graphkit.v1.keras.utils import to_categorical
from graphkit.v1.layers.serialization import has_arg


class _Wrapper:
    """Each of `sk_params` goes to whichever of `build_fn`, `fit`, `predict` and `evaluate` takes it."""

    _estimator_type: str

    def __init__(self, build_fn: Any = None, **sk_params: Any) -> None:
        self.build_fn, self.sk_params = build_fn, sk_params
        self.check_params(sk_params)

    @property
    def _builder(self) -> Any:
        return self if self.build_fn is None else self.build_fn  # A subclass may define `__call__`.

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

        mixin = ClassifierMixin if self._estimator_type == "classifier" else RegressorMixin
        return type("Tagged", (mixin, BaseEstimator), {})().__sklearn_tags__()

    def check_params(self, params: Any) -> None:
        takers = [self._builder, Sequential.fit, Sequential.predict, Sequential.evaluate]
        for name in params:
            if name != "nb_epoch" and not any(has_arg(taker, name) for taker in takers):
                raise ValueError(f"{name} is not a parameter of build_fn, fit, predict or evaluate")

    def get_params(self, **params: Any) -> dict[str, Any]:
        return {**self.sk_params, "build_fn": self.build_fn}

    def set_params(self, **params: Any) -> Any:
        self.build_fn = params.pop("build_fn", self.build_fn)
        self.check_params(params)
        self.sk_params.update(params)
        return self

    def filter_sk_params(self, fn: Any, override: Any = None) -> dict[str, Any]:
        taken = inspect.signature(fn).parameters
        return {key: value for key, value in self.sk_params.items() if key in taken} | (override or {})

    def _targets(self, y: Any) -> Any:
        return y

    def fit(self, x: Any, y: Any, **kwargs: Any) -> Any:
        self.model = self._builder(**self.filter_sk_params(self._builder))
        return self.model.fit(x, self._targets(y), **self.filter_sk_params(Sequential.fit, kwargs))

    def _predict(self, x: Any, options: dict[str, Any]) -> Any:
        return self.model.predict(x, **self.filter_sk_params(Sequential.predict_classes, options))

    def _evaluate(self, x: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
        results = self.model.evaluate(
            x, self._targets(y), **self.filter_sk_params(Sequential.evaluate, options)
        )
        return dict(zip(self.model.metrics_names, results if isinstance(results, list) else [results]))


@export("keras.wrappers.scikit_learn.KerasClassifier")
class KerasClassifier(_Wrapper):
    _estimator_type = "classifier"

    def fit(self, x: Any, y: Any, **kwargs: Any) -> Any:
        y = np.asarray(y)
        self.classes_ = np.arange(y.shape[1]) if y.ndim == 2 and y.shape[1] > 1 else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, y, **kwargs)

    def _targets(self, y: Any) -> Any:
        y = np.asarray(y)
        if y.ndim == 2 and y.shape[1] > 1:
            return y
        numbers, loss = np.searchsorted(self.classes_, y), losses.get(self.model.loss)
        is_one_hot = getattr(loss, "fn", loss) is losses.categorical_crossentropy
        return to_categorical(numbers, self.n_classes_) if is_one_hot else numbers

    def predict_proba(self, x: Any, **kwargs: Any) -> Any:
        chances = self._predict(x, kwargs)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def predict(self, x: Any, **kwargs: Any) -> Any:
        chances = self._predict(x, kwargs)
        return self.classes_[chances.argmax(-1) if chances.shape[-1] > 1 else (chances > 0.5).astype(int)]

    def score(self, x: Any, y: Any, **kwargs: Any) -> Any:
        results = self._evaluate(x, y, kwargs)
        if not {"acc", "accuracy"} & results.keys():
            raise ValueError("To be scored, the model must be compiled with metrics=['accuracy'].")
        return results.get("acc", results.get("accuracy"))


@export("keras.wrappers.scikit_learn.KerasRegressor")
class KerasRegressor(_Wrapper):
    _estimator_type = "regressor"

    def predict(self, x: Any, **kwargs: Any) -> Any:
        return np.squeeze(self._predict(x, kwargs))

    def score(self, x: Any, y: Any, **kwargs: Any) -> Any:
        return -self._evaluate(x, y, kwargs)["loss"]
