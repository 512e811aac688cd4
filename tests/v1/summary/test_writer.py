import subprocess
import sys
import types

import pytest

import graphkit as tf
from graphkit.formats import events, images
from tests.v1.file_probes import noise

LOAD = """
import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
run = EventAccumulator(sys.argv[1], {"histograms": 0}).Reload()
print([(each.step, each.value) for each in run.Scalars("loss")], run.Histograms("w")[1].histogram_value.sum)
print(run.Images("x")[0].width, run.Graph().node[0].name)
"""


def test_tensorboard_reads_a_file_that_was_never_flushed(tmp_path):
    graph = types.SimpleNamespace(as_graph_def=lambda add_shapes: tf.GraphDef(node=[{"name": "input"}]))
    writer = tf.summary.FileWriter(tmp_path, graph)
    image = {"height": 2, "width": 3, "encoded_image_string": images.encode_png(noise(2, 3, 1))}
    for step in (1, 2):
        values = [
            {"tag": "loss", "simple_value": 1 / step},
            {"tag": "w", "histo": events.histogram([step, 3])},
            {"tag": "x", "image": image},
        ]
        writer.add_summary(tf.Summary(value=values), step)
    printed = subprocess.run(
        [sys.executable, "-c", LOAD, tmp_path], capture_output=True, text=True, check=True
    )
    assert printed.stdout == "[(1, 1.0), (2, 0.5)] 5.0\n3 input\n"


def test_writers_of_one_folder_never_share_a_file(tmp_path):
    first, second = tf.summary.FileWriter(tmp_path), tf.summary.FileWriter(tmp_path)
    first.add_summary(b"", 1)
    first.close()
    with pytest.warns(UserWarning, match="closed"):
        first.add_summary(b"", 9)
    second.add_summary(b"", 2)
    first.reopen()
    first.add_summary(b"", 3)
    steps = [[event.step for event in tf.train.summary_iterator(path)] for path in sorted(tmp_path.iterdir())]
    assert steps == [[0, 1], [0, 2], [0, 3]]
    with pytest.raises(TypeError, match="result of running"):
        second.add_summary(None)
