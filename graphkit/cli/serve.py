"""Serve exports and SavedModels over TensorFlow Serving's REST and gRPC protocols."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import math
from typing import Any

from graphkit.cli._failures import reported
from graphkit.cli._output import show
from graphkit.server.options import ANY_PORT, Options

_EXTRA = ("grpc", "orjson", "prometheus_client", "uvicorn")
# Flags of tensorflow_model_server that change no answer. Each is accepted with any value, and has no effect.
_NUMBER_HINTS = """grpc_max_threads num_load_threads num_unload_threads rest_api_num_threads
tensorflow_inter_op_parallelism tensorflow_intra_op_parallelism tensorflow_session_parallelism""".split()
_SWITCH_HINTS = """enable_profiler enforce_session_run_timeout flush_filesystem_caches skip_initialize_tpu
remove_unused_fields_from_bundle_metagraph xla_cpu_compilation_enabled xla_gpu_compilation_enabled""".split()
# Those that are refused, unless they are off or empty.
_MISSING = """enable_per_model_batching_parameters mixed_precision num_tflite_interpreters_per_pool
num_tflite_pools platform_config_file prefer_tflite_model tensorflow_session_config_file
thread_pool_factory_config_file use_alts_credentials use_tflite_model""".split()
_SWITCH: dict[str, Any] = {"nargs": "?", "const": True, "metavar": "true|false"}


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0"):
        raise argparse.ArgumentTypeError(
            f"expected true or false, not {text!r}; a PATH goes before the flags"
        )
    return text.lower() in ("true", "1")


def _port(text: str) -> int:
    if text != "auto" and not (text.isdecimal() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 65535 or auto, not {text!r}")
    return ANY_PORT if text == "auto" else int(text)


def _number(kind: type, least: int, text: str) -> Any:
    try:
        if least <= kind(text) < math.inf:
            return kind(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected {'an integer' if kind is int else 'a number'} from {least}")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (PATH | --model_base_path=PATH | --model_config_file=FILE) [flags]"
    parser.add_argument("path", nargs="?", help="an export, a SavedModel, or a folder of numbered ones")
    for field in dataclasses.fields(Options):
        kind: Any = type(field.default)
        if kind is bool:
            reading = {"type": _boolean, **_SWITCH}
        elif field.name in ("port", "rest_api_port"):
            reading = {"type": _port, "metavar": "N"}
        elif kind is str:
            reading = {"metavar": field.name.rpartition("_")[2].upper()}
        else:
            reading = {"type": functools.partial(_number, kind, field.metadata["least"]), "metavar": "N"}
        default = f" (default: {str(field.default).lower()})" if field.default else ""
        parser.add_argument(f"--{field.name}", help=field.metadata["help"] + default, **reading)
    for name in _NUMBER_HINTS:
        parser.add_argument(f"--{name}", type=int, help=argparse.SUPPRESS)
    for name in _SWITCH_HINTS:
        parser.add_argument(f"--{name}", type=_boolean, help=argparse.SUPPRESS, **_SWITCH)
    for name in _MISSING:
        parser.add_argument(f"--{name}", nargs="?", const="true", default="", help=argparse.SUPPRESS)


def _options(args: argparse.Namespace) -> Options:
    for name in _MISSING:
        if getattr(args, name).lower() not in ("", "false", "0"):
            args.parser.error(f"graphkit does not support --{name}")
    if args.path and (args.model_base_path or args.model_config_file):
        args.parser.error("PATH takes the place of --model_base_path and --model_config_file")
    given = {field.name: getattr(args, field.name) for field in dataclasses.fields(Options)}
    given["model_base_path"] = args.path or args.model_base_path
    if not given["model_base_path"] and not args.model_config_file:
        args.parser.error("give a PATH, --model_base_path or --model_config_file")
    if args.port and args.rest_api_port is None and not args.path:
        given["rest_api_port"] = 0  # Command lines for several servers on one machine count on that.
    options = Options(**{name: value for name, value in given.items() if value is not None})
    if not (options.port or options.rest_api_port or options.grpc_socket_path):
        args.parser.error("--port and --rest_api_port are both 0, so nothing could be served")
    if options.port == options.rest_api_port > 0:
        args.parser.error(f"gRPC's --port and --rest_api_port are both {options.port}")
    return options


def main(args: argparse.Namespace) -> int:
    options = _options(args)
    try:
        from graphkit.server import serving
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA:
            raise
        advice = 'pip install ".[serve]" in graphkit\'s folder'
        args.parser.exit(
            1, f"{args.parser.prog}: {error.name} is missing. The server needs an extra: {advice}\n"
        )
    with reported(args.parser):
        if args.path:
            serving.require_versions(options)
        serving.serve(options, show)
    return 0
