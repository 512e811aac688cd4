"""`consume.py HOW FOLDER...` runs each FOLDER/export in one consumer, on its .npz files of x and y."""

import sys
from pathlib import Path

import numpy as np


def with_graphkit(export):
    import graphkit

    model = graphkit.load(export)
    return lambda x: model(x=x)["y"]


def with_jax(export):
    sys.modules["graphkit"] = None  # Importing it now fails.
    import jax

    jax.config.update("jax_enable_x64", True)
    exported = jax.export.deserialize(bytearray((export / "model.jax").read_bytes()))
    return lambda x: exported.call(x=x)["y"]


def with_tensorflow(export):
    import tensorflow as tf

    model = tf.saved_model.load(str(export))
    return lambda x: model.signatures["serving_default"](x=tf.constant(x))["y"]


def with_iree(export):
    from iree import compiler, runtime

    stablehlo = (export / "model.stablehlo").read_bytes()
    program = compiler.compile_str(
        stablehlo,
        input_type="stablehlo",
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    return runtime.load_vm_flatbuffer(program, driver="local-sync").main


for folder in map(Path, sys.argv[2:]):
    call = globals()["with_" + sys.argv[1]](folder / "export")
    for case in folder.glob("*.npz"):
        with np.load(case) as arrays:
            np.testing.assert_allclose(
                np.asarray(call(arrays["x"])), arrays["y"], 1e-3, 1e-4, err_msg=str(case)
            )
        print(case, "agrees")
