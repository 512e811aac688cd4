"""Runs a version before it takes requests, so that none of them waits for plans, weights or a compile."""

from __future__ import annotations

import itertools
import math
import os
import time

import numpy as np
from google.protobuf.message import DecodeError

from graphkit.formats import files, own_files, tfrecord
from graphkit.graph import errors
from graphkit.server import inference, protos, rows, samples, signatures
from graphkit.server.failures import log, status_of
from graphkit.server.signatures import Arrays, Signature
from graphkit.server.version import Version

_RECORDS = os.path.join("assets.extra", "tf_serving_warmup_requests")
_MOST_RECORDS = 1000
_REPLAYS = {
    "predict_log": inference.predict,
    "classify_log": inference.classify,
    "regress_log": inference.regress,
    "multi_inference_log": inference.multi_inference,
}
_COMPILED_SIZES = (1, 8, 32)
_TRIAL_SIZES = (1, 4)
_GUESS_SECONDS = 60  # A made-up input may keep a loop from ending.
# No input would mend these.
_FAULTS = (errors.UnsupportedError, errors.PermissionDeniedError, errors.FailedPreconditionError)


def warm(version: Version) -> None:
    """Raises if a warm-up record fails, or if the version could serve nothing that clients expect."""
    if version.options.enable_model_warmup:
        recorded = _replay(version)
        for name, signature in list(version.signatures.items()):
            try:
                if not signature.keeps_state:
                    _exercise(version, signature, recorded.get(name))
            except _FAULTS as error:
                del version.signatures[name]
                version.refusals[name] = (
                    f'The signature "{name}" cannot be served: {status_of(error).message}'
                )
    refusals = {name: why for name, why in version.refusals.items() if not name.startswith("__")}
    if signatures.DEFAULT in refusals or not version.signatures:
        problem = refusals.get(signatures.DEFAULT) or next(iter(refusals.values()), "It has no signature.")
        raise errors.FailedPreconditionError.of(f"Cannot serve {version.folder}. {problem}")
    for why in refusals.values():
        log.warning("%s: %s", version.folder, why)


def _replay(version: Version) -> dict[str, Arrays]:
    """Runs the version's warm-up records. Gives the last inputs of each signature that they use."""
    path, seen = os.path.join(version.folder, _RECORDS), {}
    own_files.require_plain([os.path.dirname(path)], version.folder)
    if not files.isfile(path):
        return {}
    records = list(itertools.islice(tfrecord.read_records(path), _MOST_RECORDS + 1))
    if len(records) > _MOST_RECORDS:
        raise errors.InvalidArgumentError.of(f"{path} has more than {_MOST_RECORDS} records.")
    version.on_run = lambda signature, feeds: seen.update({signature.name: feeds})
    for number, record in enumerate(records):
        try:
            logged = protos.PredictionLog.FromString(record)
            if (kind := logged.WhichOneof("log_type")) is None:
                raise DecodeError("it is no PredictionLog of Predict, Classify, Regress or MultiInference")
            for _ in range(version.options.num_request_iterations_for_warmup or 1):
                _REPLAYS[kind](version, getattr(logged, kind).request, math.inf)
        except (DecodeError, errors.OpError) as error:
            raise errors.InvalidArgumentError.of(f"Record {number} of {path} failed: {error}") from None
    version.on_run = None
    return seen


def _call(signature: Signature, feeds: Arrays) -> Arrays | None:
    """None if it refuses these inputs."""
    try:
        return signature.call(feeds, list(signature.outputs), time.monotonic() + _GUESS_SECONDS)
    except _FAULTS:
        raise
    except errors.OpError:
        return None


def _exercise(version: Version, signature: Signature, recorded: Arrays | None) -> None:
    sizes = signature.sizes
    if signature.compiles and not isinstance(sizes, list):  # A list is the allowed_batch_sizes.
        most = sizes[-1] if sizes else version.batching.max_batch_size
        sizes = sorted({min(size, most) for size in _COMPILED_SIZES})
    trials = sizes if signature.compiles else _TRIAL_SIZES if version.batching.is_on else (1,)
    for sample in [recorded] if recorded is not None else samples.guesses(signature):
        by_rows = signature.by_rows and rows.count(sample)
        if (first := _call(signature, samples.batch(sample, 1) if by_rows else sample)) is None:
            continue
        if by_rows and all(_agrees(signature, sample, first, size) for size in trials if size > 1):
            signature.sizes = sizes
        elif signature.by_rows:
            signature.by_rows = False
            log.info(
                '%s: the rows of "%s" are not separate, so it is never batched.',
                version.folder,
                signature.name,
            )
        return
    log.info(
        '%s: "%s" refuses made-up inputs, so without warm-up records its first request is slow.',
        *(version.folder, signature.name),
    )


def _agrees(signature: Signature, sample: Arrays, alone: Arrays, size: int) -> bool:
    """Whether an example gives at both ends of a batch what it gives alone."""
    found = _call(signature, samples.batch(sample, size))
    if found is None or rows.count(found) != size or rows.count(alone) != 1:
        return False
    return all(_is_close(found[name][end], alone[name][0]) for name in found for end in (0, -1))


def _is_close(found: np.ndarray, wanted: np.ndarray) -> bool:
    found, wanted = np.asarray(found), np.asarray(wanted)
    if found.shape != wanted.shape or wanted.dtype.kind in "OSbiu":
        return np.array_equal(found, wanted)
    found, wanted = found.astype(np.complex128), wanted.astype(np.complex128)
    scale = np.abs(wanted).max(initial=0, where=np.isfinite(wanted))
    return np.allclose(found, wanted, rtol=0, atol=1e-2 * scale, equal_nan=True)  # A GPU rounds its factors.
