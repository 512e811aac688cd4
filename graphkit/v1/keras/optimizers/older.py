"""The optimizers of `tensorflow.python.keras.optimizers`, which keep standalone Keras's parameters."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.v1.api import export
from graphkit.v1.keras.optimizers import standard


def _older(kind: Any, fixed: dict[str, Any] | None = None, **defaults: Any) -> None:
    """Export a subclass whose parameters are `defaults`, in order. It treats every gradient as dense."""

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        if len(args) > len(defaults):
            raise TypeError(f"{kind.__name__} takes at most {list(defaults)} by position, got {args}")
        settings = {**(fixed or {}), **defaults, **dict(zip(defaults, args)), **kwargs}
        settings["lr"] = settings.pop("learning_rate", settings["lr"])
        kind.__init__(self, **settings)
        self._sparse_moves = "all"

    def get_config(self: Any) -> dict[str, Any]:
        config = kind.get_config(self)
        config = {**config, "lr": config["learning_rate"], "schedule_decay": config["decay"]}
        kept = {key: config[key] for key in ("clipnorm", "clipvalue", *defaults) if key in config}
        return {key: float(x) if isinstance(x, np.floating) else x for key, x in kept.items()}

    methods = {"__init__": __init__, "get_config": get_config}
    export(f"python.keras.optimizers.{kind.__name__}")(type(kind.__name__, (kind,), methods))


_older(standard.SGD, lr=0.01, momentum=0.0, decay=0.0, nesterov=False)
_older(standard.RMSprop, lr=0.001, rho=0.9, epsilon=None, decay=0.0)
_older(standard.Adagrad, {"initial_accumulator_value": 0.0}, lr=0.01, epsilon=None, decay=0.0)
_older(standard.Adadelta, lr=1.0, rho=0.95, epsilon=None, decay=0.0)
_older(standard.Adam, lr=0.001, beta_1=0.9, beta_2=0.999, epsilon=None, decay=0.0, amsgrad=False)
_older(standard.Adamax, lr=0.002, beta_1=0.9, beta_2=0.999, epsilon=None, decay=0.0)
_older(standard.Nadam, lr=0.002, beta_1=0.9, beta_2=0.999, epsilon=None, schedule_decay=0.004)
