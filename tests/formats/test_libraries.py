"""What surrounds the libraries for hashes, patterns and compression."""

import subprocess
import sys
import types

import pytest

from graphkit.formats import fingerprints, patterns, varint
from graphkit.formats.checkpoints import table
from graphkit.graph.errors import InvalidArgumentError

# Sizes that take each of FarmHash's branches, with TensorFlow 1.15.5's `tf.fingerprint` of bytes 0, 1, 2, ...
FINGERPRINTS = {
    0: 0x9AE16A3B2F90404F,
    3: 0x94A13D22E9EBA49A,
    7: 0xA2E0BFF20DB0A6A1,
    16: 0x0EFD25A0A34156D4,
    32: 0x1A9D8199972CDF49,
    64: 0xF58504BB53DECC4B,
    65: 0xC6A3282C3E793DBE,
    128: 0x1C484C95F0EA5DD3,
    200: 0x074C7FCC26D66FB3,
}


@pytest.mark.parametrize("size", FINGERPRINTS)
def test_fingerprints_with_and_without_the_library(size):
    data = bytes(range(size))
    assert fingerprints.hasher()(data) == fingerprints.in_python(data) == FINGERPRINTS[size]


@pytest.mark.parametrize(
    "module, wanted",
    [
        (types.SimpleNamespace(Fingerprint64=len), len),
        (types.SimpleNamespace(fingerprint64=len), len),
        (None, fingerprints.in_python),
    ],
)
def test_either_package_or_none_serves(monkeypatch, module, wanted):
    monkeypatch.setitem(sys.modules, "farmhash", module)
    assert fingerprints.hasher.__wrapped__() is wanted


@pytest.mark.parametrize("pattern", [b"(", b"\xff", b"(\xff", b"(.{999}){999}"])
def test_a_bad_pattern_raises_and_logs_nothing(capfd, pattern):
    with pytest.raises(InvalidArgumentError, match="Invalid pattern"):
        patterns.compiled(pattern)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("size", [2**32 - 1, 2**40, 200])
def test_a_snappy_block_gets_no_memory_for_a_false_size(size):
    with pytest.raises(ValueError, match="claims more bytes|damaged"):
        table._unsnappy(varint.encode(size) + b"\x00a")


def test_the_densest_snappy_block_is_read():
    assert table._unsnappy(varint.encode(64_001) + b"\x00a" + b"\xfe\x01\x00" * 1000) == b"a" * 64_001


def test_importing_graphkit_loads_none_of_them():
    loaded = subprocess.check_output([sys.executable, "-c", "import graphkit, sys; print(*sys.modules)"])
    assert not {"cramjam", "farmhash", "re2", "siphashc", "webencodings"} & set(loaded.decode().split())
