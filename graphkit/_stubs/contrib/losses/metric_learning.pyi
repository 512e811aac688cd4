# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.metric_learning import (contrastive_loss as contrastive_loss,
    lifted_struct_loss as lifted_struct_loss, npairs_loss as npairs_loss,
    triplet_semihard_loss as triplet_semihard_loss)
__all__ = ['contrastive_loss', 'lifted_struct_loss', 'npairs_loss', 'triplet_semihard_loss']
