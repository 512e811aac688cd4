"""List the TensorFlow names in some code that graphkit lacks, without running it."""

from __future__ import annotations

import argparse
import json
import os
import sys

from graphkit.cli._output import show

_TITLES = {
    "unsupported": "Unsupported names",
    "flag": "Unsupported names that only a flag turns on",
    "test": "Unsupported names that only tests use",
    "import": "Unsupported names in imports, which stop nothing until they are used",
    "eager": "TensorFlow 2's behaviour (graphkit has version 1's, with tf.enable_eager_execution)",
    "python2": "Python 2 files (convert them to Python 3)",
    "unreadable": "Files that do not parse",
    "keras": "Standalone Keras",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a script, a notebook or a folder")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "--blockers", action="store_true", help="exit with 0 if only flags, tests and imports lack a name"
    )


def main(args: argparse.Namespace) -> int:
    from graphkit.porting.check import check

    for path in args.paths:
        if not os.path.exists(path):
            args.parser.error(f"no such file or folder: {path}")
    report = check(*args.paths)
    if args.json:
        show(json.dumps(report.as_json(), indent=2))
    else:
        sections = report.sections() | {"unsupported": report.blockers}
        for finding in report.unsupported:
            if finding.only:
                sections.setdefault(finding.only, []).append(finding)
        for key, title in _TITLES.items():
            if sections.get(key):
                show(f"{title}:")
                for place, reason, name, _ in sections[key]:
                    show(f"  {place}: {name} ({reason})" if name else f"  {place}: {reason}")
        count, blocking = (
            len({each.name for each in found}) for found in (report.unsupported, report.blockers)
        )
        apart = f" Of those, {blocking} can stop an ordinary run." if blocking < count else ""
        show(f"Files read: {report.files}. Unsupported names: {count}.{apart}")
    if not report.files:
        print(f"graphkit check: no Python code could be read in {', '.join(args.paths)}", file=sys.stderr)
        return 2
    return 1 if (report.blockers if args.blockers else report.unsupported) else 0
