"""Replay a recording of a script under TensorFlow 1, and report whether the results agree."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from graphkit.cli._output import printing
from graphkit.porting import alias, launch
from graphkit.runtime import process, settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] RECORDING SCRIPT [ARGS ...]\n       %(prog)s --recorder > recorder.py"
    parser.add_argument("--recorder", action="store_true", help="print the program that makes recordings")
    parser.add_argument(
        "--tolerance", type=float, default=1e-4, help="the relative difference allowed (default: 1e-4)"
    )
    parser.add_argument("words", nargs=argparse.REMAINDER, help="the recording, the script, its arguments")


def main(args: argparse.Namespace) -> int:
    from graphkit.porting import recorder
    from graphkit.porting.verify.recording import Recording
    from graphkit.porting.verify.replay import Replay

    if args.recorder:
        with printing():
            sys.stdout.write(Path(recorder.__file__).read_text())
        return 0
    if len(args.words) < 2:
        args.parser.error("give a recording and a script")
    if not 0 <= args.tolerance < 1:
        args.parser.error("--tolerance must be from 0 to below 1")
    path, script, *arguments = args.words
    if not os.path.isfile(script):
        args.parser.error(f"there is no script {script}")
    try:
        recording = Recording(path)
        alias.install(tf_version=recording.tensorflow)
    except (OSError, ValueError) as error:
        args.parser.error(str(error))
    output = os.fdopen(os.dup(sys.stdout.fileno()), "w")  # A script may replace or close its own.

    def stop() -> NoReturn:
        report = replay.report()
        recorder.flush()
        with contextlib.suppress(BrokenPipeError):
            print(report, file=output, flush=True)
        recorder.leave(report.status)

    process.tune_process()
    process.set_jax_default("jax_default_matmul_precision", "highest")
    settings.change(soft_placement=True)
    replay = Replay(recording, stop, args.tolerance)
    with replay.watching(script):
        try:
            launch.run_script(script, arguments)
        except SystemExit as leaving:
            if isinstance(leaving.code, str):
                print(leaving.code, file=sys.stderr)
        except BrokenPipeError:
            pass
        except Exception:
            traceback.print_exc()
    stop()
