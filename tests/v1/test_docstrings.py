"""What an editor shows for the names that programs use most: a docstring, and real parameter names."""

import functools
import inspect
from pathlib import Path

import graphkit as tf

LINES = Path(__file__).with_name("most_used_names.txt").read_text().splitlines()
MOST_USED = [line for line in LINES if not line.startswith("#")]
METHODS = {
    "Session": "run close as_default",
    "Graph": "as_default get_tensor_by_name get_operation_by_name finalize",
    "Tensor": "eval get_shape set_shape",
    "Operation": "run",
    "Variable": "assign assign_add assign_sub eval load",
    "GradientTape": "gradient watch",
    "train.Optimizer": "minimize compute_gradients apply_gradients",
    "train.Saver": "save restore",
    "summary.FileWriter": "add_summary add_graph flush close",
    "data.Dataset": "from_tensor_slices from_tensors from_generator range zip list_files map flat_map "
    "interleave filter batch padded_batch shuffle repeat take skip shard cache prefetch concatenate apply "
    "make_one_shot_iterator make_initializable_iterator",
    "data.Iterator": "get_next from_structure from_string_handle make_initializer string_handle",
    "estimator.Estimator": "train evaluate predict export_saved_model",
    "keras.Model": "compile fit evaluate predict train_on_batch save save_weights load_weights summary",
}


def callables(paths):
    values = {path: functools.reduce(getattr, path.split("."), tf) for path in paths}
    return {path: x for path, x in values.items() if inspect.isroutine(x) or inspect.isclass(x)}


def undocumented(values):
    """`__doc__` is not inherited, but `namedtuple` and `dataclass` make one up from the fields."""
    return [path for path, x in values.items() if not x.__doc__ or x.__doc__.startswith(f"{x.__name__}(")]


def test_the_most_used_names_have_docstrings():
    assert len(MOST_USED) == 300
    assert not undocumented(callables(MOST_USED))


def test_the_most_used_methods_have_docstrings():
    paths = [f"{cls}.{method}" for cls, methods in METHODS.items() for method in methods.split()]
    assert not undocumented(callables(paths))


def test_our_own_names_have_docstrings():
    assert not undocumented(callables(tf._OWN_NAMES))


def test_the_most_used_names_show_their_parameters():
    def only_forwards(value):
        kinds = [parameter.kind for parameter in inspect.signature(value).parameters.values()]
        return kinds == [inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD]

    assert not [path for path, value in callables(MOST_USED).items() if only_forwards(value)]
