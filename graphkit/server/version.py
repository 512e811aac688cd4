"""One version of a model, loaded."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import errors, shapes
from graphkit.server import metrics, protos, rows, signatures
from graphkit.server.configs import Batching
from graphkit.server.options import Options
from graphkit.server.scheduler import Scheduler
from graphkit.server.signatures import Arrays, Signature


class Version:
    def __init__(self, name: str, number: int, folder: str, options: Options, batching: Batching) -> None:
        self.name, self.number, self.folder = name, number, folder
        self.options, self.batching = options, batching
        tags = [tag.strip() for tag in options.saved_model_tags.split(",")]
        self.definitions, self.signatures, self.refusals, self._close = signatures.open_model(folder, tags)
        for signature in self.signatures.values():
            signature.sizes = batching.sizes
        self.on_run: Callable[[Signature, Arrays], None] | None = None  # Warm-up listens here.
        self._scheduler = Scheduler(batching)

    def close(self) -> None:
        self._scheduler.close()
        self._close()

    def spec(self, signature: Signature | None = None) -> Any:
        """The `ModelSpec` of a response."""
        spec = protos.ModelSpec(name=self.name, signature_name=signature.name if signature else "")
        spec.version.value = self.number
        return spec

    def signature(self, name: str, missing: type[errors.OpError] = errors.InvalidArgumentError) -> Signature:
        name = name or signatures.DEFAULT
        if name in self.refusals:
            raise errors.UnsupportedError(self.refusals[name])
        if name not in self.signatures:
            raise missing.of(
                f'Serving signature key "{name}" not found. There are: {", ".join(self.signatures)}'
            )
        return self.signatures[name]

    def run(self, signature: Signature, feeds: Arrays, outputs: Sequence[str], deadline: float) -> Arrays:
        for name, slot in signature.inputs.items():
            if not shapes.compatible(slot.shape, feeds[name].shape):
                wanted = [-1 if size is None else size for size in slot.shape or ()]
                raise errors.InvalidArgumentError.of(
                    f"The input '{name}' must have the shape {wanted}, but has {list(feeds[name].shape)}."
                )
        feeds = {name: feeds[name] for name in signature.inputs}
        if self.on_run:
            self.on_run(signature, feeds)
        run = functools.partial(self._execute, signature, outputs)
        if self.batching.is_on and signature.by_rows and rows.count(feeds):
            key = signature, tuple(outputs), *(array.shape[1:] for array in feeds.values())
            return self._scheduler.together(key, run, feeds, deadline)
        return self._scheduler.alone(run, feeds, deadline)

    def _execute(
        self, signature: Signature, outputs: Sequence[str], feeds: Arrays, deadline: float
    ) -> Arrays:
        count = rows.count(feeds) if signature.by_rows else 0
        if count and self.batching.is_on and not self.on_run:
            metrics.batch_size.labels(self.name).observe(count)
        if count and signature.sizes:
            try:
                return rows.at_sizes(lambda x: signature.call(x, outputs, deadline), feeds, signature.sizes)
            except rows.NotByRows:
                pass
        found = signature.call(feeds, outputs, deadline)
        if count and rows.count(found) != count:
            signature.by_rows = False
        return found
