"""Repeats the parent's `graphkit.install()` when a child Python starts.

A Python of another environment is left alone: it may be the one that holds the real TensorFlow.
"""

import json
import os
import sys

_LAUNCH = "import sys, graphkit.porting.launch as launch; launch.run_script(sys.argv[1], sys.argv[2:])"


def _restart_a_script() -> None:
    """The interpreter compiles `python train.py` by itself, so the script would not be rewritten."""
    script = getattr(sys, "argv", [""])[0]
    if script.endswith(".py") and os.path.isfile(script):
        options = sys.orig_argv[: -len(sys.argv)]
        if "--" not in options:
            os.execv(sys.executable, [*options, "-c", _LAUNCH, *sys.argv])


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]

    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # The environment's own sitecustomize, which this file hides.
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)

    parent = json.loads(os.environ.get("GRAPHKIT_ALIAS", "{}"))
    if parent.get("prefix") == sys.prefix:
        if parent["options"]["legacy_names"]:
            _restart_a_script()
        # The parent may have found graphkit through an entry of sys.path that the child lacks.
        home = os.path.abspath(os.path.join(here, "..", "..", ".."))
        sys.path.append(home)
        try:
            from graphkit.porting import alias
        finally:
            sys.path.pop()
        alias.install(**parent["options"])


if __name__ == "sitecustomize":
    _start()
