"""`consume_export.py FOLDER...` holds each FOLDER/export/1 to its cases, in current TensorFlow."""

import sys

import served_cases
import tensorflow as tf

for folder in sys.argv[1:]:
    model = tf.saved_model.load(folder + "/export/1")
    for case in served_cases.read(folder, "serving_default"):
        found = model.signatures[case.signature](**{name: tf.constant(x) for name, x in case.inputs.items()})
        served_cases.require_same({name: found[name].numpy() for name in case.outputs}, case.outputs)
        print("agrees")
