"""Builds the native kernels for each instruction set. If that fails, installation goes on without them."""

import copy
import importlib.util
import os
import platform
from pathlib import Path

import numpy
from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("graphkit/backends/native/src")
FLAGS = [
    "-std=c++17",
    "-O3",
    "-g0",
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fvisibility=hidden",
    "-Wall",
    "-Wextra",
]
LEVELS = {"portable": []}
if platform.machine() == "x86_64":
    LEVELS["avx2"] = ["-mavx2", "-mfma"]
    LEVELS["avx512"] = [*LEVELS["avx2"], "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"]
    LEVELS["avx512"].append("-mprefer-vector-width=512")
if wanted := os.environ.get("GRAPHKIT_KERNELS"):
    # Building the one that will be loaded saves minutes. The portable one tells what the processor can run.
    LEVELS = {
        level: flags for level, flags in LEVELS.items() if wanted != "xla" and level in ("portable", wanted)
    }


def kernels(level):
    # CI adds warnings as errors and AddressSanitizer here, and then a failure is not passed over.
    added = os.environ.get("GRAPHKIT_CXXFLAGS", "").split()
    jaxlib = importlib.util.find_spec("jaxlib")
    headers = ["-isystem", str(Path(jaxlib.origin).with_name("include"))] if jaxlib else []
    headers += ["-isystem", numpy.get_include()]
    return Extension(
        f"graphkit.backends.native._{level}",
        sorted(map(str, SOURCES.rglob("*.cc"))),
        depends=sorted(map(str, SOURCES.rglob("*.h"))),
        define_macros=[("GRAPHKIT_LEVEL", level), ("Py_LIMITED_API", "0x030b0000")],
        extra_compile_args=[*FLAGS, *LEVELS[level], *headers, *added],
        extra_link_args=added,
        py_limited_api=True,
        optional=not added,
    )


class BuildLevels(build_ext):
    """The levels share their sources, so each needs a folder of its own to be built beside the others."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = len(LEVELS)

    def is_built_in_place(self, extension):
        built = Path(self.get_ext_filename(extension.name))
        sources = [__file__, *extension.sources, *extension.depends]
        return built.exists() and built.stat().st_mtime > max(map(os.path.getmtime, sources))

    def build_extension(self, extension):
        if self.editable_mode and extension.optional and self.is_built_in_place(extension):
            return  # Each environment of a checkout loads the same files.
        own = copy.copy(self)
        own.build_temp = os.path.join(self.build_temp, extension.name)
        build_ext.build_extension(own, extension)


setup(
    # As graphkit-stubs, the same files also answer for `from graphkit.keras import layers` (PEP 561).
    packages=[
        *find_namespace_packages(include=["graphkit*"], exclude=["*.src*", "*.__pycache__"]),
        "graphkit-stubs",
    ],
    package_dir={"graphkit-stubs": "graphkit/_stubs"},
    package_data={"": ["*.txt", "py.typed"], "graphkit-stubs": ["**/*.pyi"]},
    ext_modules=list(map(kernels, LEVELS)),
    cmdclass={"build_ext": BuildLevels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
