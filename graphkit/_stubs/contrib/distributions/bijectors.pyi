# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.contrib.distributions.array_bijectors import (BatchNormalization as BatchNormalization,
    CholeskyOuterProduct as CholeskyOuterProduct, FillTriangular as FillTriangular,
    MatrixInverseTriL as MatrixInverseTriL, Ordered as Ordered, Reshape as Reshape, ScaleTriL as ScaleTriL,
    TransformDiagonal as TransformDiagonal)
from graphkit.v1.contrib.distributions.bijector_base import (Bijector as Bijector,
    ConditionalBijector as ConditionalBijector, Inline as Inline)
from graphkit.v1.contrib.distributions.bijectors import (Affine as Affine,
    AffineLinearOperator as AffineLinearOperator, AffineScalar as AffineScalar, Chain as Chain, Exp as Exp,
    Identity as Identity, Invert as Invert, Permute as Permute, Sigmoid as Sigmoid,
    SoftmaxCentered as SoftmaxCentered, Softplus as Softplus, Softsign as Softsign)
from graphkit.v1.contrib.distributions.flows import (MaskedAutoregressiveFlow as MaskedAutoregressiveFlow,
    RealNVP as RealNVP, masked_autoregressive_default_template as masked_autoregressive_default_template,
    masked_dense as masked_dense, real_nvp_default_template as real_nvp_default_template)
from graphkit.v1.contrib.distributions.scalar_bijectors import (AbsoluteValue as AbsoluteValue,
    Gumbel as Gumbel, Kumaraswamy as Kumaraswamy, PowerTransform as PowerTransform,
    SinhArcsinh as SinhArcsinh, Square as Square)
__all__ = ['AbsoluteValue', 'Affine', 'AffineLinearOperator', 'AffineScalar', 'BatchNormalization',
    'Bijector', 'Chain', 'CholeskyOuterProduct', 'ConditionalBijector', 'Exp', 'FillTriangular', 'Gumbel',
    'Identity', 'Inline', 'Invert', 'Kumaraswamy', 'MaskedAutoregressiveFlow', 'MatrixInverseTriL', 'Ordered',
    'Permute', 'PowerTransform', 'RealNVP', 'Reshape', 'ScaleTriL', 'Sigmoid', 'SinhArcsinh',
    'SoftmaxCentered', 'Softplus', 'Softsign', 'Square', 'TransformDiagonal',
    'masked_autoregressive_default_template', 'masked_dense', 'real_nvp_default_template']
