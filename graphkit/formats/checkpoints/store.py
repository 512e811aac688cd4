"""Opening, saving and removing the checkpoint at a prefix, whatever its format."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from graphkit.formats import files
from graphkit.formats.checkpoints import layout, native, table, tf_v1, tf_v2
from graphkit.formats.checkpoints.disk import sync
from graphkit.formats.checkpoints.reader import CheckpointReader, Variable, reading
from graphkit.formats.checkpoints.transaction import Transaction, transaction
from graphkit.graph.errors import DataLossError, NotFoundError

_PART_SUFFIX = re.compile(r"\.(index|meta|data-\d{5}-of-\d{5})$")


def open_checkpoint(prefix: Any) -> CheckpointReader:
    """A reader for graphkit's format, a TensorFlow V2 bundle or a TensorFlow V1 checkpoint."""
    prefix = files.local_path(prefix)
    location = layout.locate(prefix)
    stem = _PART_SUFFIX.sub("", prefix)
    if (
        stem != prefix
        and (location is None or location.format == "tf-v1")
        and os.path.isfile(stem + ".index")
    ):
        raise DataLossError.of(f"{prefix} is only one file of a checkpoint. Pass its prefix, {stem}")
    if location is None:
        hint = " It is a folder: `latest_checkpoint` finds a prefix in one." if os.path.isdir(prefix) else ""
        raise NotFoundError.of(f"Failed to find any matching files for the checkpoint {prefix}.{hint}")
    with reading(f"the checkpoint {prefix}"):
        if location.format == "tf-v2":
            return tf_v2.BundleReader(prefix)
        if location.format == "tf-v1":
            return tf_v1.V1Reader(prefix, location.paths)
        if not os.path.isdir(location.paths[0]):
            raise ValueError(f"{prefix}.index is there, but the folder that holds the variables is not")
        reader = native.NativeReader(prefix, location.paths[0])
        reader.check_tree_files()
        return reader


def _variables(arrays: Mapping[str, Any], dtypes: Mapping[str, Any] | None) -> dict[str, Variable]:
    return {name: Variable.of(name, value, (dtypes or {}).get(name)) for name, value in arrays.items()}


def _stage_extras(change: Transaction, extra_files: Mapping[str, bytes] | None) -> list[str]:
    for suffix, contents in (extra_files or {}).items():
        if not re.fullmatch(r"\.(?!index$|orbax$|data-)[^/\\]+", suffix):
            raise ValueError(f"An extra file needs a suffix of its own, such as '.meta', not {suffix!r}.")
        change.stage(suffix, contents)
    return list(extra_files or ())


def write_checkpoint(
    prefix: Any,
    arrays: Mapping[str, Any],
    metadata: Mapping[str, Any] | None = None,
    extra_files: Mapping[str, bytes] | None = None,
    dtypes: Mapping[str, Any] | None = None,
) -> None:
    """Saves in graphkit's format. A failure at any moment leaves the earlier checkpoint or this one.

    `metadata` is any JSON. `extra_files` maps suffixes such as ".meta" to the contents of files that go
    beside the checkpoint. `dtypes` names the types that NumPy cannot tell apart, such as `qint8`.
    """
    variables = _variables(arrays, dtypes)
    with transaction(files.local_path(prefix)) as change:
        extras = _stage_extras(change, extra_files)
        change.stage(".index", layout.INDEX_TEXT)
        native.write(change.staged(""), variables, metadata or {})
        folder_suffix = change.commit_folder()
        for suffix in [*extras, ".index"]:
            change.commit(suffix)
        change.remove_folders(keep=folder_suffix)
        change.remove_shards()


def write_tf_checkpoint(
    prefix: Any,
    arrays: Mapping[str, Any],
    extra_files: Mapping[str, bytes] | None = None,
    dtypes: Mapping[str, Any] | None = None,
) -> None:
    """Saves a V2 bundle that TensorFlow restores, as safely as `write_checkpoint` saves."""
    variables = _variables(arrays, dtypes)
    shard = tf_v2.shard_suffix(0, 1)
    with transaction(files.local_path(prefix)) as change:
        extras = _stage_extras(change, extra_files)
        entries = tf_v2.write_shard(change.staged(shard), variables)
        change.stage(".index", tf_v2.encode_index(entries, 1))
        if os.path.exists(change.prefix + shard):
            _commit_under_spare_name(change, shard, entries)
        for suffix in [shard, *extras, ".index"]:
            change.commit(suffix)
        change.remove_folders()
        change.remove_shards(keep=shard)


def _commit_under_spare_name(change: Transaction, shard: str, entries: Mapping[bytes, bytes]) -> None:
    """Frees the name of a shard that the old index needs, by committing a bundle of more shards first."""
    count = 2
    while os.path.exists(change.prefix + tf_v2.shard_suffix(0, count)):
        count += 1
    spare = tf_v2.shard_suffix(0, count)
    try:
        os.link(change.staged(shard), change.staged(spare))
    except OSError:
        shutil.copyfile(change.staged(shard), change.staged(spare))
        sync(change.staged(spare))
    change.stage(".spare.index", tf_v2.encode_index(entries, count))
    change.commit(spare)
    change.commit(".index", staged_as=".spare.index")


def remove_checkpoint(prefix: Any, extra_suffixes: Iterable[str] = (".meta",)) -> None:
    """Deletes a checkpoint's own files, if there are any, and nothing else."""
    prefix = files.local_path(prefix)
    location = layout.locate(prefix)
    if not os.path.isdir(os.path.dirname(prefix) or "."):
        return
    with transaction(prefix) as change:
        v1_shards = location.paths if location and location.format == "tf-v1" else []
        for path in [prefix + ".index", *filter(table.is_table, v1_shards)]:
            _unlink(path)
        change.remove_folders()
        change.remove_shards()
        for suffix in extra_suffixes:
            _unlink(prefix + suffix)


def _unlink(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
