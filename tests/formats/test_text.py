"""Each reader of a user's text file, on the encodings that editors and Windows tools save."""

import ast
import codecs
import json

import pytest

from graphkit.cli import _inputs
from graphkit.formats import csv, messages, protos
from graphkit.formats.checkpoints.state import read_state
from graphkit.graph.errors import InvalidArgumentError, OpError
from graphkit.porting import sources
from graphkit.server import configs

MARKS = {
    "utf-8": b"",
    "utf-8 with a mark": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}
STATE = '# café\r\nmodel_checkpoint_path: "/é/中"\r\n'


def saved(text, encoding):
    return MARKS.get(encoding, b"") + text.encode(encoding.split()[0])


def code_of(path, data):
    path.write_bytes(data)
    parsed = sources.read(str(path), [str(path)])
    assert parsed.flaws == []
    return [ast.unparse(tree) for tree in parsed.trees.values()]


READERS = {
    "checkpoint": lambda path: read_state(path.parent),
    "message": lambda path: messages.read(path, protos.CheckpointState),
    "configuration": lambda path: configs.read(str(path), protos.CheckpointState),
}


@pytest.mark.parametrize("encoding", MARKS)
@pytest.mark.parametrize("reader", READERS)
def test_a_message_as_text(tmp_path, reader, encoding):
    (path := tmp_path / "checkpoint").write_bytes(saved(STATE, encoding))
    assert READERS[reader](path).model_checkpoint_path == "/é/中"


@pytest.mark.parametrize("reader", READERS)
def test_a_comment_ends_at_a_carriage_return(tmp_path, reader):
    (path := tmp_path / "checkpoint").write_bytes(STATE.replace("\n", "").encode())
    assert READERS[reader](path).model_checkpoint_path == "/é/中"


@pytest.mark.parametrize("reader", READERS)
def test_a_message_in_no_known_encoding_is_refused(tmp_path, reader):
    (path := tmp_path / "checkpoint").write_bytes(b'model_checkpoint_path: "/caf\xe9"')
    with pytest.raises(OpError, match="checkpoint.*utf-8.*0xe9"):
        READERS[reader](path)


@pytest.mark.parametrize("encoding", MARKS)
def test_lines_of_input_come_as_utf_8(encoding):
    assert _inputs._lines(saved("é\r\n\r\n中\n", encoding)) == ["é".encode(), b"", "中".encode()]


@pytest.mark.parametrize("encoding", [*MARKS, "latin-1"])
@pytest.mark.parametrize("start", ["", "# coding: utf-8\r\n", "# coding: ascii\r", "# coding: no-such\n"])
def test_scripts_whatever_they_declare(tmp_path, encoding, start):
    assert code_of(tmp_path / "a.py", saved(start + "x = 1  # é\r\ny = 2\r\x1a\0", encoding)) == [
        "x = 1\ny = 2"
    ]


@pytest.mark.parametrize("encoding", [*MARKS, "latin-1"])
def test_letters_in_scripts_and_notebooks(tmp_path, encoding):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": "é = 'ü'"}]}, ensure_ascii=False)
    assert code_of(tmp_path / "a.py", saved("é = 'ü'", encoding)) == ["é = 'ü'"]
    assert code_of(tmp_path / "a.ipynb", saved(notebook, encoding)) == ["é = 'ü'"]


@pytest.mark.parametrize("encoding", ["cp932", "gbk", "euc-kr"])
def test_a_script_in_the_encoding_that_it_declares(tmp_path, encoding):
    code = f"#!/usr/bin/python\n# -*- coding: {encoding} -*-\n表 = '表'"  # In cp932 it ends in a backslash.
    assert code_of(tmp_path / "a.py", code.encode(encoding)) == ["表 = '表'"]


def test_a_script_cannot_declare_a_compression(tmp_path):
    assert code_of(tmp_path / "a.py", b"# coding: zlib\nx = 1") == ["x = 1"]


@pytest.mark.parametrize("data", [b"x\0= 1", "x = 1".encode("utf-32")])
def test_a_binary_file_is_no_script(tmp_path, data):
    with pytest.raises(ValueError, match="not a text file"):
        code_of(tmp_path / "a.py", data)


def test_a_table_keeps_its_bytes(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(codecs.BOM_UTF8 + b"caf\xe9,1\n" + codecs.BOM_UTF8)
    assert list(csv.read_rows(path)) == [(1, [b"caf\xe9", b"1"]), (2, [codecs.BOM_UTF8])]
    path.write_bytes(saved("a,1", "utf-16-be"))
    with pytest.raises(InvalidArgumentError, match="a.csv, line 1: the file is UTF-16"):
        list(csv.read_rows(path))
