"""Makes `import tensorflow` give graphkit, in this process and in the Python processes that it starts."""

from __future__ import annotations

import builtins
import json
import os
import re
import sys
from types import ModuleType

from graphkit.formats import checkpoint_format as formats
from graphkit.porting import generated_protos, keras_releases, legacy
from graphkit.v1 import namespace
from graphkit.v1.platform.old_numpy import helpers as old_numpy

_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_finder = namespace.Finder("tensorflow")


def install(
    *,
    tf_version: str | None = None,
    legacy_names: bool = True,
    children: bool = True,
    checkpoint_format: str | None = None,
) -> None:
    """Makes `import tensorflow` give graphkit. Call it first in a notebook, or in pytest's `conftest.py`.

    `tf_version` is what `tf.__version__` says. `legacy_names` puts back names that NumPy, Pillow and the
    standard library have dropped. `children` does all this in child processes too. `checkpoint_format` is
    "orbax", "tf" or "both"; a first call without it chooses "both".
    """
    if tf_version is not None and not re.fullmatch(r"\d+\.\d+(\.\d+[\w.+-]*)?", tf_version):
        raise ValueError(f"A TensorFlow version looks like 1.12.0, got {tf_version!r}")
    root = namespace.module("")
    if sys.modules.get("tensorflow") not in (None, root):
        raise RuntimeError(
            "TensorFlow is already imported. Call graphkit.install() before the first `import tensorflow`; "
            "in a notebook, restart the kernel."
        )
    if checkpoint_format is not None:
        formats.choose(checkpoint_format)
    if _finder not in sys.meta_path:
        formats.choose(checkpoint_format or "both")
        sys.meta_path[:0] = [_finder, generated_protos.Finder(), keras_releases.Finder()]
    _keep_libraries_off_tensorflow()
    if tf_version is not None:
        for path in ("", "version", "python.framework.versions"):
            vars(namespace.module(path)).update(VERSION=tf_version, __version__=tf_version)
    vars(builtins)[old_numpy.NAME] = old_numpy  # Without legacy names too, for the code in a Keras file.
    if legacy_names:
        legacy.restore()
    if children:
        _pass_on(
            {
                "tf_version": root.__version__,
                "legacy_names": legacy_names,
                "checkpoint_format": formats.current,
            }
        )


def _keep_libraries_off_tensorflow() -> None:
    """Orbax's paths and TensorBoard switch to TensorFlow's file system when `tensorflow` can be imported."""
    os.environ["EPATH_USE_TF"] = "0"
    sys.modules.setdefault("tensorboard.compat.notf", ModuleType("tensorboard.compat.notf"))


def _pass_on(options: dict[str, object]) -> None:
    """Sets the environment so that a child Python runs startup/sitecustomize.py."""
    os.environ["GRAPHKIT_ALIAS"] = json.dumps({"prefix": sys.prefix, "options": options})
    search_path = os.environ.get("PYTHONPATH")
    if not search_path:
        os.environ["PYTHONPATH"] = _STARTUP
    elif _STARTUP not in search_path.split(os.pathsep):
        os.environ["PYTHONPATH"] = _STARTUP + os.pathsep + search_path
