"""The stage that keeps a pass's elements for the later passes."""

from __future__ import annotations

import contextlib
import itertools
import shutil
import uuid
from typing import IO, Any

import numpy as np

from graphkit.formats import files, storage, tfrecord
from graphkit.formats.tensor_proto import array_from_proto, array_to_proto
from graphkit.formats.text import as_text
from graphkit.graph import errors
from graphkit.graph.reach import writes
from graphkit.graph.registry import Array
from graphkit.ops.data.decoding import parsed
from graphkit.ops.data.pipeline.sources import after
from graphkit.ops.data.pipeline.stage import Failure, Place, Scope, Stage, Stream, remaining
from graphkit.ops.values import file_name


class Cache(Stage):
    """Keeps the elements of the first complete pass: in memory, or in a file that outlives the session."""

    reach = writes(1, is_optional=True)

    def __init__(self, source: Stage, filename: Array, *, width: int) -> None:
        self.source, self.width = source, width
        name = file_name(filename)
        self.path = name and name + b".cache.tfrecord"
        self.chance = uuid.uuid4().int  # Tells its elements from those of an earlier dataset at its path.

    def layout(self) -> dict[str, Any]:
        return {"in_file": bool(self.path)}

    def cardinality(self) -> int:
        return self.source.cardinality()

    def stream(self, scope: Scope, place: Place) -> Stream:
        scope = scope.branch("cache")
        if not self.path:
            owner, elements = scope.activity.memory.get(scope.path, (None, ()))
            is_complete = owner == self.chance and "source" not in place
            return remaining(elements, place) if is_complete else self._remember(scope, place)
        # The copies of an unfinished file go when it is finished, and it then serves in their stead.
        has_copy = "copies" in place and files.exists(self._copy(place["copies"][-1]))
        if has_copy or (not place and not files.exists(self.path)):
            return self._write(scope, place)
        return self._read(place)

    def _remember(self, scope: Scope, place: Place) -> Stream:
        elements = place.setdefault("elements", [])
        for item in self.source.within(scope, place):
            if type(item) is not Failure:
                elements.append(item)
            yield item
        scope.activity.memory[scope.path] = self.chance, elements

    def _copy(self, mark: int) -> bytes:
        return b"%s.%08x.saved" % (self.path, mark)

    def _write(self, scope: Scope, place: Place) -> Stream:
        """A save copies what has been written to a file beside the cache, as it may not fit in memory."""
        earlier, mark, done = place.get("copies", []), uuid.uuid4().time_low, place.get("done", 0)
        with files.replacing(self.path) as file:
            if earlier:
                self._take_over(self._copy(earlier[-1]), done, file)

            def copies() -> list[int]:
                if not file.closed:
                    file.flush()
                    with files.open_file(file.name) as written, files.replacing(self._copy(mark)) as copy:
                        shutil.copyfileobj(written, copy)
                return [*earlier, mark]

            place["copies"], place["done"] = copies, lambda: done
            for item in self.source.within(scope, place):
                if type(item) is not Failure:
                    for array in item:
                        file.write(tfrecord.frame(array_to_proto(array).SerializeToString()))
                    done += 1
                yield item
        for old in (*earlier, mark):
            with contextlib.suppress(OSError):
                storage.remove(files.normalized(self._copy(old)))

    def _take_over(self, path: bytes, count: int, file: IO[bytes]) -> None:
        records = tfrecord.read_records(path)
        for _ in range(count * self.width):
            if (record := next(records, None)) is None:
                raise files.damaged(path, f"it had {count} elements when the iterator was saved")
            file.write(tfrecord.frame(record))

    def _read(self, place: Place) -> Stream:
        done = place.get("done", 0)
        if place and not files.exists(self.path):
            raise errors.NotFoundError.of(f"The cache of the saved iterator, {as_text(self.path)}, is gone")
        place.clear()
        place["done"] = lambda: done
        records = after(done * self.width, tfrecord.read_records(self.path), self.path)
        while group := list(itertools.islice(records, self.width)):
            if len(group) < self.width:
                raise files.damaged(self.path, f"its elements do not have {self.width} components")
            done += 1
            yield [np.asarray(array_from_proto(parsed("TensorProto", record))) for record in group]
