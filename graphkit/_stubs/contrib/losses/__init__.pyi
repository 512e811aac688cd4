# Written by scripts/write_stubs.py. Do not edit.
from . import (metric_learning as metric_learning)
from graphkit.v1.contrib.losses import (absolute_difference as absolute_difference, add_loss as add_loss,
    compute_weighted_loss as compute_weighted_loss, cosine_distance as cosine_distance,
    hinge_loss as hinge_loss, log_loss as log_loss,
    mean_pairwise_squared_error as mean_pairwise_squared_error, mean_squared_error as mean_squared_error,
    sigmoid_cross_entropy as sigmoid_cross_entropy, softmax_cross_entropy as softmax_cross_entropy,
    sparse_softmax_cross_entropy as sparse_softmax_cross_entropy)
from graphkit.v1.nn.losses import (get_losses as get_losses,
    get_regularization_losses as get_regularization_losses, get_total_loss as get_total_loss)
__all__ = ['absolute_difference', 'add_loss', 'compute_weighted_loss', 'cosine_distance', 'get_losses',
    'get_regularization_losses', 'get_total_loss', 'hinge_loss', 'log_loss', 'mean_pairwise_squared_error',
    'mean_squared_error', 'metric_learning', 'sigmoid_cross_entropy', 'softmax_cross_entropy',
    'sparse_softmax_cross_entropy']
