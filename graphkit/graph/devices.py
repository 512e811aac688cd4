"""Device names such as `/job:worker/device:GPU:1`."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any


@dataclasses.dataclass(unsafe_hash=True)
class DeviceSpec:
    """A device name in parts, any of which may be unset."""

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        for part in ("replica", "task", "device_index"):
            if (number := getattr(self, part)) is not None:
                setattr(self, part, int(number))
        if self.device_type in ("cpu", "gpu"):
            self.device_type = self.device_type.upper()

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        fields: dict[str, Any] = {}
        for part in filter(None, (spec or "").split("/")):
            key, *rest = part.split(":")
            if key == "device" and rest:
                key, *rest = rest
            elif key in ("job", "replica", "task") and len(rest) == 1:
                fields[key] = rest[0] if key == "job" else int(rest[0])
                continue
            elif key.upper() not in ("CPU", "GPU"):
                raise ValueError(f"Unknown attribute: '{key}' in '{spec}'")
            if "device_type" in fields:
                raise ValueError(f"The device name '{spec}' has more than one device type")
            fields["device_type"] = key
            if rest and rest[0] != "*":
                fields["device_index"] = int(rest[0])
        return cls(**fields)

    def parse_from_string(self, spec: str) -> DeviceSpec:
        vars(self).update(vars(self.from_string(spec)))
        return self

    def merge_from(self, dev: DeviceSpec) -> None:
        vars(self).update({key: value for key, value in vars(dev).items() if value is not None})

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        merged = self.replace()
        merged.merge_from(dev)
        return merged

    def replace(self, **kwargs: Any) -> DeviceSpec:
        return dataclasses.replace(self, **kwargs)

    def to_string(self) -> str:
        parts = [(key, getattr(self, key)) for key in ("job", "replica", "task")]
        text = "".join(f"/{key}:{value}" for key, value in parts if value is not None)
        if self.device_type is not None:
            text += f"/device:{self.device_type}:{'*' if self.device_index is None else self.device_index}"
        return text


@functools.cache
def merged(outer: str, inner: str) -> str:
    """The name that an inner `tf.device` block gives inside an outer one."""
    return DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(inner)).to_string()
