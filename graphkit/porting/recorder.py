"""Records the first runs of a TensorFlow 1 script, for `graphkit verify`.

    python recorder.py [--runs N] RECORDING SCRIPT [ARGS ...]

Run it where the script works today. It needs Python 3.6 and TensorFlow 1, and no other file.
"""

# graphkit imports this file too: the first half describes a run, and does so for both libraries.
# So it keeps to the syntax of Python 3.6, and imports TensorFlow only in `main`.

import argparse
import bisect
import collections.abc
import functools
import hashlib
import io
import json
import linecache
import multiprocessing
import os
import random
import re
import runpy
import sys
import threading
import tokenize
import zipfile
import zlib
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from typing import NoReturn

FORMAT = "graphkit-recording"
VERSION = 1
SAMPLE_SIZE = 1024  # How many elements of an intermediate tensor are kept.

_KINDS = {
    "variable": r"Variable(V2)?|VarHandleOp",
    "random": r"Random(Uniform(Int)?|StandardNormal|Shuffle|Gamma|Poisson(V2)?|Crop)|Multinomial"
    r"|(Parameterized)?TruncatedNormal|\w+CandidateSampler|SampleDistortedBoundingBox(V2)?",
    "input": r"IteratorGetNext(Sync)?|(QueueDequeue(Many|UpTo)?|ReaderRead(UpTo)?)(V2)?|Unstage",
    "callback": r"PyFunc(Stateless)?|EagerPyFunc|Timestamp",
}
_ASSIGNS = ("Assign", "AssignVariableOp")
_PASS_THROUGH = {"run", "eval", "_run_using_default_session", "_eval_using_default_session", "<lambda>"}
_LIBRARIES = ("tensorflow", "tensorflow_core", "tensorflow_estimator", "graphkit")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

user_files: "dict[str, str]" = {}  # The path of each module that a site names.


def _is_users(module: str, path: str) -> bool:
    if module == "__main__":
        return path == user_files.get(module)
    installed = path.startswith(("<", _STANDARD_LIBRARY)) or re.search(r"(site|dist)-packages", path)
    return not installed and module.partition(".")[0] not in _LIBRARIES


def _users_frame(frame: Any) -> bool:
    return _is_users(frame.f_globals.get("__name__") or "", frame.f_code.co_filename)


@functools.lru_cache(maxsize=None)
def _statement_starts(path: str) -> "list[int]":
    starts = [1]
    for token in tokenize.generate_tokens(functools.partial(next, iter(linecache.getlines(path)), "")):
        if token.type == tokenize.NEWLINE:
            starts.append(0)
        elif not starts[-1] and token.type not in (tokenize.NL, tokenize.COMMENT):
            starts[-1] = token.start[0]
    return [start for start in starts if start]


def current_site() -> "tuple[Any, ...]":
    """The user's statements on the stack, innermost first, each as a module and a line.

    Versions of Python disagree on the line within a statement, and on whether a comprehension has a frame.
    """
    site: Any = []
    frame: Any = sys._getframe(1)
    while frame is not None:
        if _users_frame(frame):
            module, path = frame.f_globals.get("__name__") or "", frame.f_code.co_filename
            user_files.setdefault(module, path)
            starts = _statement_starts(path)
            place = module, starts[bisect.bisect(starts, frame.f_lineno or 1) - 1]
            if site[-1:] != [place]:
                site.append(place)
            if module == "__main__" and frame.f_code.co_name == "<module>":
                break
        frame = frame.f_back
    return tuple(site)


def site_of(op: Any) -> "tuple[Any, ...]":
    return getattr(op, "_built_at", ())


def line_hashes(path: str) -> "list[int]":
    """Enough of a file to follow its lines through an edit."""
    return [zlib.crc32(line.strip().encode()) for line in linecache.getlines(path)]


@functools.lru_cache(maxsize=None)
def kind_of(op_type: str) -> str:
    return next((kind for kind, types in _KINDS.items() if re.fullmatch(types, op_type)), "")


def _parts(item: Any) -> "list[Any]":
    """The tensors of a SparseTensor or IndexedSlices, and nothing for anything else."""
    if not hasattr(item, "dense_shape") or isinstance(item, tuple):
        return []
    sparse = type(item).__name__ == "SparseTensor"
    parts = [item.indices, item.values] if sparse else [item.values, item.indices]
    return parts + [item.dense_shape] * (item.dense_shape is not None)


def flat_fetches(graph: Any, fetches: Any) -> "list[Any]":
    if isinstance(fetches, collections.abc.Mapping):
        fetches = [fetches[key] for key in sorted(fetches, key=lambda key: getattr(key, "name", str(key)))]
    elif hasattr(fetches, "__attrs_attrs__"):
        fetches = [getattr(fetches, field.name) for field in fetches.__attrs_attrs__]
    if isinstance(fetches, (list, tuple)):
        return [leaf for fetch in fetches for leaf in flat_fetches(graph, fetch)]
    return _parts(fetches) or [graph.as_graph_element(fetches)]


def flat_feeds(graph: Any, pairs: Any) -> "dict[Any, Any]":
    feeds = {}
    for key, value in pairs:
        if isinstance(key, tuple) or _parts(key):
            feeds.update(flat_feeds(graph, zip(_parts(key) or key, value)))
        else:
            feeds[graph.as_graph_element(key)] = value
    return feeds


def is_tensor(item: Any) -> bool:
    return hasattr(item, "value_index")


def dtype_of(tensor: Any) -> str:
    return tensor.dtype.base_dtype.name


def has_value(tensor: Any) -> bool:
    return bool(re.match(r"float|u?int|complex|bool|string", dtype_of(tensor)))


def is_stored(tensor: Any) -> bool:
    """Whether a tensor is only the content of a variable."""
    op = tensor.op
    if op.type == "Identity":
        return is_stored(op.inputs[0])
    return kind_of(op.type) == "variable" or op.type.startswith(("ReadVariableOp", "Assign"))


def ancestors(items: Any, fed: Any) -> "list[Any]":
    """The nodes that some tensors and nodes need, in the order they were built."""
    found, pending = set(), list(items)
    while pending:
        item = pending.pop()
        op = item.op if is_tensor(item) else item
        if op not in found and not (is_tensor(item) and item in fed):
            found.add(op)
            pending += op.control_inputs
            if kind_of(op.type) != "input":
                pending += list(op.inputs)
                for region in getattr(op, "regions", ()):  # graphkit's branches and loops.
                    pending += region.results if region.kind != "function" else []
    return sorted(found, key=lambda op: op._id)


class Run:
    """One call of `Session.run`: what it is asked for, and which parts of the graph it touches."""

    def __init__(self, graph: Any, fetches: Any, feed_dict: Any) -> None:
        self.graph, self.site = graph, current_site()
        # A MonitoredSession puts what its hooks want beside what its caller wants.
        monitored = isinstance(fetches, dict) and "caller" in fetches
        self.is_users = bool(self.site) and (monitored or self._called_by_user())
        self.wanted = flat_fetches(graph, fetches["caller"] if monitored else fetches)
        self.fetches = [item for item in self.wanted if is_tensor(item) and has_value(item)]
        self.feeds = flat_feeds(graph, (feed_dict or {}).items())
        self.ops = ancestors(self.wanted, self.feeds)
        self.variables = [op for op in self.ops if kind_of(op.type) == "variable"]

    def is_kept(self) -> bool:
        """False for a library's own runs, which start, save and inspect variables in ways of its own."""
        computes = any(tensor.dtype.is_floating and not is_stored(tensor) for tensor in self.fetches)
        return bool(self.site and (self.fetches or self.variables)) and (computes or self.is_users)

    def _called_by_user(self) -> bool:
        frame: Any = sys._getframe(1)
        while not _users_frame(frame) and (
            frame.f_code.co_name in _PASS_THROUGH or frame.f_globals is globals()
        ):
            frame = frame.f_back
        return _users_frame(frame)

    def used(self) -> "set[Any]":
        return {tensor for op in self.ops for tensor in op.inputs} | set(self.fetches)

    def sources(self, inner: bool = False) -> "list[Any]":
        """The nodes whose results do not follow from the graph: outside branches and loops, or inside."""
        found = [op for op in self.ops if kind_of(op.type) in ("random", "input", "callback")]
        return [op for op in found if self.graph.is_fetchable(op) != inner]

    def drawn(self) -> "list[Any]":
        return [t for op in self.sources() for t in op.outputs if has_value(t) and t not in self.feeds]

    def probes(self) -> "list[Any]":
        """The tensors that one of the user's statements hands to another, which both libraries must have."""
        handed = set(self.fetches)
        for op in self.ops:
            if not re.search(r"(^|/)gradients(_\d+)?/", op.name):
                handed.update(tensor for tensor in op.inputs if site_of(tensor.op) != site_of(op))
        return [
            tensor
            for op in self.ops
            if self.graph.is_fetchable(op) and not op.type.endswith(("Switch", "Enter"))
            if not re.fullmatch(r"TensorArray(Write|Scatter|Split)?V\d", op.type)  # These give no data.
            for tensor in op.outputs
            if tensor in handed and tensor not in self.feeds and not is_stored(tensor)
            if has_value(tensor) and dtype_of(tensor) != "string"
        ]


def sample(value: Any) -> Any:
    flat = np.ravel(value)
    return flat[np.linspace(0, flat.size - 1, min(flat.size, SAMPLE_SIZE)).astype(np.int64)]


def seed_python(seed: int) -> None:
    """Makes a script that sets no seed take the same path each time."""
    random.seed(seed)
    np.random.seed(seed)


def seed_graphs(tf: Any, seed: int) -> None:
    """Gives each new graph a seed, which the script may replace."""
    plain = tf.Graph.__init__

    def build_graph(graph: Any) -> None:
        plain(graph)
        graph.seed = seed

    tf.Graph.__init__ = build_graph


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        if stream and hasattr(stream, "flush") and not getattr(stream, "closed", False):
            try:
                stream.flush()
            except BrokenPipeError:
                pass


def leave(status: int) -> "NoReturn":
    """Ends the process. An exception would not do: scripts catch it, or wait for their threads."""
    for child in multiprocessing.active_children():
        child.terminate()
    flush()
    os._exit(status)


def refuse_eager_execution() -> "NoReturn":
    print(
        "The script turns on eager execution, but only the runs of sessions can be verified.", file=sys.stderr
    )
    leave(2)


# The rest runs under TensorFlow alone.


class Archive:
    """A zip file of `manifest.json` and arrays, each stored once under the hash of its content."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self._zip = zipfile.ZipFile(self.path + ".partial", "w")
        self._stored: Any = set()

    def add(self, value: Any) -> Any:
        array = np.asarray(value)
        if array.dtype.kind in "OSU":
            items = [item if isinstance(item, bytes) else str(item).encode() for item in array.flat]
            lengths = np.array([len(item) for item in items], np.int64).reshape(array.shape)
            return {"lengths": self.add(lengths), "bytes": self.add(np.array(bytearray().join(items), "u1"))}
        content = io.BytesIO()
        np.save(content, array, allow_pickle=False)
        name = hashlib.sha256(content.getbuffer()).hexdigest()[:20] + ".npy"
        if name not in self._stored:
            self._stored.add(name)
            self._zip.writestr(name, content.getvalue())
        return name

    def finish(self, manifest: Any) -> None:
        self._zip.writestr("manifest.json", json.dumps(manifest), zipfile.ZIP_DEFLATED)
        self._zip.close()
        os.replace(self.path + ".partial", self.path)


class Recorder:
    def __init__(self, tf: Any, archive: Archive, limit: int, seed: Any = None) -> None:
        self._tf, self._archive, self._limit = tf, archive, limit
        self._runs: Any = []
        self._sites: Any = {}
        self._thread = os.getpid(), threading.get_ident()
        self._seeds = random.Random(seed)
        self.seed = self._seeds.randrange(2**31)

    def install(self) -> None:
        from tensorflow.python.client.session import BaseSession
        from tensorflow.python.framework import ops
        from tensorflow.python.ops.control_flow_ops import WhileContext

        recorder, build, enter = self, self._tf.Operation.__init__, WhileContext.__init__
        self._plain_run = BaseSession.run

        def build_node(op: Any, node_def: Any, g: Any, *args: Any, **kwargs: Any) -> None:
            # A draw inside a branch or a loop cannot be fetched, so it gets a seed that can be kept.
            if g._get_control_flow_context() and kind_of(getattr(node_def, "op", "")) == "random":
                if not (node_def.attr["seed"].i or node_def.attr["seed2"].i):
                    node_def.attr["seed"].i = recorder._seeds.randrange(1, 2**31)
            op._built_at = current_site()
            build(op, node_def, g, *args, **kwargs)

        def build_loop(loop: Any, *args: Any, **kwargs: Any) -> None:
            enter(loop, *args, **kwargs)
            loop._parallel_iterations = 1  # So that its draws come in order.

        def run(session: Any, fetches: Any, feed_dict: Any = None, *args: Any, **kwargs: Any) -> Any:
            return recorder.run(session, fetches, feed_dict, *args, **kwargs)

        self._tf.Operation.__init__, WhileContext.__init__ = build_node, build_loop
        BaseSession.run = run
        ops.enable_eager_execution_internal = self._refuse
        BaseSession.make_callable = _make_callable
        BaseSession._make_callable_from_options = _make_keras_callable

    def _refuse(self, *args: Any, **kwargs: Any) -> None:
        os.remove(self._archive.path + ".partial")
        refuse_eager_execution()

    def run(self, session: Any, fetches: Any, feed_dict: Any, *args: Any, **kwargs: Any) -> Any:
        run = None
        if (os.getpid(), threading.get_ident()) == self._thread:
            try:
                run = Run(session.graph, fetches, feed_dict)
            except (TypeError, ValueError, KeyError):
                pass  # TensorFlow says below what is wrong with the arguments.
        if run is None or not run.is_kept():
            return self._plain_run(session, fetches, feed_dict, *args, **kwargs)
        # The first input of an assignment is not read, and has no value before the variable's initializer.
        read = {t.op for op in run.ops for t in list(op.inputs)[op.type in _ASSIGNS :]}
        read.update(tensor.op for tensor in run.fetches)
        before = self._variables(session, [op for op in run.variables if op in read])
        extra = [run.fetches, run.drawn(), run.probes()]
        try:
            result, values = self._plain_run(session, [fetches, extra], feed_dict, *args, **kwargs)
        except self._tf.errors.OpError as error:
            self._keep({"site": self._site(run.site), "error": type(error).__name__})
            raise
        self._keep(self._describe(run, before, values, self._variables(session, run.variables)))
        return result

    def _variables(self, session: Any, ops: Any) -> "dict[Any, Any]":
        """Stores the values of those variables that have one."""
        reads = {op: _read_of(op) for op in ops if _read_of(op) is not None}
        try:
            values = self._plain_run(session, reads) if reads else {}
        except self._tf.errors.OpError:
            half = len(ops) // 2
            parts = [ops[:half], ops[half:]] if half else []
            return {op: value for part in parts for op, value in self._variables(session, part).items()}
        return {op: self._archive.add(value) for op, value in values.items()}

    def _site(self, site: Any) -> int:
        return self._sites.setdefault(site, len(self._sites))

    def _entry(self, tensor: Any, **more: Any) -> "dict[str, Any]":
        op = tensor.op
        dtype = op.get_attr("dtype").name if op.type == "VarHandleOp" else dtype_of(tensor)
        return dict(name=tensor.name, type=op.type, dtype=dtype, site=self._site(site_of(op)), **more)

    def _describe(self, run: Run, before: Any, values: Any, after: Any) -> "dict[str, Any]":
        add, entry, used = self._archive.add, self._entry, run.used()
        fetched, drawn, probed = values
        fed = sorted(filter(has_value, run.feeds), key=lambda tensor: (tensor.op._id, tensor.value_index))
        inner = [op for op in run.sources(inner=True) if kind_of(op.type) == "random"]
        return {
            "site": self._site(run.site),
            "feeds": [entry(t, value=add(np.asarray(run.feeds[t], t.dtype.as_numpy_dtype))) for t in fed],
            "drawn": [entry(t, value=add(v), used=t in used) for t, v in zip(run.drawn(), drawn)],
            "seeded": [
                entry(op.outputs[0], seed=op.get_attr("seed"), seed2=op.get_attr("seed2")) for op in inner
            ],
            "variables": [
                entry(op.outputs[0], before=before.get(op), after=after[op])
                for op in run.variables
                if op in after
            ],
            "fetches": [entry(t, value=add(v)) for t, v in zip(run.fetches, fetched)],
            "probes": [entry(t, value=add(sample(v)), shape=v.shape) for t, v in zip(run.probes(), probed)],
        }

    def _keep(self, description: Any) -> None:
        self._runs.append(description)
        if len(self._runs) == self._limit:
            leave(self.finish())

    def finish(self) -> int:
        if os.getpid() != self._thread[0]:
            return 0
        self._archive.finish(
            {
                "format": FORMAT,
                "version": VERSION,
                "tensorflow": self._tf.__version__,
                "seed": self.seed,
                "modules": {module: line_hashes(path) for module, path in user_files.items()},
                "sites": sorted(self._sites, key=self._sites.get),
                "runs": self._runs,
            }
        )
        print(f"Recorded {len(self._runs)} runs in {self._archive.path}", file=sys.stderr)
        return 0 if self._runs else 1


def _read_of(variable: Any) -> Any:
    """A tensor with a variable's value. It adds no node, as the graph may be finalized."""
    handle = variable.outputs[0]
    if variable.type != "VarHandleOp":
        return handle if has_value(handle) else None
    reads = [op for op in handle.consumers() if op.type == "ReadVariableOp" and not op.control_inputs]
    reads = [op for op in reads if op.graph.is_fetchable(op) and has_value(op.outputs[0])]
    return min(reads, key=lambda op: op._id).outputs[0] if reads else None


def _make_callable(session: Any, fetches: Any, feed_list: Any = None, accept_options: bool = False) -> Any:
    return lambda *values, **options: session.run(fetches, dict(zip(feed_list or [], values)), **options)


def _make_keras_callable(session: Any, options: Any) -> Any:
    def call(*values: Any, **unused: Any) -> Any:
        feeds = dict(zip(options.feed, values))
        joined = {link.to_tensor: link.from_tensor for link in options.tensor_connection}
        feeds.update(session.run(joined, feeds) if joined else {})
        return session.run([list(options.fetch), list(options.target)], feeds)[0]

    return call


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=10, metavar="N", help="how many to keep (default: 10)")
    parser.add_argument("--seed", type=int, metavar="N", help="seeds what the script does not seed itself")
    parser.add_argument("recording", help="the file to write")
    parser.add_argument("script")
    parser.add_argument("args", nargs=argparse.REMAINDER, help="the script's arguments")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if not os.path.isfile(args.script):
        parser.error(f"there is no script {args.script}")
    if os.path.exists(args.recording) and not zipfile.is_zipfile(args.recording):
        parser.error(f"{args.recording} exists and is not a recording")
    user_files["__main__"] = script = os.path.abspath(args.script)
    sys.path[0] = os.path.dirname(os.path.realpath(script))
    sys.argv[:] = [args.script, *args.args]

    import tensorflow as tf

    try:
        recorder = Recorder(tf, Archive(args.recording), args.runs, args.seed)
    except OSError as error:
        parser.error(f"cannot write {args.recording}: {error.strerror}")
    recorder.install()
    seed_python(recorder.seed)
    if args.seed is not None:
        seed_graphs(tf, recorder.seed)
    try:
        runpy.run_path(script, run_name="__main__")
    finally:
        status = recorder.finish()
    return status


if __name__ == "__main__":
    sys.exit(main())
