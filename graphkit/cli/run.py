"""Run a script or module as `python` would, with `import tensorflow` giving graphkit."""

from __future__ import annotations

import argparse
import contextlib
import os

from graphkit.formats import checkpoint_format
from graphkit.porting import alias, in_step, launch
from graphkit.runtime import cluster, devices, process, profile, settings

_ENGINES = {"auto": "auto", "always": "always", "never": "native"}
_PRECISIONS = {"tf32": "default", "float32": "highest"}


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
        "--checkpoint-format",
        choices=checkpoint_format.FORMATS,
        help="save an Orbax folder, TensorFlow's files, or both (default: both)",
    )
    parser.add_argument(
        "--devices", type=_device_count, metavar="N|all", help="split each batch across devices"
    )
    parser.add_argument(
        "--precision",
        choices=["tf32", "float32", "bfloat16"],
        help="of the factors of float32 products and convolutions; bfloat16 is mixed precision "
        "(default: tf32 on a GPU)",
    )
    parser.add_argument(
        "--lenient-indices",
        action=argparse.BooleanOptionalAction,
        help="take indices that are out of range, as TensorFlow's GPU kernels do (default: on a GPU)",
    )
    parser.add_argument(
        "--compile",
        choices=list(_ENGINES),
        default="auto",
        help="when a step is compiled whole: once its runs repay that, from its first run, or never",
    )
    parser.add_argument(
        "--profile",
        nargs="?",
        const=profile.FOLDER,
        type=_folder,
        metavar="FOLDER",
        help=f"report where the time went, and write a trace to FOLDER (default: {profile.FOLDER})",
    )
    hosts = parser.add_argument_group("several processes or hosts")
    hosts.add_argument(
        "--coordinator", metavar="HOST:PORT|auto", help="process 0's address; auto asks Slurm or MPI"
    )
    hosts.add_argument("--processes", type=int, metavar="N")
    hosts.add_argument("--process-id", type=int, metavar="I")
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, with its arguments"
    )
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script, with its arguments")


def respell(parser: argparse.ArgumentParser, words: list[str]) -> list[str]:
    """In `--profile train.py` the next word is the program, which argparse would take for the folder."""
    at = words.index("--profile") if "--profile" in words[:-1] else None
    if at is not None and _is_program(words[at + 1]):
        before, _ = argparse.ArgumentParser.parse_known_args(parser, words[:at])
        if not before.script and before.module is None:  # Or else the option is the script's own.
            return [*words[:at], f"--profile={profile.FOLDER}", *words[at + 1 :]]
    return words


def _is_program(path: str) -> bool:
    if os.path.isdir(path):
        return os.path.exists(os.path.join(path, "__main__.py"))
    return os.path.exists(path) or path.endswith(".py")


def _folder(path: str) -> str:
    """Checked now, as the trace is written only when the script has ended."""
    existing = os.path.abspath(path)
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    if not path or not os.path.isdir(existing) or not os.access(existing, os.W_OK):
        raise argparse.ArgumentTypeError(f"{path!r} is not a folder that can be written")
    return path


def _device_count(text: str) -> int | str:
    if text != "all" and not (text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"give a positive number or `all`, not {text!r}")
    return text if text == "all" else int(text)


def _prepare_coordination(args: argparse.Namespace) -> None:
    given = [value is not None for value in (args.processes, args.process_id)]
    if given != [args.coordinator not in (None, "auto")] * 2:
        args.parser.error("--coordinator HOST:PORT, --processes and --process-id go together")
    if all(given) and not 0 <= args.process_id < args.processes:
        args.parser.error("--process-id must be from 0 to one less than --processes")
    if args.coordinator:
        in_step.fix_hash_seed()


def _prepare_devices(args: argparse.Namespace) -> None:
    count = args.devices or ("all" if args.coordinator else 1)
    settings.change(
        devices=None if count == "all" else count, soft_placement=True, bfloat16=args.precision == "bfloat16"
    )
    settings.change(engine=_ENGINES[args.compile], lenient_indices=args.lenient_indices)
    if args.precision in _PRECISIONS:
        process.set_jax_option("jax_default_matmul_precision", _PRECISIONS[args.precision])
    if isinstance(count, int) and count > 1:
        devices.split_cpu(count)
    if args.coordinator:
        cluster.join(
            None if args.coordinator == "auto" else args.coordinator, args.processes, args.process_id
        )


def main(args: argparse.Namespace) -> int:
    # argparse ends the words of -m at a `--`, and gives the rest to the positional argument.
    words = (args.module or []) + args.script
    if words[:1] == ["--"]:
        del words[0]
    if not words:
        args.parser.error("give a script, or -m and a module")
    _prepare_coordination(args)
    try:
        alias.install(
            tf_version=args.tf_version,
            legacy_names=args.legacy_names,
            checkpoint_format=args.checkpoint_format,
        )
    except ValueError as error:
        args.parser.error(str(error))
    process.tune_process()
    _prepare_devices(args)
    run = launch.run_script if args.module is None else launch.run_module
    with profile.recording(args.profile) if args.profile else contextlib.nullcontext():
        if args.coordinator:
            return in_step.run(lambda: run(words[0], words[1:]))
        return run(words[0], words[1:])
