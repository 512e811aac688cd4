"""What `export` and `predict` share: the flags that open a stored model, and the advice on them."""

from __future__ import annotations

import argparse
import contextlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graphkit.cli import _custom_objects
from graphkit.cli._arguments import named, npy_file

if TYPE_CHECKING:
    from graphkit.graph.tensor import Tensor
    from graphkit.interop.sources import Source

HINTS = {
    r"Pass your own in `custom_objects`\.": "Name the module that defines it with --custom-objects MODULE.",
    r"(?:\. If you trust its source| even with safe_mode).* as custom_objects=(.*)\.": (
        r". Give --custom-objects MODULE, where the module has `custom_objects = \1`."
    ),
    r"You must feed a value for placeholder tensor '(.*?)'(.*)(?:\n\t.*)?": (
        r"The outputs need the placeholder '\1:0'\2. Give it with --input, or fix it with --set \1:0=VALUE."
    ),
}


def _value(text: str) -> Any:
    if text.endswith(".npy"):
        return npy_file(text)
    try:
        return json.loads(text)
    except ValueError:
        with contextlib.suppress(ValueError):
            return json.loads(text.lower())  # Python's True and False.
        raise ValueError(
            "give a number, true, false, a string in double quotes, a JSON list or a .npy file"
        ) from None


def _sizes(text: str) -> list[Any]:
    sizes = [size.strip() for size in text.strip("[]").split(",")] if text != "[]" else []
    return [int(size) if size.isdigit() else size for size in sizes]


def tensor_argument(text: str) -> tuple[str, str]:
    """The type of an argument written NAME=TENSOR, or as one name for both."""
    return named()(text) if "=" in text else (text.removesuffix(":0"), text)


def configure(parser: argparse.ArgumentParser) -> None:
    repeated: list[tuple[str, Any, str, str]] = [
        ("--output", tensor_argument, "[NAME=]TENSOR", "an output: a tensor, or one of the model's outputs"),
        ("--set", named(_value), "TENSOR=VALUE", "fix a placeholder to a JSON value or a .npy file"),
        ("--shape", named(_sizes), "NAME=SIZES", "an input's shape, such as batch,time,80, or [] for none"),
    ]
    for flag, kind, metavar, text in repeated:
        parser.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=text)
    parser.add_argument("--signature", metavar="NAME", help="of a SavedModel (default: serving_default)")
    parser.add_argument(
        "--tags", type=lambda text: text.split(","), metavar="A,B", help="of a SavedModel (default: serve)"
    )
    parser.add_argument(
        "--custom-objects",
        metavar="MODULE",
        help="import this module or .py file for a Keras model's own classes and functions",
    )
    parser.add_argument(
        "--pixel-range",
        type=float,
        nargs=2,
        metavar=("BLACK", "WHITE"),
        help="the values that an image's pixels get (default: 0 255)",
    )


@contextlib.contextmanager
def opened(args: argparse.Namespace) -> Iterator[Source]:
    from graphkit.interop import sources

    with (
        _custom_objects.imported(args.custom_objects) as custom_objects,
        sources.opened(args.source, args.signature, args.tags, custom_objects) as source,
    ):
        yield source


def tensors(source: Source, given: Sequence[tuple[str, str]], known: Mapping[str, str]) -> dict[str, Tensor]:
    """Those that flags name, or else those that the model's file does."""
    given = given or [(name, name) for name in known]
    found = {name: source.tensor(text, known, prefers_known=name == text) for name, text in given}
    if len(found) < len(given):
        raise ValueError(f"A name stands twice among {[name for name, _ in given]}.")
    return found


def fixed_values(source: Source, args: argparse.Namespace, inputs: Collection[Tensor]) -> dict[Tensor, Any]:
    """Those of --set, and those of an earlier export that have not become inputs."""
    from graphkit.cli._inputs import converted

    found = {}
    kept = [(name, value) for name, value in source.fixed.items() if source.tensor(name, {}) not in inputs]
    for name, value in [*kept, *args.set]:
        tensor = source.tensor(name, source.inputs, prefers_known=False)
        try:
            found[tensor] = converted(value, tensor.dtype)
        except ValueError as error:
            raise ValueError(f"Cannot use the value of --set {name}: {error}.") from None
    return found
