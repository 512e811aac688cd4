# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.framework.argument_scopes import (add_arg_scope as add_arg_scope)
from graphkit.v1.contrib.losses import (absolute_difference as absolute_difference, add_loss as add_loss,
    compute_weighted_loss as compute_weighted_loss, cosine_distance as cosine_distance,
    hinge_loss as hinge_loss, log_loss as log_loss,
    mean_pairwise_squared_error as mean_pairwise_squared_error, mean_squared_error as mean_squared_error,
    sigmoid_cross_entropy as sigmoid_cross_entropy, softmax_cross_entropy as softmax_cross_entropy,
    sparse_softmax_cross_entropy as sparse_softmax_cross_entropy)
from graphkit.v1.nn.losses import (get_losses as get_losses,
    get_regularization_losses as get_regularization_losses, get_total_loss as get_total_loss)
from graphkit.v1.platform.util.deprecation import (deprecated as deprecated,
    deprecated_args as deprecated_args, deprecated_argument_lookup as deprecated_argument_lookup)
__all__ = ['absolute_difference', 'add_arg_scope', 'add_loss', 'compute_weighted_loss', 'cosine_distance',
    'deprecated', 'deprecated_args', 'deprecated_argument_lookup', 'get_losses', 'get_regularization_losses',
    'get_total_loss', 'hinge_loss', 'log_loss', 'mean_pairwise_squared_error', 'mean_squared_error',
    'sigmoid_cross_entropy', 'softmax_cross_entropy', 'sparse_softmax_cross_entropy']
