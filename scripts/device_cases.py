"""Runs recorded cases with all that XLA can hold forced onto the default device.

Reads a case's `FILE NAME` from each line of standard input, and answers with a line of JSON.
"""

import functools
import json
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
FOLDERS = {"op records": TESTS / "ops" / "records", "conformance cases": TESTS / "conformance" / "cases"}


@functools.cache
def answers(path):
    return json.loads(path.with_suffix(".json").read_text())


def listed():
    """Each case's kind, file and name."""
    return [
        (kind, path, name)
        for kind, folder in FOLDERS.items()
        for path in sorted(folder.glob("*.py"))
        for name in answers(path)
    ]


def main():
    sys.path[:0] = [str(TESTS / "ops"), str(TESTS / "conformance")]
    import check
    import recording

    from graphkit.formats import checkpoint_format
    from graphkit.runtime import settings

    # The answers are those of TensorFlow on a CPU, with its own checkpoint files.
    settings.change(engine="xla", lenient_indices=False, soft_placement=False)
    checkpoint_format.current = "tf"
    load = functools.cache(check.load)

    def verdict(path, name):
        if path.parent != FOLDERS["op records"]:
            return check.verdict(load(path), name, answers(path)[name])
        record = load(path).RECORDS[name]
        return check.difference(answers(path)[name], recording.observe(record), record.rtol, record.atol)

    for line in sys.stdin:
        path, name = json.loads(line)
        try:
            fault = verdict(Path(path), name)
            reply = ["failed" if fault else "passed", fault]
        except ModuleNotFoundError as error:
            reply = ["skipped", f"needs {error.name}"]
        except Exception as error:
            reply = ["failed", "%s: %.300s" % (type(error).__name__, " ".join(str(error).split()))]
        print("\nreply " + json.dumps(reply), file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    main()
