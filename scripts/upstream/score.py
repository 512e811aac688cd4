"""Print the share of TensorFlow's tests that pass, and why the others fail.

    python score.py ours.json theirs.json [--list]

Both files come from upstream.py, the second with `--failed-in ours.json`. A test that fails on TensorFlow too
does not count. The kinds are told from the first error's text.
"""

import argparse
import collections
import json
import re
from pathlib import Path

from upstream import IMPORT, failures

KINDS = {
    "wording": r"WordingError",
    "private or test-only name": r"tf\.(python|core|contrib\S*\.python)\.|attribute '_|pywrap_|has no op",
    "eager": r"[Ee]ager|AutoGraph|OperatorNotAllowedInGraph",
    "missing public name": r"UnsupportedError",
    "raises nothing": r"not raised",
}


def kind_of(record):
    error = record.get("error", "")
    return next((kind for kind, pattern in KINDS.items() if re.search(pattern, error)), "other")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", nargs=2, type=Path)
    parser.add_argument("--list", action="store_true", help="print each failure")
    args = parser.parse_args()
    ours, theirs = (json.loads(path.read_text()) for path in args.results)
    counts = collections.Counter()
    for file, records in ours.items():
        failed = failures(records)
        counts["pass"] += sum(
            r["outcome"] == "pass" for n, r in records.items() if n not in (IMPORT, *failed)
        )
        for name in failed:
            if theirs.get(file, {}).get(name, {}).get("outcome") == "pass":
                counts[kind_of(records[name])] += 1
                if args.list:
                    print(kind_of(records[name]), file, name, records[name].get("error"), sep="\t")
    total = sum(counts.values())
    for kind, count in counts.most_common():
        print(f"{kind}: {count} of {total} ({count / total:.1%})")


if __name__ == "__main__":
    main()
