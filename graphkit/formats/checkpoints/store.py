"""Opening, saving and removing the checkpoint at a prefix, whatever its format."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from google_crc32c import value as crc32c

from graphkit.formats import checkpoint_format as choice
from graphkit.formats import files, storage
from graphkit.formats.checkpoints import commit, layout, manifest, native, table, tf_v1, tf_v2
from graphkit.formats.checkpoints.disk import read_file, sync
from graphkit.formats.checkpoints.reader import CheckpointReader, Variable, reading
from graphkit.formats.checkpoints.transaction import Transaction, transaction
from graphkit.graph.errors import DataLossError, NotFoundError

_PART_SUFFIX = re.compile(r"\.(index|meta|data-\d{5}-of-\d{5})$")
_MOST_MARKER_BYTES = 1 << 12


def why_missing(prefix: str) -> str:
    """What to add to the error for a prefix that holds no checkpoint."""
    if layout.is_left_over(prefix):
        folder = layout.folder_of(prefix)
        return f" Its files {prefix}.* are gone. To open the Orbax folder that is left, pass {folder}/"
    return " It is a folder: `latest_checkpoint` finds a prefix in one." * storage.isdir(prefix)


def open_checkpoint(prefix: Any) -> CheckpointReader:
    """A reader for graphkit's format, a TensorFlow V2 bundle or a TensorFlow V1 checkpoint."""
    with files.accessing(prefix) as prefix:
        location, stem = layout.locate(prefix), _PART_SUFFIX.sub("", prefix)
        is_part = stem != prefix and (location is None or location.format == "tf-v1")
        if is_part and storage.isfile(stem + ".index"):
            raise DataLossError.of(f"{prefix} is only one file of a checkpoint. Pass its prefix, {stem}")
        if location is None:
            hint = why_missing(prefix)
            raise NotFoundError.of(f"Failed to find any matching files for the checkpoint {prefix}.{hint}")
    with reading(f"the checkpoint {prefix}"):
        if location.format == "tf-v1":
            return tf_v1.V1Reader(prefix, location.paths)
        return (_open_folder if location.format == "orbax" else _open_bundle)(prefix, location)


def _open_bundle(prefix: str, location: layout.Location) -> CheckpointReader:
    if rival := layout.rival_folder(prefix):
        raise ValueError(
            f"the folder {rival} was copied here without its files PREFIX.*, and {prefix}.index is of an "
            f"earlier save. Copy those files too, or pass {rival}/ to open the folder alone"
        )
    return tf_v2.BundleReader(prefix, location.find)


def _open_folder(prefix: str, location: layout.Location) -> CheckpointReader:
    (folder,), advice = location.paths, f"Copy the folder with the other files, or save with {choice.ADVICE}"
    if location.marker and not storage.isdir(folder):
        raise ValueError(f"{prefix}.index is there, but the folder that holds the variables is not. {advice}")
    reader = native.NativeReader(prefix, location.find)
    if location.marker and not reader.manifest.fits(read_file(location.marker, _MOST_MARKER_BYTES)):
        raise ValueError(
            f"{prefix}.index and the folder {folder}, which holds the variables, are of different saves. "
            f"One was copied without the other. {advice}"
        )
    return reader


def write_checkpoint(
    prefix: Any,
    arrays: Mapping[str, Any],
    metadata: Mapping[str, Any] | None = None,
    extra_files: Mapping[str, bytes] | None = None,
    dtypes: Mapping[str, Any] | None = None,
    format: str | None = None,
    stands_alone: bool = False,
) -> None:
    """Saves in one of `choice.FORMATS`. A failure at any moment leaves the earlier checkpoint or this one.

    `metadata` is any JSON. `extra_files` maps suffixes such as ".meta" to the contents of files that go
    beside the checkpoint. `dtypes` names the types that NumPy cannot tell apart, such as `qint8`.
    `stands_alone` is for an Orbax folder that people copy by itself, and whose index is then not checked.
    """
    format, metadata = format or choice.current, json.loads(json.dumps(dict(metadata or {})))
    variables = {name: Variable.of(name, value, (dtypes or {}).get(name)) for name, value in arrays.items()}
    for suffix in extra_files or ():
        if not commit.SUFFIX.fullmatch(suffix) or re.match(r"\.(index$|orbax$|spare$|data-)", suffix):
            raise ValueError(f"An extra file needs a suffix of its own, such as '.meta', not {suffix!r}.")
    with transaction(files.normalized(prefix)) as change:
        moves, shard, bundle = list[tuple[str, str]](), None, None
        if format != "orbax":
            described = {tf_v2.METADATA_KEY: Variable.of("", json.dumps(metadata))} if metadata else {}
            shard, moves, index = _stage_bundle(change, variables | described)
            bundle = manifest.Bundle(os.path.basename(change.prefix), crc32c(index))
        if format != "tf":
            marker = native.write(change.staged(""), variables, metadata, bundle, stands_alone)
        change.stage(".index", index if bundle else marker)
        change.move_in(extra_files or {}, [*moves, (".index", ".index")], shard)


def _stage_bundle(
    change: Transaction, variables: Mapping[str, Variable]
) -> tuple[str, list[tuple[str, str]], bytes]:
    """Gives the shard's suffix, the moves that come before that of the index, and the index.

    If the old index needs the shard's name, a bundle of more shards is committed first. So TensorFlow, which
    knows nothing of a commit's record, finds a whole bundle at every step too.
    """
    shard, moves = tf_v2.shard_suffix(0, 1), []
    entries = tf_v2.write_shard(change.staged(shard), variables)
    if storage.exists(change.prefix + shard):
        count = 2
        while storage.exists(change.prefix + tf_v2.shard_suffix(0, count)):
            count += 1
        spare = tf_v2.shard_suffix(0, count)
        try:
            os.link(change.staged(shard), change.staged(spare))
        except OSError:
            shutil.copyfile(change.staged(shard), change.staged(spare))
            sync(change.staged(spare))
        change.stage(".spare", tf_v2.encode_index(entries, count))
        moves = [(spare, spare), (".spare", ".index")]
    return shard, [*moves, (shard, shard)], tf_v2.encode_index(entries, 1)


def remove_checkpoint(prefix: Any, extra_suffixes: Iterable[str] = (".meta",)) -> None:
    """Deletes a checkpoint's own files, if there are any, and nothing else."""
    prefix = files.normalized(prefix)
    if not files.isdir(os.path.dirname(prefix) or "."):
        return
    with transaction(prefix) as change:
        location = layout.locate(prefix)
        v1_shards = location.paths if location and location.format == "tf-v1" else []
        for path in [prefix + ".index", *filter(table.is_table, v1_shards)]:
            _unlink(path)
        change.remove_folders()
        change.remove_shards()
        for suffix in extra_suffixes:
            _unlink(prefix + suffix)


def _unlink(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        storage.remove(path)
