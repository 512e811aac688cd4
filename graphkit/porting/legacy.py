"""Puts back the names that NumPy, SciPy, Pillow and the standard library had in TensorFlow 1's day.

A name that still exists is left as it is. A module that is not imported yet is mended when it is.
"""

from __future__ import annotations

import collections.abc
import contextlib
import ctypes
import functools
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from graphkit.porting import legacy_cloudpickle
from graphkit.v1.namespace import Namespace

_IMMUTABLE = 1 << 8
_OLD_PACKAGES = {"keras_preprocessing"}
"""Installed packages that expect the old NumPy, as a script does."""
_NUMPY_RENAMED = {
    "float_": "float64",
    "complex_": "complex128",
    "cfloat": "complex128",
    "singlecomplex": "complex64",
    "longfloat": "longdouble",
    "string_": "bytes_",
    "unicode_": "str_",
    "bool8": "bool_",
    "int0": "intp",
    "uint0": "uintp",
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    "product": "prod",
    "cumproduct": "cumprod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "rank": "ndim",
    "mat": "asmatrix",
    "row_stack": "vstack",
    "trapz": "trapezoid",
    "typeDict": "sctypeDict",
}
_UNITTEST_RENAMED = {
    "assert_": "assertTrue",
    "assertEquals": "assertEqual",
    "assertNotEquals": "assertNotEqual",
    "assertAlmostEquals": "assertAlmostEqual",
    "assertRegexpMatches": "assertRegex",
    "assertRaisesRegexp": "assertRaisesRegex",
}


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


class _Casts:
    """`np.cast[dtype](value)`."""

    def __getitem__(self, dtype: Any) -> Callable[[Any], Any]:
        return lambda value: sys.modules["numpy"].asarray(value).astype(dtype)


def _add(owner: Any, **values: Any) -> None:
    for name, value in values.items():
        if name not in vars(owner):
            setattr(owner, name, value)


def _rename(owner: Any, renamed: Mapping[str, str]) -> None:
    _add(owner, **{old: getattr(owner, new) for old, new in renamed.items()})


def _numpy(np: Any) -> None:
    def asfarray(a: Any, dtype: Any = np.float64) -> Any:
        return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)

    _rename(np, _NUMPY_RENAMED)
    _add(np, float=float, int=int, complex=complex, object=object, str=str, unicode=str)
    _add(np, NINF=-math.inf, PZERO=0.0, NZERO=-0.0, math=math, warnings=warnings, asfarray=asfarray)
    _add(
        np,
        asscalar=lambda a: a.item(),
        alen=lambda a: len(np.atleast_1d(a)),
        msort=lambda a: np.sort(a, axis=0),
        in1d=lambda ar1, ar2, *args, **kwargs: np.isin(ar1, ar2, *args, **kwargs).ravel(),
    )
    _add(np, cast=_Casts(), issubsctype=lambda a, b: np.issubdtype(getattr(a, "dtype", a), b))
    moved = ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
    _add(np, **{name: getattr(np.exceptions, name) for name in moved})
    _add(np.lib, pad=np.pad)
    _numpy_bytes(np)
    _numpy_scalars(np)
    np.reshape = _taking_newshape(np.reshape)
    np.array, np.asarray = _allowing_ragged(np.array), _allowing_ragged(np.asarray)


def _numpy_bytes(np: Any) -> None:
    """`array.tostring()` and `np.fromstring(data)`, the old way to fill and to read a TFRecord."""
    parse_text = np.fromstring

    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "", **kwargs: Any) -> Any:
        if sep:
            return parse_text(string, dtype, count, sep=sep, **kwargs)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    np.fromstring = fromstring
    with _mutable(np.ndarray):
        _add(np.ndarray, tostring=np.ndarray.tobytes)


def _numpy_scalars(np: Any) -> None:
    """An array of one element is a number, as in `"%f" % sess.run(bias)`. NumPy 2.4 refuses that."""

    def tolerant(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda array: convert(np.asarray(array).reshape(()) if array.size == 1 else array)

    with _mutable(np.ndarray):
        for name in ("__float__", "__int__", "__complex__"):
            setattr(np.ndarray, name, tolerant(getattr(np.ndarray, name)))


def _taking_newshape(reshape: Callable[..., Any]) -> Callable[..., Any]:
    """`np.reshape(a, newshape=...)`. NumPy 2.1 renamed the keyword, and 2.4 dropped the old name."""

    @functools.wraps(reshape)
    def function(*args: Any, **kwargs: Any) -> Any:
        given = [kwargs.pop(name) for name in ("a", "newshape") if name in kwargs]
        return reshape(*args, *given, **kwargs)

    return function


def _allowing_ragged(make: Callable[..., Any]) -> Callable[..., Any]:
    """Ragged rows give an array of objects, and `copy=False` copies if it must. Newer code gets the error."""

    @functools.wraps(make)
    def make_array(*args: Any, **kwargs: Any) -> Any:
        try:
            return make(*args, **kwargs)
        except OverflowError:  # Python's integers wrapped around, as in `np.array([-1], np.uint8)`.
            if not _expects_old(sys._getframe(1)) or not args or make(args[0]).dtype == object:
                raise
            return make(make(args[0]), *args[1:], **kwargs)
        except ValueError as error:
            if kwargs.get("copy") is False and "avoid copy" in str(error) and _expects_old(sys._getframe(1)):
                return make(*args, **kwargs | {"copy": None})
            has_dtype = len(args) > 1 or kwargs.get("dtype") is not None
            if has_dtype or "inhomogeneous" not in str(error) or not _expects_old(sys._getframe(1)):
                raise
        return make(*args, **kwargs | {"dtype": object, "copy": True})

    return make_array


def _expects_old(caller: FrameType) -> bool:
    """Whether code is the user's own, or that of an installed package that is built on TensorFlow 1."""
    path = Path(caller.f_code.co_filename)
    if path.is_relative_to(Path(__file__).parents[1]):
        return False
    if {"site-packages", "dist-packages"}.isdisjoint(path.parts) or not _OLD_PACKAGES.isdisjoint(path.parts):
        return True
    return _uses_tensorflow(caller.f_globals.get("__name__", "").partition(".")[0], len(sys.modules))


@functools.lru_cache(64)
def _uses_tensorflow(package: str, imported: int) -> bool:
    """`imported` is the number of modules so far, with which the answer may change."""
    own = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] == package]
    return any(
        type(value) is Namespace
        for module in own
        for value in getattr(module, "__dict__", {}).copy().values()
    )


@contextlib.contextmanager
def _mutable(cls: type) -> Iterator[None]:
    """Lets setattr change a type that is written in C, by clearing its flag Py_TPFLAGS_IMMUTABLETYPE."""
    before = cls.__flags__
    words = (ctypes.c_size_t * (type.__basicsize__ // ctypes.sizeof(ctypes.c_size_t))).from_address(id(cls))
    flags = next(index for index, word in enumerate(words) if word == before)
    words[flags] &= ~_IMMUTABLE
    try:
        yield
    finally:
        words[flags] |= before & _IMMUTABLE


def _collections(module: Any) -> None:
    _add(module, **{name: getattr(collections.abc, name) for name in collections.abc.__all__})


def _inspect(inspect: Any) -> None:
    _add(inspect, ArgSpec=ArgSpec, getargspec=lambda func: ArgSpec(*inspect.getfullargspec(func)[:4]))


def _pillow_fonts(module: Any) -> None:
    for font in (module.ImageFont, module.FreeTypeFont):
        _add(font, getsize=lambda self, text, *args, **kwargs: self.getbbox(text, *args, **kwargs)[2:])


def _pillow_drawing(module: Any) -> None:
    def textsize(self: Any, text: str, font: Any = None, spacing: int = 4, **kwargs: Any) -> Any:
        return self.textbbox((0, 0), text, font, spacing=spacing, **kwargs)[2:]

    _add(module.ImageDraw, textsize=textsize)


def _scipy_misc(module: Any) -> None:
    from scipy import special

    from graphkit.porting import legacy_images

    _add(module, **{name: getattr(legacy_images, name) for name in legacy_images.__all__})
    _add(module, **{name: getattr(special, name) for name in ("comb", "factorial", "logsumexp")})


def _scipy_ndimage(module: Any) -> None:
    from graphkit.porting import legacy_images

    _add(module, imread=legacy_images.imread)


def _scipy_sparse(module: Any) -> None:
    _add(module.spmatrix, A=property(lambda self: self.toarray()))


def _scipy_solvers(linalg: Any) -> None:
    """The solvers were also in modules of their own, such as `scipy.sparse.linalg.eigen.arpack`."""
    for path in ("eigen", "eigen.arpack", "eigen.lobpcg"):
        name = f"{linalg.__name__}.{path}"
        module = sys.modules.setdefault(name, ModuleType(name))
        _add(module, **{public: getattr(linalg, public) for public in linalg.__all__})
        parent, _, child = name.rpartition(".")
        _add(sys.modules[parent], **{child: module})


def _matplotlib(module: Any) -> None:
    """A LaTeX preamble could be a list of lines."""
    validators = module.rcParams.validate
    validate_text = validators["pgf.preamble"]

    def validate(value: Any) -> Any:
        return validate_text("\n".join(value) if isinstance(value, list | tuple) else value)

    validators["pgf.preamble"] = validators["text.latex.preamble"] = validate


def _random(random: Any) -> None:
    """A whole float is a bound, as in `random.randint(0, 1e6)`. Python 3.12 refuses that."""
    draw = random.Random.randrange

    @functools.wraps(draw)
    def randrange(self: Any, *args: Any, **kwargs: Any) -> int:
        try:
            return draw(self, *args, **kwargs)
        except TypeError:
            whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in args]
        return draw(self, *whole, **kwargs)

    @functools.wraps(choose := random.Random.sample)
    def sample(self: Any, population: Any, *args: Any, **kwargs: Any) -> Any:
        """A set, or the keys of a dict, is a population. Python 3.11 refuses that."""
        is_set = isinstance(population, collections.abc.Set)
        return choose(self, tuple(population) if is_set else population, *args, **kwargs)

    random.Random.sample = sample
    random.sample = random.randint.__self__.sample
    random.Random.randrange = randrange
    random.randrange = random.randint.__self__.randrange


def _h5py(h5py: Any) -> None:
    _add(h5py.Dataset, value=property(lambda self: self[()]))
    _add(h5py.File, fid=property(lambda self: self.id))


def _keras(module: Any) -> None:
    from graphkit.porting import keras_releases, legacy_keras

    if keras_releases.is_for_tensorflow_1(getattr(module, "__version__", "")):
        _OLD_PACKAGES.add("keras")
        legacy_keras.mend()


def _keras_wrappers(module: Any) -> None:
    from graphkit.porting import legacy_keras

    legacy_keras.mend_wrappers(module)


def _yaml(yaml: Any) -> None:
    """`yaml.load(text)` needed no loader. This is the one that PyYAML 5 chose."""
    load = yaml.load
    yaml.load = functools.wraps(load)(lambda stream, Loader=yaml.FullLoader: load(stream, Loader))


def _protobuf_any(module: Any) -> None:
    """An `Any` names its message by TensorFlow's package, which graphkit's classes are not in."""
    from graphkit.formats import protos

    pack, holds = module.Any.Pack, module.Any.Is

    def Pack(self: Any, msg: Any, *args: Any, **kwargs: Any) -> None:
        pack(self, msg, *args, **kwargs)
        self.type_url = f"{self.type_url.rpartition('/')[0]}/{protos.tensorflow_name(msg.DESCRIPTOR)}"

    def Is(self: Any, descriptor: Any) -> bool:
        return holds(self, descriptor) or self.type_url.endswith(f"/{protos.tensorflow_name(descriptor)}")

    module.Any.Pack, module.Any.Is = Pack, Is


_MENDERS: dict[str, Callable[[Any], None]] = {
    "numpy": _numpy,
    "collections": _collections,
    "inspect": _inspect,
    "time": lambda module: _rename(module, {"clock": "process_time"}),
    "base64": lambda module: _rename(module, {"encodestring": "encodebytes", "decodestring": "decodebytes"}),
    "random": _random,
    "fractions": lambda module: _add(module, gcd=math.gcd),
    "threading": lambda module: _rename(module.Thread, {"isAlive": "is_alive"}),
    "configparser": lambda module: _rename(module, {"SafeConfigParser": "ConfigParser"}),
    "unittest": lambda module: _rename(module.TestCase, _UNITTEST_RENAMED),
    "scipy.misc": _scipy_misc,
    "scipy.ndimage": _scipy_ndimage,
    "scipy.sparse": _scipy_sparse,
    "scipy.sparse.linalg": _scipy_solvers,
    "matplotlib": _matplotlib,
    "google.protobuf.internal.well_known_types": _protobuf_any,
    "cloudpickle.cloudpickle": legacy_cloudpickle.mend,
    "h5py": _h5py,
    "keras": _keras,
    "keras.wrappers.scikit_learn": _keras_wrappers,
    "yaml": _yaml,
    "PIL.Image": lambda module: _rename(
        module, {"ANTIALIAS": "LANCZOS", "LINEAR": "BILINEAR", "CUBIC": "BICUBIC"}
    ),
    "PIL.ImageFont": _pillow_fonts,
    "PIL.ImageDraw": _pillow_drawing,
}


class _MendingLoader:
    """Loads a module with its own loader, then mends it."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        is_pickler = module.__spec__.name == "cloudpickle.cloudpickle"
        with legacy_cloudpickle.importing(self._loader.get_source(module.__name__) if is_pickler else None):
            self._loader.exec_module(module)
        _MENDERS[module.__spec__.name](module)


class _MendingFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MENDERS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = _MendingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _ImpFinder:
    """Is asked last, so only where there is no `imp`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "imp":
            return None
        return spec_from_file_location(name, os.path.join(os.path.dirname(__file__), "legacy_imp.py"))


_finder = _MendingFinder()


def restore() -> None:
    """Puts the names back. A second call does nothing."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
        sys.meta_path.append(_ImpFinder())
        for name, mend in _MENDERS.items():
            if name in sys.modules:
                mend(sys.modules[name])
