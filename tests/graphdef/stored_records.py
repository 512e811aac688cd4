"""Under TensorFlow: writes the graph of each record of tests/ops/records, with its gradients, to a folder."""

import json
import os
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "conformance"), str(TESTS / "ops")]

import check  # noqa: E402
import recording  # noqa: E402
import tensorflow as tf  # noqa: E402


def main(folder):
    for path in sorted((TESTS / "ops" / "records").glob("*.py")):
        for name, record in check.load(path).RECORDS.items():
            with tf.Graph().as_default():
                inputs, fetches = recording._build(record)
                if not all(isinstance(x, tf.Tensor) for x in tf.nest.flatten(fetches)):
                    continue
                first = [tf.global_variables_initializer(), tf.local_variables_initializer()]
                first += tf.get_collection(tf.GraphKeys.TABLE_INITIALIZERS)
                names = tf.nest.map_structure(lambda x: x.name, [inputs, first, fetches])
                stem = Path(folder, path.stem + "-" + name)
                stem.with_suffix(".json").write_text(json.dumps(names))
                stem.with_suffix(".pb").write_bytes(tf.get_default_graph().as_graph_def().SerializeToString())


if __name__ == "__main__":
    main(sys.argv[1])
    os._exit(0)  # The graphs name temporary files, which an orderly exit would remove.
