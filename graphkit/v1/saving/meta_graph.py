"""Meta graphs: a GraphDef with its collections and its saver."""

from __future__ import annotations

import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from graphkit.formats import files, messages, protos
from graphkit.formats.text import as_text
from graphkit.graph import errors
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graphdef import attributes, op_defs
from graphkit.graphdef.signatures import signature
from graphkit.v1.api import export, export_as
from graphkit.v1.data.queue_runners import QueueRunner
from graphkit.v1.platform import logging
from graphkit.v1.saving.graphs import import_nodes, stripped_op_list_for_graph
from graphkit.v1.state.variables import Variable

_MODULE = "python.framework.meta_graph"
_UNBOUND = "$unbound_inputs_"
# TensorFlow's records of its branches and loops. The import finds those from the nodes.
_IGNORED = (GraphKeys.COND_CONTEXT, GraphKeys.WHILE_CONTEXT)
_VARIABLE_KEYS = (*GraphKeys._VARIABLE_COLLECTIONS, GraphKeys.GLOBAL_STEP)


class _Codec(NamedTuple):
    message: Callable[[], Any]
    to_proto: Callable[..., Any]
    from_proto: Callable[..., Any]


_codecs: dict[str, _Codec] = {}


def register_proto_function(key: str, message: Callable[[], Any], to_proto: Any, from_proto: Any) -> None:
    """Store a collection's items as messages. `message()` gives their class, which may be slow to load."""
    _codecs[key] = _Codec(message, to_proto, from_proto)


def _export_lookup(name: str, part: Callable[[_Codec], Any]) -> None:
    export_as(
        f"python.framework.ops.{name}",
        lambda collection_name: part(_codecs[collection_name]) if collection_name in _codecs else None,
    )


_export_lookup("get_collection_proto_type", lambda codec: codec.message())
_export_lookup("get_to_proto_function", lambda codec: codec.to_proto)
_export_lookup("get_from_proto_function", lambda codec: codec.from_proto)

for _key in _VARIABLE_KEYS:
    register_proto_function(
        _key,
        lambda: protos.VariableDef,
        lambda item, export_scope=None: item.to_proto(export_scope),
        Variable.from_proto,
    )
register_proto_function(
    GraphKeys.QUEUE_RUNNERS, lambda: protos.QueueRunnerDef, QueueRunner.to_proto, QueueRunner.from_proto
)


def _outside(scope: str | None, name: str) -> str | None:
    """A name without the scope, or None if it lies elsewhere."""
    prefix = scope.rstrip("/") + "/" if scope else ""
    return name[len(prefix) :] if name.startswith(prefix) else None


def inside(scope: str | None, name: str) -> str:
    return f"{scope.rstrip('/')}/{name}" if scope else name


def _collection_def(key: str, items: Sequence[Any], scope: str | None) -> Any:
    found, first = protos.CollectionDef(), items[0]
    if key in _codecs and not hasattr(first, "value_index"):
        described = [_codecs[key].to_proto(item, export_scope=scope) for item in items]
        found.bytes_list.value.extend(item.SerializeToString() for item in described if item is not None)
    elif isinstance(first, (str, bytes)):
        found.bytes_list.value.extend(item.encode() if isinstance(item, str) else item for item in items)
    elif isinstance(first, numbers.Real):
        (found.int64_list if isinstance(first, numbers.Integral) else found.float_list).value.extend(items)
    elif hasattr(first, "type_url"):
        found.any_list.value.extend(items)
    else:
        names = [_outside(scope, item.name) for item in items if item.graph is not None]
        found.node_list.value.extend(filter(None, names))
    return found


@export(f"{_MODULE}.add_collection_def")
def add_collection_def(
    meta_graph_def: Any,
    key: Any,
    graph: Graph | None = None,
    export_scope: str | None = None,
    exclude_nodes: Any = None,
    override_contents: Sequence[Any] | None = None,
) -> None:
    items = override_contents or (graph or get_default_graph()).get_collection(key)
    items = [item for item in items if getattr(item, "name", None) not in (exclude_nodes or ())]
    if not items or not isinstance(key, str):
        return
    try:
        found = _collection_def(key, items, export_scope)
    except (TypeError, ValueError, AttributeError) as error:
        logging.warning("The collection %r cannot be stored in a meta graph, and is left out: %s", key, error)
        return
    if found.WhichOneof("kind"):
        meta_graph_def.collection_def[key].CopyFrom(found)


def _scoped(graph_def: Any, scope: str) -> tuple[Any, list[str]]:
    """The nodes of one scope, without its name, and the inputs that they take from elsewhere."""
    inner, unbound = protos.GraphDef(versions=graph_def.versions, library=graph_def.library), []
    for node in graph_def.node:
        if (name := _outside(scope, node.name)) is None:
            continue
        inner.node.append(node)
        inner.node[-1].name = name
        if "_class" in node.attr:
            places = [_outside(f"loc:@{scope}", text.decode()) for text in node.attr["_class"].list.s]
            inner.node[-1].attr["_class"].list.s[:] = [f"loc:@{place}".encode() for place in places if place]
        for i, source in enumerate(node.input):
            hat, source = "^" * source.startswith("^"), source.lstrip("^")
            renamed = _outside(scope, source)
            inner.node[-1].input[i] = hat + (renamed or _UNBOUND + source)
            unbound += [] if renamed else [inner.node[-1].input[i]]
    return inner, unbound


@export(f"{_MODULE}.strip_graph_default_valued_attrs")
def strip_graph_default_valued_attrs(meta_graph_def: Any) -> None:
    for node in meta_graph_def.graph_def.node:
        known = signature(node.op)
        for name, default in known.defaults.items() if known else ():
            if known and name in node.attr:
                if attributes.same(attributes.read(node.attr[name], known.kinds[name]), default):
                    del node.attr[name]
    meta_graph_def.meta_info_def.stripped_default_attrs = True


@export(f"{_MODULE}.create_meta_graph_def")
def create_meta_graph_def(
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Sequence[str] | None = None,
    graph: Graph | None = None,
    export_scope: str | None = None,
    exclude_nodes: Any = None,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
) -> Any:
    graph = graph or get_default_graph()
    described = protos.MetaGraphDef(meta_info_def=meta_info_def, saver_def=saver_def)
    described.meta_info_def.tensorflow_version = "1.15.5"
    described.meta_info_def.tensorflow_git_version = "graphkit"
    described.graph_def.CopyFrom(graph_def or graph.as_graph_def(add_shapes=True))
    if not described.meta_info_def.stripped_op_list.op:
        described.meta_info_def.stripped_op_list.CopyFrom(stripped_op_list_for_graph(described.graph_def))
    for key in graph.get_all_collection_keys() if collection_list is None else collection_list:
        if not (clear_extraneous_savers and key == GraphKeys.SAVERS):
            add_collection_def(described, key, graph, export_scope, exclude_nodes)
        elif saver_def is not None:
            described.collection_def[key].bytes_list.value.append(saver_def.SerializeToString())
    _mark_resources(described)
    if strip_default_attrs:
        strip_graph_default_valued_attrs(described)
    return described


def _mark_resources(described: Any) -> None:
    """A variable is a ref variable in a file, unless it was imported and is written as a handle again."""
    handles = {f"{node.name}:0" for node in described.graph_def.node if node.op == "VarHandleOp"}
    for key in _VARIABLE_KEYS if handles else ():
        values = described.collection_def[key].bytes_list.value if key in described.collection_def else []
        for i, variable in enumerate(map(protos.VariableDef.FromString, values)):
            variable.is_resource = variable.variable_name in handles
            values[i] = variable.SerializeToString()


def _drop_other_savers(graph_def: Any, saver_def: Any) -> None:
    scopes = {os.path.dirname(node.name) + "/" for node in graph_def.node if node.op == "SaveV2"} - {"/"}
    others = tuple(
        scope for scope in scopes if not (saver_def and saver_def.restore_op_name.startswith(scope))
    )
    for i in reversed(range(len(graph_def.node))):
        if graph_def.node[i].name.startswith(others):
            del graph_def.node[i]


@export("train.export_meta_graph")
def export_meta_graph(
    filename: Any = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Sequence[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    **kwargs: Any,
) -> Any:
    if save_debug_info:
        raise errors.UnsupportedError("A meta graph with save_debug_info")
    key = kwargs.pop("unbound_inputs_col_name", "unbound_inputs")
    described = create_meta_graph_def(
        meta_info_def,
        graph_def,
        saver_def,
        collection_list,
        graph,
        export_scope,
        clear_extraneous_savers=clear_extraneous_savers,
        strip_default_attrs=strip_default_attrs,
        **kwargs,
    )
    if clear_extraneous_savers:
        _drop_other_savers(described.graph_def, saver_def)
    if export_scope:
        inner, unbound = _scoped(described.graph_def, export_scope)
        described.graph_def.CopyFrom(inner)
        if unbound and key:
            described.collection_def[key].bytes_list.value[:] = [name.encode() for name in unbound]
    for node in described.graph_def.node if clear_devices else ():
        node.device = ""
    if filename:
        messages.write(filename, described, as_text)
    return described


@export(f"{_MODULE}.export_scoped_meta_graph")
def export_scoped_meta_graph(filename: Any = None, **kwargs: Any) -> tuple[Any, dict[str, Variable]]:
    graph, scope = kwargs.get("graph") or get_default_graph(), kwargs.get("export_scope")
    return export_meta_graph(filename, **kwargs), _variables_in(graph, scope)


def _variables_in(graph: Graph, scope: str | None) -> dict[str, Variable]:
    named = {_outside(scope, item.name): item for item in graph.get_collection(GraphKeys.GLOBAL_VARIABLES)}
    return {name: item for name, item in named.items() if name is not None}


class Cache:
    """A saver's serialized meta graph, kept until the graph or its collections change."""

    def __init__(self) -> None:
        self._key: Any = None
        self._data = b""

    def serialized(self, graph: Graph, saver_def: Any, strip_default_attrs: bool) -> bytes:
        members = [(key, *map(id, graph.get_collection_ref(key))) for key in graph.get_all_collection_keys()]
        key = graph, graph.version, graph.edits, members, strip_default_attrs
        if key != self._key:
            described = export_meta_graph(
                graph=graph, saver_def=saver_def, strip_default_attrs=strip_default_attrs
            )
            self._data, self._key = described.SerializeToString(), key
        return self._data


@export(f"{_MODULE}.read_meta_graph_file")
def read_meta_graph_file(filename: Any) -> Any:
    if not files.isfile(filename):
        raise OSError(f"File {os.fsdecode(filename)} does not exist.")
    try:
        described = messages.read(filename, protos.MetaGraphDef)
    except errors.DataLossError as error:
        raise OSError(error.message) from None
    if not described.HasField("graph_def"):
        raise OSError(f"{os.fsdecode(filename)} is not a meta graph: it holds no graph.")
    return described


def as_meta_graph(meta_graph_or_file: Any) -> Any:
    is_message = isinstance(meta_graph_or_file, protos.MetaGraphDef)
    return meta_graph_or_file if is_message else read_meta_graph_file(meta_graph_or_file)


class Imported(NamedTuple):
    scope: str
    elements: list[Any] | None


def load(
    described: Any,
    clear_devices: bool = False,
    graph: Graph | None = None,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
    unbound_inputs_col_name: str | None = "unbound_inputs",
    restore_collections_predicate: Callable[[str], bool] = lambda key: True,
    return_elements: Sequence[str] | None = None,
) -> Imported:
    """Add a meta graph's nodes and collections to a graph."""
    graph = graph or get_default_graph()
    info, around = described.meta_info_def, graph.get_name_scope()
    _require_bound(described.collection_def, unbound_inputs_col_name, input_map or {})
    for node in described.graph_def.node if info.stripped_default_attrs else ():
        op_defs.add_defaults(node)
    with graph.as_default():
        scope, elements = import_nodes(
            described.graph_def,
            input_map,
            return_elements,
            import_scope or (around and f"{around}/"),
            keep_devices=not clear_devices,
            op_list=info.stripped_op_list,
        )
        made: dict[bytes, Any] = {}  # A variable is one object, in however many collections.
        for key, collection in sorted(described.collection_def.items()):
            if key not in (unbound_inputs_col_name, *_IGNORED) and restore_collections_predicate(key):
                for item in _items(key, collection, scope, made):
                    graph.add_to_collection(key, item)
    if re.match(
        r"0\.|1\.[0-8]\b", info.tensorflow_version
    ):  # Variables did not say yet if they are trainable.
        for variable in set(made.values()) & set(graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)):
            variable._trainable = True
    return Imported(scope, elements)


def _require_bound(collections: Any, key: str | None, input_map: Mapping[Any, Any]) -> None:
    plain = lambda name: os.fsdecode(name).removesuffix(":0")
    stored = collections[key].bytes_list.value if key and key in collections else ()
    if unbound := sorted({*map(plain, stored)} - {*map(plain, input_map)}):
        raise ValueError(f"The graph was cut from a larger one, so input_map must give its inputs {unbound}")


def _items(key: str, collection: Any, scope: str, made: dict[bytes, Any]) -> list[Any]:
    from google.protobuf.message import DecodeError

    kind = collection.WhichOneof("kind")
    items, graph = [], get_default_graph()
    for value in getattr(collection, kind).value if kind else ():
        try:
            if kind == "node_list":
                value = graph.as_graph_element(inside(scope, value))
            elif kind == "bytes_list" and key in _codecs:
                if value not in made:
                    message = _codecs[key].message().FromString(value)
                    made[value] = _codecs[key].from_proto(message, import_scope=scope or None)
                value = made[value]
            elif kind == "bytes_list" and scope:
                value = inside(scope, as_text(value))  # TensorFlow takes it for a name.
        except (KeyError, DecodeError) as error:
            raise ValueError(f"Cannot restore the collection {key!r} of the meta graph: {error}") from None
        items.append(value)
    return items


@export(f"{_MODULE}.import_scoped_meta_graph_with_return_elements")
def import_scoped_meta_graph_with_return_elements(meta_graph_or_file: Any, *args: Any, **kwargs: Any) -> Any:
    scope, elements = load(as_meta_graph(meta_graph_or_file), *args, **kwargs)
    return _variables_in(kwargs.get("graph") or get_default_graph(), scope), elements


@export(f"{_MODULE}.import_scoped_meta_graph")
def import_scoped_meta_graph(meta_graph_or_file: Any, *args: Any, **kwargs: Any) -> dict[str, Variable]:
    return import_scoped_meta_graph_with_return_elements(meta_graph_or_file, *args, **kwargs)[0]


@export(f"{_MODULE}.copy_scoped_meta_graph")
def copy_scoped_meta_graph(
    from_scope: str, to_scope: str, from_graph: Graph | None = None, to_graph: Graph | None = None
) -> dict[str, Variable]:
    source, target = from_graph or get_default_graph(), to_graph or get_default_graph()
    if source is target and from_scope == to_scope:
        raise ValueError(f"The scope {from_scope!r} cannot be copied onto itself")
    described = export_meta_graph(graph=source, export_scope=from_scope)
    return import_scoped_meta_graph(described, graph=target, import_scope=to_scope)
