# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (experimental as experimental)
from graphkit.v1.layers.advanced_activations import (ELU as ELU, LeakyReLU as LeakyReLU, PReLU as PReLU,
    ReLU as ReLU, Softmax as Softmax, ThresholdedReLU as ThresholdedReLU)
from graphkit.v1.layers.attention import (AdditiveAttention as AdditiveAttention, Attention as Attention)
from graphkit.v1.layers.base import (Layer as Layer)
from graphkit.v1.layers.convolution import (Conv1D as Conv1D, Conv2D as Conv2D,
    Conv2DTranspose as Conv2DTranspose, Conv3D as Conv3D, Conv3DTranspose as Conv3DTranspose,
    Conv1D as Convolution1D, Conv2D as Convolution2D, Conv2DTranspose as Convolution2DTranspose,
    Conv3D as Convolution3D, Conv3DTranspose as Convolution3DTranspose, DepthwiseConv2D as DepthwiseConv2D,
    SeparableConv1D as SeparableConv1D, SeparableConv2D as SeparableConv2D,
    SeparableConv1D as SeparableConvolution1D, SeparableConv2D as SeparableConvolution2D)
from graphkit.v1.layers.core import (Activation as Activation,
    ActivityRegularization as ActivityRegularization, Dense as Dense, Masking as Masking)
from graphkit.v1.layers.embedding import (Embedding as Embedding)
from graphkit.v1.layers.feature_columns.layers import (DenseFeatures as DenseFeatures)
from graphkit.v1.layers.input_spec import (InputSpec as InputSpec)
from graphkit.v1.layers.inputs import (Input as Input, InputLayer as InputLayer)
from graphkit.v1.layers.lambdas import (Lambda as Lambda)
from graphkit.v1.layers.local import (LocallyConnected1D as LocallyConnected1D,
    LocallyConnected2D as LocallyConnected2D)
from graphkit.v1.layers.merge import (Add as Add, Average as Average, Concatenate as Concatenate, Dot as Dot,
    Maximum as Maximum, Minimum as Minimum, Multiply as Multiply, Subtract as Subtract,
    concatenate as concatenate, dot as dot)
from graphkit.v1.layers.noise import (AlphaDropout as AlphaDropout, Dropout as Dropout,
    GaussianDropout as GaussianDropout, GaussianNoise as GaussianNoise, SpatialDropout1D as SpatialDropout1D,
    SpatialDropout2D as SpatialDropout2D, SpatialDropout3D as SpatialDropout3D)
from graphkit.v1.layers.normalization import (BatchNormalization as BatchNormalization,
    LayerNormalization as LayerNormalization)
from graphkit.v1.layers.pooling import (AveragePooling1D as AveragePooling1D,
    AveragePooling2D as AveragePooling2D, AveragePooling3D as AveragePooling3D, AveragePooling1D as AvgPool1D,
    AveragePooling2D as AvgPool2D, AveragePooling3D as AvgPool3D,
    GlobalAveragePooling1D as GlobalAveragePooling1D, GlobalAveragePooling2D as GlobalAveragePooling2D,
    GlobalAveragePooling3D as GlobalAveragePooling3D, GlobalAveragePooling1D as GlobalAvgPool1D,
    GlobalAveragePooling2D as GlobalAvgPool2D, GlobalAveragePooling3D as GlobalAvgPool3D,
    GlobalMaxPooling1D as GlobalMaxPool1D, GlobalMaxPooling2D as GlobalMaxPool2D,
    GlobalMaxPooling3D as GlobalMaxPool3D, GlobalMaxPooling1D as GlobalMaxPooling1D,
    GlobalMaxPooling2D as GlobalMaxPooling2D, GlobalMaxPooling3D as GlobalMaxPooling3D,
    MaxPooling1D as MaxPool1D, MaxPooling2D as MaxPool2D, MaxPooling3D as MaxPool3D,
    MaxPooling1D as MaxPooling1D, MaxPooling2D as MaxPooling2D, MaxPooling3D as MaxPooling3D)
from graphkit.v1.layers.preprocessing import (Normalization as Normalization, Rescaling as Rescaling)
from graphkit.v1.layers.recurrent.base import (RNN as RNN)
from graphkit.v1.layers.recurrent.cells import (AbstractRNNCell as AbstractRNNCell, GRUCell as GRUCell,
    LSTMCell as LSTMCell, SimpleRNNCell as SimpleRNNCell, StackedRNNCells as StackedRNNCells)
from graphkit.v1.layers.recurrent.convolutional import (ConvLSTM2D as ConvLSTM2D)
from graphkit.v1.layers.recurrent.cudnn import (CuDNNGRU as CuDNNGRU, CuDNNLSTM as CuDNNLSTM)
from graphkit.v1.layers.recurrent.layers import (GRU as GRU, LSTM as LSTM, SimpleRNN as SimpleRNN)
from graphkit.v1.layers.reshaping import (Cropping1D as Cropping1D, Cropping2D as Cropping2D,
    Cropping3D as Cropping3D, Flatten as Flatten, Permute as Permute, RepeatVector as RepeatVector,
    Reshape as Reshape, UpSampling1D as UpSampling1D, UpSampling2D as UpSampling2D,
    UpSampling3D as UpSampling3D, ZeroPadding1D as ZeroPadding1D, ZeroPadding2D as ZeroPadding2D,
    ZeroPadding3D as ZeroPadding3D)
from graphkit.v1.layers.standard import (deserialize as deserialize, serialize as serialize)
from graphkit.v1.layers.wrappers import (Bidirectional as Bidirectional, TimeDistributed as TimeDistributed,
    Wrapper as Wrapper)
__all__ = ['AbstractRNNCell', 'Activation', 'ActivityRegularization', 'Add', 'AdditiveAttention',
    'AlphaDropout', 'Attention', 'Average', 'AveragePooling1D', 'AveragePooling2D', 'AveragePooling3D',
    'AvgPool1D', 'AvgPool2D', 'AvgPool3D', 'BatchNormalization', 'Bidirectional', 'Concatenate', 'Conv1D',
    'Conv2D', 'Conv2DTranspose', 'Conv3D', 'Conv3DTranspose', 'ConvLSTM2D', 'Convolution1D', 'Convolution2D',
    'Convolution2DTranspose', 'Convolution3D', 'Convolution3DTranspose', 'Cropping1D', 'Cropping2D',
    'Cropping3D', 'CuDNNGRU', 'CuDNNLSTM', 'Dense', 'DenseFeatures', 'DepthwiseConv2D', 'Dot', 'Dropout',
    'ELU', 'Embedding', 'Flatten', 'GRU', 'GRUCell', 'GaussianDropout', 'GaussianNoise',
    'GlobalAveragePooling1D', 'GlobalAveragePooling2D', 'GlobalAveragePooling3D', 'GlobalAvgPool1D',
    'GlobalAvgPool2D', 'GlobalAvgPool3D', 'GlobalMaxPool1D', 'GlobalMaxPool2D', 'GlobalMaxPool3D',
    'GlobalMaxPooling1D', 'GlobalMaxPooling2D', 'GlobalMaxPooling3D', 'Input', 'InputLayer', 'InputSpec',
    'LSTM', 'LSTMCell', 'Lambda', 'Layer', 'LayerNormalization', 'LeakyReLU', 'LocallyConnected1D',
    'LocallyConnected2D', 'Masking', 'MaxPool1D', 'MaxPool2D', 'MaxPool3D', 'MaxPooling1D', 'MaxPooling2D',
    'MaxPooling3D', 'Maximum', 'Minimum', 'Multiply', 'Normalization', 'PReLU', 'Permute', 'RNN', 'ReLU',
    'RepeatVector', 'Rescaling', 'Reshape', 'SeparableConv1D', 'SeparableConv2D', 'SeparableConvolution1D',
    'SeparableConvolution2D', 'SimpleRNN', 'SimpleRNNCell', 'Softmax', 'SpatialDropout1D', 'SpatialDropout2D',
    'SpatialDropout3D', 'StackedRNNCells', 'Subtract', 'ThresholdedReLU', 'TimeDistributed', 'UpSampling1D',
    'UpSampling2D', 'UpSampling3D', 'Wrapper', 'ZeroPadding1D', 'ZeroPadding2D', 'ZeroPadding3D', 'add',
    'average', 'concatenate', 'deserialize', 'dot', 'experimental', 'maximum', 'minimum', 'multiply',
    'serialize', 'subtract']
def add(inputs, **kwargs) -> _Any: ...
def average(inputs, **kwargs) -> _Any: ...
def maximum(inputs, **kwargs) -> _Any: ...
def minimum(inputs, **kwargs) -> _Any: ...
def multiply(inputs, **kwargs) -> _Any: ...
def subtract(inputs, **kwargs) -> _Any: ...
