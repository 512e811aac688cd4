"""The versions of the TensorFlow that graphkit stands in for."""

from graphkit.v1.api import export_value

VERSION = "1.15.5"

for _name, _value in {
    "version.VERSION": VERSION,
    "python.framework.versions.__version__": VERSION,
    "version.GIT_VERSION": "graphkit",
    "__git_version__": "graphkit",
    "version.COMPILER_VERSION": "XLA",
    "version.GRAPH_DEF_VERSION": 134,
    "version.GRAPH_DEF_VERSION_MIN_CONSUMER": 0,
    "version.GRAPH_DEF_VERSION_MIN_PRODUCER": 0,
    "keras.__version__": "2.2.4-tf",
}.items():
    export_value(_name, _value)
