"""Records TensorFlow 1.15.5's modules, names and aliases in graphkit/v1/names.txt.

    $(scripts/reference-env tf1) scripts/record_names.py

graphkit/v1/names.py describes the format.
"""

import collections
import importlib
import inspect
import os
import re
import sys
import types
import warnings

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
warnings.simplefilter("ignore")

import tensorflow as tf  # noqa: E402

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
INTERNAL = ("python", "core", "contrib", "examples", "compiler", "lite", "tools")
ESTIMATOR = "tensorflow_estimator"
# The packages that hold generated copies of the public API, and the module that each is a copy of.
COPIES = {
    "_api.v1.v1": "",
    "python.keras.api.keras": "keras",
    "python.keras.api._v1.keras": "keras",
    "python.keras.api._v2.keras": "compat.v2.keras",
    ESTIMATOR + ".estimator": "estimator",
    ESTIMATOR + "._api.v1.estimator": "estimator",
    ESTIMATOR + "._api.v2.estimator": "compat.v2.estimator",
    ESTIMATOR + ".python.estimator.api._v1.estimator": "estimator",
    ESTIMATOR + ".python.estimator.api._v2.estimator": "compat.v2.estimator",
}
# Folders of those copies that hold no name, and that the public modules therefore do not lead to.
EMPTY = (
    "keras.premade",
    "compat.v2.keras.premade",
    "compat.v2.keras.layers.experimental",
    "compat.v2.lite.experimental.microfrontend.python.ops",
    "compat.v2.estimator.inputs",
)
# Tests, compiled modules and programs that act when imported. They are recorded without their names.
UNREAD = re.compile(
    r"(_test|_benchmark|\.setup|tensorflow_internal|_wrapper\._\w+|\._tf_stack|\._wrap_py_utils)$"
    r"|^python\.(tools\.api|debug\.examples)\.|^contrib\..*\.examples\.|^tools\.compatibility\.tf_upgrade"
)
GENERATED = re.compile(r"\._?api\.|^tensorboard\.summary\._tf\.summary$")
OWN_PACKAGES = ("tensorflow", "keras_", "absl.flags")
PLAIN = (str, bytes, int, float, tuple, frozenset, type(None))


def is_module(value):
    return isinstance(value, types.ModuleType)


def members(module):
    """The attributes of a module, with TensorFlow's lazy modules loaded."""
    found = {}
    for name in sorted(set(dir(module))):
        if name.startswith("__") or name in ("absolute_import", "division", "print_function"):
            continue
        try:
            value = getattr(module, name)
            if type(value).__name__.endswith("LazyLoader"):
                value = value._load()
        except (AttributeError, ImportError):
            continue
        found[name] = value
    return found


def is_python(file):
    """Whether a file is a module. Most shared libraries hold only kernels."""
    if file.endswith(".so"):
        with open(file, "rb") as library:
            return b"PyInit_" + os.path.basename(file)[:-3].encode() in library.read()
    return file.endswith(".py")


def module_paths():
    """The path of every module that has a file, but for the copies of the public API."""
    core = os.path.dirname(os.path.dirname(importlib.import_module("tensorflow.python").__file__))
    site = os.path.dirname(core)
    for base, top in [(core, top) for top in INTERNAL] + [(site, ESTIMATOR)]:
        for folder, _, files in sorted(os.walk(os.path.join(base, top))):
            for file in sorted(os.path.join(folder, file) for file in files):
                path = re.sub(r"(/__init__)?\.(py|so)$", "", os.path.relpath(file, base)).replace("/", ".")
                if is_python(file) and not any((path + ".").startswith(copy + ".") for copy in COPIES):
                    yield path


def internal_modules():
    """Every module of TensorFlow's internal packages, by path. One that is not read is empty."""
    modules = {}
    for path in module_paths():
        name = path if path.startswith(ESTIMATOR) else "tensorflow." + path
        modules[path] = types.ModuleType(name)
        try:
            if not UNREAD.search(path):
                modules[path] = importlib.import_module(name)
        except Exception as error:
            print("cannot import", path, repr(error)[:80], file=sys.stderr)
    return modules


def public_modules():
    """The generated modules of the public API, by path. `compat.v1` is left out: it is the root again."""
    modules = {}
    queue = collections.deque([("", tf)])
    while queue:
        path, module = queue.popleft()
        modules[path] = module
        for name, value in members(module).items():
            child = (path + "." + name).lstrip(".")
            if child in INTERNAL and child != "lite":
                continue
            if child.endswith("compat.v1") or child == "compat.v2.compat.v2":
                continue
            if is_module(value) and GENERATED.search(value.__name__) and not name.startswith("_"):
                queue.append((child, value))
    return modules


def is_kept(path, name, value, public):
    """Whether an attribute is a name of the module's own, and not something it imported for itself."""
    if public:
        return not name.startswith("_") and (bool(path) or name not in ("compiler", "tools"))
    generated = inspect.isfunction(value) and ".gen_" in (value.__module__ or "")
    if generated and (not name[0].islower() or name.endswith("_eager_fallback")):
        return False
    if path.endswith("pywrap_tensorflow") and re.match("TFE?_|_|.*_swigregister", name):
        return False
    if inspect.isclass(value) or inspect.isroutine(value):
        return (getattr(value, "__module__", None) or "").startswith(OWN_PACKAGES)
    return not name.startswith("_") or (isinstance(value, (str, int, float)) and not path.endswith("_pb2"))


def group_key(name, value):
    """Objects are aliases when identical; plain constants when equal and named alike."""
    return (name, repr(value)) if isinstance(value, PLAIN) else id(value)


def record():
    """Each module's entries: {path: {name: the path of a module, or (group key, object)}}."""
    tf.compat.v1.logging.set_verbosity(tf.compat.v1.logging.ERROR)
    public = public_modules()
    # Importing every internal module hides a few public names, `tf.arg_max` among them.
    at_first = {path: members(module) for path, module in public.items()}
    modules = dict(internal_modules(), **public)
    paths = {
        module.__name__.replace("tensorflow_core", "tensorflow"): path for path, module in modules.items()
    }
    table = {path: {} for path in EMPTY}
    for path, module in modules.items():
        entries = table[path] = {}
        # `tf.contrib.eager` is one module as an attribute and another as an import.
        parent, _, last = path.rpartition(".")
        twin = getattr(modules.get(parent), last, None)
        found = at_first.get(path) or dict(members(twin) if is_module(twin) else {}, **members(module))
        for name, value in found.items():
            child = (path + "." + name).lstrip(".")
            if not is_kept(path, name, value, path in public):
                continue
            if not is_module(value):
                entries[name] = (group_key(name, value), value)
            elif child.endswith(("compat.v1", "compat.v2.compat.v2")):
                entries[name] = "" if name == "v1" else "compat.v2"
            elif child not in modules:
                target = paths.get(value.__name__.replace("tensorflow_core", "tensorflow"))
                if target is not None:
                    entries[name] = target
                elif path in public:
                    entries[name] = (id(value), value)
    copies = {"_api.v1." + path: path for path in public if path and "." not in path}
    for copy, original in dict(copies, **COPIES).items():
        parent, _, name = copy.rpartition(".")
        table.setdefault(parent, {})[name] = original
    for path in list(table):
        while path:
            path = path.rpartition(".")[0]
            table.setdefault(path, {})
    return table


def main():
    table = record()
    sizes = collections.Counter(
        entry[0] for entries in table.values() for entry in entries.values() if isinstance(entry, tuple)
    )
    numbers = {}
    with open(os.path.join(ROOT, "graphkit", "v1", "names.txt"), "w") as file:
        for path, entries in sorted(table.items()):
            words = []
            for name, entry in entries.items():
                if isinstance(entry, str):
                    words.append(name + ">" + entry)
                elif sizes[entry[0]] > 1:
                    words.append("%s=%x" % (name, numbers.setdefault(entry[0], len(numbers))))
                else:
                    words.append(name)
            file.write(" ".join([path + ":"] + words) + "\n")


if __name__ == "__main__":
    main()
