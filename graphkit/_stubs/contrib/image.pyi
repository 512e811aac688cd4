# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.image import (angles_to_projective_transforms as angles_to_projective_transforms,
    compose_transforms as compose_transforms, dense_image_warp as dense_image_warp,
    flat_transforms_to_matrices as flat_transforms_to_matrices,
    matrices_to_flat_transforms as matrices_to_flat_transforms, rotate as rotate, transform as transform,
    translate as translate, translations_to_projective_transforms as translations_to_projective_transforms)
from graphkit.v1.contrib.segmentation import (bipartite_match as bipartite_match,
    connected_components as connected_components)
from graphkit.v1.contrib.splines import (interpolate_spline as interpolate_spline,
    sparse_image_warp as sparse_image_warp)
__all__ = ['angles_to_projective_transforms', 'bipartite_match', 'compose_transforms', 'connected_components',
    'dense_image_warp', 'flat_transforms_to_matrices', 'interpolate_spline', 'matrices_to_flat_transforms',
    'rotate', 'sparse_image_warp', 'transform', 'translate', 'translations_to_projective_transforms']
