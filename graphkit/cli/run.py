"""Run a script or module as `python` would, with `import tensorflow` giving graphkit."""

from __future__ import annotations

import argparse

from graphkit.porting import alias, launch
from graphkit.runtime import process


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (SCRIPT | -m MODULE) [ARGS ...]"
    parser.add_argument("--tf-version", metavar="X.Y.Z", help="what tf.__version__ says (default: 1.15.5)")
    parser.add_argument(
        "--no-legacy-names",
        dest="legacy_names",
        action="store_false",
        help="do not put back names such as np.float and collections.Iterable",
    )
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, with its arguments"
    )
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script, with its arguments")


def main(args: argparse.Namespace) -> int:
    # argparse ends the words of -m at a `--`, and gives the rest to the positional argument.
    words = (args.module or []) + args.script
    if words[:1] == ["--"]:
        del words[0]
    if not words:
        args.parser.error("give a script, or -m and a module")
    try:
        alias.install(tf_version=args.tf_version, legacy_names=args.legacy_names)
    except ValueError as error:
        args.parser.error(str(error))
    process.tune_process()
    run = launch.run_script if args.module is None else launch.run_module
    return run(words[0], words[1:])
