"""`in_tensorflow.py FOLDER...` runs the SavedModel of each FOLDER/export on FOLDER/calls.pickle."""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

for folder in map(Path, sys.argv[1:]):
    model = tf.saved_model.load(str(folder / "export"))
    signature = model.signatures["serving_default"]
    kinds = signature.structured_input_signature[1]
    for inputs, outputs in pickle.loads((folder / "calls.pickle").read_bytes()):
        found = signature(**{name: tf.constant(x, kinds[name].dtype) for name, x in inputs.items()})
        if "failed_check" in found:
            assert found["failed_check"].numpy().tolist() == [0] * len(next(iter(inputs.values())))
        for name, (shape, wanted) in outputs.items():
            assert tuple(found[name].shape) == shape, (folder, name, found[name].shape)
            if found[name].dtype == tf.string:
                assert found[name].numpy().tolist() == wanted, (folder, name)
            else:
                np.testing.assert_allclose(
                    found[name], np.reshape(wanted, shape), 1e-4, 1e-5, err_msg=str(folder)
                )
    print(folder.name, "agrees")
