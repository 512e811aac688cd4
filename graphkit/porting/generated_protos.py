"""Imports the `_pb2.py` files of TensorFlow 1's day, which current protobuf refuses.

A protoc before 3.19 spelt each descriptor out in Python. The file also holds its schema as bytes, so those
statements are left out and the classes are built from the bytes, as in a file of today. A schema that uses
TensorFlow's messages is pointed at the classes that graphkit has for them.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from graphkit.formats import protos

_NEEDS_HELP = re.compile(rb"\bserialized_pb=|^from tensorflow\.\S+ import \w+_pb2\b", re.MULTILINE)


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.endswith("_pb2"):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or type(spec.loader) is not SourceFileLoader:
            return None
        if not _NEEDS_HELP.search(spec.loader.get_data(spec.loader.path)):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        from google.protobuf import descriptor_pool
        from google.protobuf.internal import builder  # What every generated file calls.

        def run(statements: list[ast.stmt]) -> None:
            exec(compile(ast.Module(statements, []), self.path, "exec", dont_inherit=True), vars(module))

        body = ast.parse(self.get_data(self.path), self.path).body
        found = [(at, schema) for at, statement in enumerate(body) if (schema := _schema(statement))]
        if not found:  # Written by hand, or a service's stubs.
            return run(body)
        at, schema = found[0]
        run(body[:at])
        file = vars(module)["DESCRIPTOR"] = descriptor_pool.Default().AddSerializedFile(_retargeted(schema))
        builder.BuildMessageAndEnumDescriptors(file, vars(module))
        builder.BuildTopDescriptorsAndMessages(file, module.__name__, vars(module))
        run([statement for statement in body[at + 1 :] if _was_added(statement)])


def _schema(statement: ast.stmt) -> bytes | None:
    """The bytes in `DESCRIPTOR = FileDescriptor(serialized_pb=_b("..."))` or `AddSerializedFile(b"...")`."""
    match statement:
        case ast.Assign([ast.Name("DESCRIPTOR")], ast.Call(args=args, keywords=keywords)):
            for argument in [*args, *(word.value for word in keywords if word.arg == "serialized_pb")]:
                match argument:
                    case ast.Constant(text) | ast.Call(args=[ast.Constant(text)]):
                        if isinstance(text, str | bytes):
                            return text.encode("latin-1") if isinstance(text, str) else text
    return None


def _was_added(statement: ast.stmt) -> bool:
    """Whether a statement after the schema is not about descriptors, as gRPC's stubs are not."""
    if not isinstance(statement, ast.Assign | ast.Expr | ast.If):
        return True
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Load()) if name == "DESCRIPTOR" or name.startswith("_"):
                return False
            case ast.Attribute(attr="RegisterExtension"):
                return False
            case ast.Attribute(attr=name) if name.startswith("_"):
                return False
    return True


def _retargeted(schema: bytes) -> bytes:
    """The schema with graphkit's files and types in place of TensorFlow's."""
    from google.protobuf import descriptor_pb2, descriptor_pool

    pool = descriptor_pool.Default()
    file = descriptor_pb2.FileDescriptorProto.FromString(schema)

    def known(find: Any, name: str) -> bool:
        try:
            find(name)
        except KeyError:
            return False
        return True

    absent = [
        name
        for name in file.dependency
        if name.startswith("tensorflow/") and not known(pool.FindFileByName, name)
    ]
    if not absent:
        return schema
    public = [file.dependency[index] for index in file.public_dependency]
    needed = [name for name in file.dependency if name not in absent]
    own = {f".{file.package}.{part.name}" for part in (*file.message_type, *file.enum_type)}
    for holder, attribute in _type_references(file):
        match getattr(holder, attribute).replace(".tensorflow.error.", ".tensorflow.").split("."):
            case ["", "tensorflow", outer, *inner] if f".tensorflow.{outer}" not in own:
                if hasattr(protos, outer) and not known(pool.FindFileContainingSymbol, f"tensorflow.{outer}"):
                    descriptor = getattr(protos, outer).DESCRIPTOR
                    setattr(holder, attribute, ".".join(["", descriptor.full_name, *inner]))
                    needed.append(descriptor.file.name)
    file.dependency[:] = dict.fromkeys(needed)
    file.public_dependency[:] = [needed.index(name) for name in public if name not in absent]
    return bytes(file.SerializeToString())


def _type_references(file: Any) -> Iterator[tuple[Any, str]]:
    """Each place where a schema names a type, as a message and its field."""
    messages, fields = list(file.message_type), list(file.extension)
    for message in messages:
        messages += message.nested_type
        fields += [*message.field, *message.extension]
    for field in fields:
        yield field, "type_name"
    for service in file.service:
        for method in service.method:
            yield from ((method, "input_type"), (method, "output_type"))
