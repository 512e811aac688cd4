"""The names that SciPy, Pillow, h5py and other libraries had in TensorFlow 1's day."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphkit.porting import keras_releases
from graphkit.porting.legacy import cloudpickle, numpy, old_code
from graphkit.porting.legacy.attributes import add, rename


def _pillow_fonts(module: Any) -> None:
    for font in (module.ImageFont, module.FreeTypeFont):
        add(font, getsize=lambda self, text, *args, **kwargs: self.getbbox(text, *args, **kwargs)[2:])


def _pillow_drawing(module: Any) -> None:
    def textsize(self: Any, text: str, font: Any = None, spacing: int = 4, **kwargs: Any) -> Any:
        return self.textbbox((0, 0), text, font, spacing=spacing, **kwargs)[2:]

    add(module.ImageDraw, textsize=textsize)


def _scipy_misc(module: Any) -> None:
    from scipy import special

    from graphkit.porting.legacy import images

    add(module, **{name: getattr(images, name) for name in images.__all__})
    add(module, **{name: getattr(special, name) for name in ("comb", "factorial", "logsumexp")})


def _scipy_ndimage(module: Any) -> None:
    from graphkit.porting.legacy import images

    add(module, imread=images.imread)


def _scipy_sparse(module: Any) -> None:
    add(module.spmatrix, A=property(lambda self: self.toarray()))


def _scipy_solvers(linalg: Any) -> None:
    """The solvers were also in modules of their own, such as `scipy.sparse.linalg.eigen.arpack`."""
    for path in ("eigen", "eigen.arpack", "eigen.lobpcg"):
        name = f"{linalg.__name__}.{path}"
        module = sys.modules.setdefault(name, ModuleType(name))
        add(module, **{public: getattr(linalg, public) for public in linalg.__all__})
        parent, _, child = name.rpartition(".")
        add(sys.modules[parent], **{child: module})


def _matplotlib(module: Any) -> None:
    """A LaTeX preamble could be a list of lines."""
    validators = module.rcParams.validate
    validate_text = validators["pgf.preamble"]

    def validate(value: Any) -> Any:
        return validate_text("\n".join(value) if isinstance(value, list | tuple) else value)

    validators["pgf.preamble"] = validators["text.latex.preamble"] = validate


def _h5py(h5py: Any) -> None:
    add(h5py.Dataset, value=property(lambda self: self[()]))
    add(h5py.File, fid=property(lambda self: self.id))


def _keras(module: Any) -> None:
    from graphkit.porting.legacy import keras

    if keras_releases.is_for_tensorflow_1(getattr(module, "__version__", "")):
        old_code.packages.add("keras")
        keras.mend()


def _keras_wrappers(module: Any) -> None:
    from graphkit.porting.legacy import keras

    keras.mend_wrappers(module)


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


MENDERS: dict[str, Callable[[Any], None]] = {
    "numpy": numpy.mend,
    "scipy.misc": _scipy_misc,
    "scipy.ndimage": _scipy_ndimage,
    "scipy.sparse": _scipy_sparse,
    "scipy.sparse.linalg": _scipy_solvers,
    "matplotlib": _matplotlib,
    "google.protobuf.internal.well_known_types": _protobuf_any,
    "cloudpickle.cloudpickle": cloudpickle.mend,
    "h5py": _h5py,
    "keras": _keras,
    "keras.wrappers.scikit_learn": _keras_wrappers,
    "yaml": _yaml,
    "PIL.Image": lambda module: rename(
        module, {"ANTIALIAS": "LANCZOS", "LINEAR": "BILINEAR", "CUBIC": "BICUBIC"}
    ),
    "PIL.ImageFont": _pillow_fonts,
    "PIL.ImageDraw": _pillow_drawing,
}
