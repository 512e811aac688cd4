"""What `graphkit --version` says: the releases, the device and the kernels that a run here would use."""

from __future__ import annotations

import os
import platform
from importlib import metadata

from graphkit.backends.native import library
from graphkit.graph import errors
from graphkit.runtime import gpus


def describe() -> dict[str, str]:
    return {
        "graphkit": f"{_release('graphkit-xla')}, with the API of TensorFlow 1.15.5",
        "Python": platform.python_version(),
        "JAX": f"{_release('jax')}, with jaxlib {_release('jaxlib')}",
        "device": _device(),
        "kernels": _kernels(),
    }


def _release(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


def _device() -> str:
    if found := gpus.local() if gpus.may_exist() else []:
        return f"GPU, {len(found)} x {found[0].device_kind}"
    return f"CPU, {platform.machine()}"


def _kernels() -> str:
    """`library.load` says on standard error why there are none."""
    try:
        module = library.load()
    except errors.OpError as error:
        return f"none: {error.message}"
    if module is None:
        chosen = os.environ.get(library.VARIABLE) == "xla"
        return f"XLA's, as {f'{library.VARIABLE} asks' if chosen else 'the native ones are missing'}"
    return f"native, {module.__name__.rpartition('._')[2]}"
