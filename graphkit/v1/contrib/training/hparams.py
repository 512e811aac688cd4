"""`HParams`: named hyperparameters that keep their types, and the `a=1,b=[2,3]` text that overrides them."""

from __future__ import annotations

import json
import numbers
import re
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from graphkit.formats import protos
from graphkit.v1.api import export, export_lazy

_SETTING = re.compile(
    r"(?P<name>[a-zA-Z][\w.]*)(?:\[\s*(?P<index>\d+)\s*\])?\s*=\s*(?:\[(?P<items>[^\]]*)\]|(?P<value>[^,\[]*))(?:,\s*|$)"
)
_TRUTHS = {"true": True, "True": True, "false": False, "False": False}
_FIELDS = {bool: "bool", int: "int64", float: "float", str: "bytes", bytes: "bytes"}

export_lazy("contrib.training.python.training.hparam_pb2.HParamDef", lambda: protos.HParamDef)


def _parsed(name: str, kind: type, text: str) -> Any:
    try:
        if kind is bool:
            return _TRUTHS[text] if text in _TRUTHS else bool(int(text))
        return kind(text)
    except (ValueError, TypeError):
        raise ValueError(f"Could not parse hparam '{name}' of type '{kind.__name__}' from {text!r}") from None


@export("contrib.training.parse_values")
def parse_values(values: str, type_map: Mapping[str, type], ignore_unknown: bool = False) -> dict[str, Any]:
    """Reads `a=1,b=[2,3],c[4]=5` as `{"a": 1, "b": [2, 3], "c": {4: 5}}`."""
    found: dict[Any, Any] = {}
    at = 0
    while at < len(values):
        match = _SETTING.match(values, at)
        if not match or (match["index"] and match["items"] is not None):
            raise ValueError(f"Malformed hyperparameter value: {values[at:]}")
        at, name = match.end(), match["name"]
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"Unknown hyperparameter {name}; the known ones are {sorted(type_map)}")
        parse = partial(_parsed, name, type_map[name])
        value = (
            parse(match["value"])
            if match["items"] is None
            else [*map(parse, re.findall("[^ ,]+", match["items"]))]
        )
        target, key = (found.setdefault(name, {}), int(match["index"])) if match["index"] else (found, name)
        if not isinstance(target, dict) or key in target:
            raise ValueError(f"Multiple assignments to '{name}' in {values}")
        target[key] = value
    return found


def _converted(name: str, kind: type, value: Any) -> Any:
    """The value as the hyperparameter's type, if that loses nothing."""
    if type(value) is kind or kind is type(None):
        return value
    families: tuple[Any, ...] = (str, bytes), numbers.Integral, numbers.Number
    strays = any(issubclass(kind, family) and not isinstance(value, family) for family in families)
    if strays or issubclass(kind, bool) != isinstance(value, bool):
        raise ValueError(f"Could not cast hparam '{name}' of type '{kind.__name__}' from value {value!r}")
    return kind(value)


def _stored(entry: Any) -> Any:
    field = entry.WhichOneof("kind")
    plain = lambda item: item.decode() if isinstance(item, bytes) else item
    found = getattr(entry, field)
    return [*map(plain, found.value)] if field.endswith("list") else plain(found)


@export("contrib.training.HParams")
class HParams:
    """Hyperparameters as attributes that keep their types. `parse("a=1,b=[2,3]")` overrides them."""

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def:
            if not isinstance(hparam_def, protos.HParamDef):
                raise AssertionError(f"hparam_def must be an HParamDef, not {hparam_def!r}")
            if kwargs:
                raise ValueError("Give either hparam_def or values by name")
            kwargs = {name: _stored(entry) for name, entry in hparam_def.hparam.items()}
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"The list {name} cannot be empty, as its first item gives its type")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def _checked(self, name: str, value: Any) -> Any:
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            raise ValueError(
                f"Hyperparameter {name} takes {'a list' if is_list else 'one value'}, not {value!r}"
            )
        return [_converted(name, kind, item) for item in value] if is_list else _converted(name, kind, value)

    def set_hparam(self, name: str, value: Any) -> None:
        setattr(self, name, self._checked(name, value))

    def del_hparam(self, name: str) -> None:
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> Self:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def set_from_map(self, values_map: Mapping[str, Any]) -> Self:
        return self.override_from_dict(values_map)

    def parse(self, values: str) -> Self:
        kinds = {name: kind for name, (kind, _) in self._hparam_types.items()}
        return self.override_from_dict(parse_values(values, kinds))

    def parse_json(self, values_json: str) -> Self:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def to_proto(self, export_scope: Any = None) -> Any:
        message, encoded = protos.HParamDef(), lambda item: item.encode() if isinstance(item, str) else item
        for name, (kind, is_list) in self._hparam_types.items():
            field = next((field for base, field in _FIELDS.items() if issubclass(kind, base)), None)
            if field is None:
                raise ValueError(f"An HParamDef cannot hold {name}, which is a {kind.__name__}")
            if is_list:
                getattr(message.hparam[name], f"{field}_list").value.extend(map(encoded, getattr(self, name)))
            else:
                setattr(message.hparam[name], f"{field}_value", encoded(getattr(self, name)))
        return message

    @staticmethod
    def from_proto(hparam_def: Any, import_scope: Any = None) -> HParams:
        return HParams(hparam_def)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        if key not in self:
            return default
        if default is not None:
            self._checked(key, default)
        return getattr(self, key)

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def get_model_structure(self) -> Any:
        return self._model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"
