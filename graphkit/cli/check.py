"""List the TensorFlow names in some code that graphkit lacks, without running it."""

from __future__ import annotations

import argparse
import json
import os
import sys

_TITLES = {
    "unsupported": "Unsupported names",
    "eager": "Eager use (graphkit runs graphs only)",
    "python2": "Python 2 files (convert them to Python 3)",
    "unreadable": "Files that do not parse",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a script, a notebook or a folder")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def main(args: argparse.Namespace) -> int:
    from graphkit.porting.check import check

    for path in args.paths:
        if not os.path.exists(path):
            args.parser.error(f"no such file or folder: {path}")
    report = check(*args.paths)
    if args.json:
        print(json.dumps(report.as_json(), indent=2))
    else:
        for key, findings in report.sections().items():
            if findings:
                print(f"{_TITLES[key]}:")
                for place, reason, name in findings:
                    print(f"  {place}: {name} ({reason})" if name else f"  {place}: {reason}")
        count = len({finding.name for finding in report.unsupported})
        print(f"Files read: {report.files}. Unsupported names: {count}.")
    if not report.files:
        print(f"graphkit check: no Python code could be read in {', '.join(args.paths)}", file=sys.stderr)
        return 2
    return 1 if report.unsupported else 0
