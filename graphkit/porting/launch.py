"""Runs a script or a module as the main program of this process, the way `python` does."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any

from graphkit.formats import checkpoint_format
from graphkit.porting import keras_releases
from graphkit.porting.legacy import loading

# What the interpreter itself calls for `-m`. Unlike `runpy.run_module`, it runs in the real `__main__`, which
# so outlives the last line for threads, exit handlers and pickles.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]
_LAUNCHERS = __name__, loading.__name__, "runpy"


def run_script(path: str, arguments: Sequence[str]) -> int:
    """`python PATH ARGUMENTS`, for a file, a folder or a zip archive. Returns the exit status."""
    full_path = os.path.abspath(path)
    if pkgutil.get_importer(full_path) is not None:
        _become_main([path, *arguments], full_path)
        return _guarded(lambda: _run_module_as_main("__main__", alter_argv=False))
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        print(f"graphkit run: can't open file {full_path!r}: {error.strerror}", file=sys.stderr)
        return 2
    scope = _become_main([path, *arguments], os.path.dirname(os.path.realpath(path)))
    compiled = path.endswith(".pyc")
    loader = (SourcelessFileLoader if compiled else SourceFileLoader)("__main__", full_path)
    scope.update(__file__=full_path, __cached__=None, __loader__=loader)

    def execute() -> None:
        code: Any = loader.get_code("__main__") if compiled else None
        exec(code or loading.compile_source(source, full_path), scope)

    return _guarded(execute)


def run_module(name: str, arguments: Sequence[str]) -> int:
    """`python -m NAME ARGUMENTS`. Returns the exit status."""
    _become_main(["-m", *arguments], os.getcwd())
    return _guarded(lambda: _run_module_as_main(name))


def _become_main(argv: list[str], first_path: str) -> dict[str, Any]:
    """Sets the arguments and the search path, and returns the globals of a new `__main__`."""
    sys.argv[:] = argv
    if not sys.flags.safe_path:
        sys.path[0] = first_path
    _fork_by_default()
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        vars(main).update(__annotations__={})
    return vars(main)


def _fork_by_default() -> None:
    """Programs for Linux expect workers to inherit their globals, which Python 3.14's do not."""
    if sys.platform == "linux" and sys.version_info >= (3, 14):
        import multiprocessing.context

        # After `set_start_method`, the script's own call of it would raise.
        contexts: Any = multiprocessing.context
        contexts._default_context._default_context = multiprocessing.get_context("fork")


def _guarded(program: Callable[[], object]) -> int:
    """Runs a program. An uncaught exception is left to the interpreter, less the frames that launched it."""
    try:
        program()
    except SystemExit:
        raise
    except BaseException as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals.get("__name__") in _LAUNCHERS:
            traceback = traceback.tb_next
        keras_releases.advise(error)
        checkpoint_format.advise(error)
        _report_with(error, traceback)
        raise
    return 0


def _report_with(error: BaseException, traceback: TracebackType | None) -> None:
    hook = sys.excepthook

    def report(kind: type[BaseException], value: BaseException, frames: TracebackType | None) -> None:
        frames = traceback if value is error else frames
        hook(kind, value.with_traceback(frames), frames)

    sys.excepthook = report
