"""`tf.python_io`: TFRecord files from Python."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar

from graphkit.formats import files, tfrecord
from graphkit.v1.api import export
from graphkit.v1.platform.compat import as_bytes


@export("io.TFRecordCompressionType")
class TFRecordCompressionType:
    NONE = 0
    ZLIB = 1
    GZIP = 2


@export("io.TFRecordOptions")
@dataclasses.dataclass(eq=False)
class TFRecordOptions:
    """The compression of a file, and zlib's settings for writing it. Buffer sizes are only hints."""

    compression_type_map: ClassVar[dict[int, str]] = {0: "", 1: "ZLIB", 2: "GZIP"}

    compression_type: Any = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        self.get_compression_type_string(self.compression_type)

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        """The "", "ZLIB" or "GZIP" that options, a compression type or a string stand for."""
        if isinstance(options, TFRecordOptions):
            return cls.get_compression_type_string(options.compression_type)
        name = cls.compression_type_map.get(options or 0, options)
        if name not in cls.compression_type_map.values():
            raise ValueError(f"Not a valid compression_type: {options!r}; use '', 'ZLIB' or 'GZIP'")
        return name


@export("io.tf_record_iterator")
def tf_record_iterator(path: files.Path, options: Any = None) -> Iterator[bytes]:
    yield from tfrecord.read_records(path, TFRecordOptions.get_compression_type_string(options))


@export("io.TFRecordWriter")
class TFRecordWriter(tfrecord.RecordWriter):
    """Writes byte strings, such as serialized `Example`s, to a TFRecord file.

    Close it, or use `with`, before reading.
    """

    def __init__(self, path: files.Path, options: Any = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        settings = {
            "level": options.compression_level,
            "method": options.compression_method,
            "window_bits": options.window_bits,
            "mem_level": options.mem_level,
            "strategy": options.compression_strategy,
            "flush_mode": options.flush_mode,
        }
        given = {name: value for name, value in settings.items() if value is not None}
        super().__init__(path, options.get_compression_type_string(options), **given)

    def write(self, record: bytes | str) -> None:
        super().write(as_bytes(record))
