"""With virtual devices in the place of GPUs, only feeds and fetches cross the bus in a warm step."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
SMALL = 256  # Bytes for the loss, the sizes of a padded program, and the outcome of checks.


def crossing(*names, options=()):
    """For each program, the bytes fed, sent and fetched in its worst step."""
    words = [
        sys.executable,
        "-m",
        "graphkit",
        "run",
        *options,
        Path(__file__).with_name("crossing.py"),
        *names,
    ]
    return json.loads(subprocess.check_output(words, env=os.environ | {"JAX_PLATFORMS": "cpu"}))


def test_steps_of_fixed_shapes_send_their_feeds_alone():
    found = crossing("fixed_shapes", "target_network", "unpaddable")
    for devices in ("all", "4"):
        found[devices] = crossing("fixed_shapes", options=["--devices", devices])["fixed_shapes"]
    assert all(sent == fed and fetched <= SMALL for fed, sent, fetched in found.values()), found


def test_steps_whose_shapes_vary_send_their_feeds_with_spare_room():
    found = crossing("images", "sentences", "attention", "recurrence", "bags", "lookups")
    for fed, sent, fetched in found.values():  # Two sizes may double, or 64 KB be added.
        assert sent <= max(4 * fed, fed + (1 << 16)) + SMALL and fetched <= SMALL, found


def test_a_pinned_table_sends_the_rows_in_use_and_takes_their_gradient():
    ((fed, sent, fetched),) = crossing("pinned_table").values()
    assert sent <= 2 * 8 * 16 * 64 * 4 + 2 * fed + SMALL and fetched <= SMALL
