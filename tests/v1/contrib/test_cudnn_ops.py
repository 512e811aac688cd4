"""cuDNN's networks on one vector of parameters. TensorFlow needs a GPU for them, so this is mathematics."""

import numpy as np
from graphkit.contrib.cudnn_rnn.python.ops import cudnn_rnn_ops

import graphkit as tf


def test_parameters_go_in_and_out_of_the_vector_and_drive_the_network():
    network = cudnn_rnn_ops.CudnnRNNTanh(num_layers=1, num_units=1, input_size=2)
    weights, biases = [np.float32([[1, -1]]), np.float32([[0.5]])], [np.float32([0.1]), np.float32([0.2])]
    params = network.canonical_to_params(weights, biases)
    outputs, _ = network(np.float32([[[2, 1]], [[0, 1]]]), tf.zeros([1, 1, 1]), params)
    with tf.Session() as session:
        size, parts, found = session.run(
            [network.params_size(), network.params_to_canonical(params), outputs]
        )
    assert size == 5
    np.testing.assert_equal(parts, (weights, biases))
    first = np.tanh(1.3)
    np.testing.assert_allclose(found.ravel(), [first, np.tanh(-0.7 + 0.5 * first)], 1e-5)
