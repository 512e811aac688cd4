"""`tf.flags` and `tf.app.run`: absl's, with flags that parse themselves when first read."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from graphkit.v1.api import export, export_lazy

_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


@functools.cache
def _absl_flags() -> Any:
    # absl's own flags come first, as in TensorFlow: defined later, they would clash with the user's.
    import absl.app
    import absl.flags

    absl.flags.disclaim_key_flags()  # `--help` lists a flag under the module that calls this one.
    return absl.flags


class _Flags:
    """absl's `FLAGS`. Reading a flag before `app.run` parses `sys.argv`."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(_absl_flags().FLAGS)

    def __getattr__(self, name: str) -> Any:
        values = _absl_flags().FLAGS
        is_own = name in vars(values) or hasattr(type(values), name) or name.startswith("__")
        if not is_own and not values.is_parsed():
            values(sys.argv)
        return getattr(values, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_absl_flags().FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_absl_flags().FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return _absl_flags().FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        _absl_flags().FLAGS[name] = flag

    def __contains__(self, name: str) -> bool:
        return name in _absl_flags().FLAGS

    def __iter__(self) -> Iterator[str]:
        return iter(_absl_flags().FLAGS)

    def __len__(self) -> int:
        return len(_absl_flags().FLAGS)

    def __dir__(self) -> list[str]:
        return dir(_absl_flags().FLAGS)

    def __str__(self) -> str:
        return str(_absl_flags().FLAGS)

    def __call__(self, *args: Any, **kwargs: Any) -> list[str]:
        return _absl_flags().FLAGS(*args, **kwargs)


def _definer(name: str) -> Callable[..., Any]:
    original = getattr(_absl_flags(), name)

    @functools.wraps(original)
    def define(*args: Any, **kwargs: Any) -> Any:
        kwargs = {_OLD_KEYWORDS.get(key, key): value for key, value in kwargs.items()}
        values = _absl_flags().FLAGS
        # Many programs are older than absl's flag of this name.
        if (args[0] if args else kwargs.get("name")) == "log_dir":
            if values.find_module_defining_flag("log_dir") == "absl.logging":
                kwargs.setdefault("allow_override", True)
        return original(*args, **kwargs)

    return define


export_lazy("python.platform.flags", _absl_flags)
export_lazy("python.platform.flags.FLAGS", _Flags)
for _name in ("DEFINE_string", "DEFINE_boolean", "DEFINE_float", "DEFINE_integer"):
    export_lazy(f"python.platform.flags.{_name}", functools.partial(_definer, _name))


@export("app.run")
def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Parses the known flags, calls `main` with the other arguments, and exits with its result."""
    import absl.app

    parse = functools.partial(_absl_flags().FLAGS, known_only=True)
    absl.app.run(main or sys.modules["__main__"].main, argv, flags_parser=parse)
