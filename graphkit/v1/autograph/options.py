"""What a conversion does beyond control flow, and how far it reaches."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass

from graphkit.graph.errors import UnsupportedError
from graphkit.v1.api import export


@export("autograph.experimental.Feature")
class Feature(enum.Enum):
    """A conversion that is made only on request."""

    ALL = "ALL"
    AUTO_CONTROL_DEPS = "AUTO_CONTROL_DEPS"
    ASSERT_STATEMENTS = "ASSERT_STATEMENTS"
    BUILTIN_FUNCTIONS = "BUILTIN_FUNCTIONS"
    EQUALITY_OPERATORS = "EQUALITY_OPERATORS"
    LISTS = "LISTS"
    NAME_SCOPES = "NAME_SCOPES"

    @classmethod
    def all(cls) -> tuple[Feature, ...]:
        return tuple(cls)

    @classmethod
    def all_but(cls, exclude: Features) -> tuple[Feature, ...]:
        left_out = {cls.ALL, *_listed(exclude)}
        return tuple(feature for feature in cls if feature not in left_out)


Features = Feature | Iterable[Feature] | None


def _listed(features: Features) -> list[Feature]:
    return [features] if isinstance(features, Feature) else [Feature(item) for item in features or ()]


@dataclass(frozen=True)
class Options:
    features: frozenset[Feature] = frozenset()
    recursive: bool = True
    # Nobody asks for the conversion of a dataset's function or a layer, so it is made only where the values
    # at hand may need it (`needs.py`).
    is_requested: bool = True

    @staticmethod
    def of(features: Features, recursive: bool = True) -> Options:
        given = frozenset(_listed(features))
        if given & {Feature.ALL, Feature.LISTS}:
            raise UnsupportedError(
                "AutoGraph's Feature.LISTS, which Feature.ALL includes, is not supported. Use a "
                "tf.TensorArray, and Feature.all_but(Feature.LISTS)"
            )
        return Options(given, bool(recursive))
