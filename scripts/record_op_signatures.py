"""Records the signature of every op of TensorFlow 1.15.5, for reading and writing GraphDefs.

A line has the op type, with `!` if it is stateful, then its inputs, outputs and attributes.

~/.cache/graphkit-reference/tf1/bin/python scripts/record_op_signatures.py > graphkit/graphdef/signatures.txt
"""

import json

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python import pywrap_tensorflow as core
from tensorflow.python.framework import op_def_registry


def argument(arg):
    """`name:type`, where the type is a dtype's number or an attribute, after `N*` or `*` for a list."""
    count = arg.number_attr + "*" if arg.number_attr or arg.type_list_attr else ""
    return "{}:{}{}{}".format(
        arg.name, count, arg.type_attr or arg.type_list_attr or arg.type, "&" * arg.is_ref
    )


def default(attr):
    value = attr.default_value
    field = value.WhichOneof("value")
    if field == "list":
        items = [item for _, values in value.list.ListFields() for item in values]
        return [item.decode() if isinstance(item, bytes) else item for item in items]
    if field == "shape":
        return None if value.shape.unknown_rank else [dim.size for dim in value.shape.dim]
    if field in ("tensor", "func"):
        return None
    found = getattr(value, field)
    return found.decode() if isinstance(found, bytes) else found


def attribute(attr):
    text = "{}:{}".format(attr.name, attr.type)
    if attr.HasField("default_value"):
        text += "=" + json.dumps(default(attr), separators=(",", ":")).replace(" ", "\\u0020")
    return text


def main():
    for module in ("rnn", "seq2seq", "image", "resampler", "cudnn_rnn"):
        dir(getattr(tf.contrib, module))
    every = op_def_pb2.OpList.FromString(core.TF_GetBuffer(core.TF_GetAllOpList())).op
    optimized = {op.name: op for op in every if op.name.startswith(("_Fused", "_Unary"))}
    for name, op in sorted({**op_def_registry.get_registered_ops(), **optimized}.items()):
        columns = [map(argument, op.input_arg), map(argument, op.output_arg), map(attribute, op.attr)]
        print("|".join([name + "!" * op.is_stateful] + [" ".join(column) for column in columns]))


if __name__ == "__main__":
    main()
