import contextlib
import pickle
import random

import numpy as np
import pytest
from google.protobuf.message import DecodeError

from graphkit.formats import protos
from graphkit.formats.tensor_proto import array_from_proto, array_to_proto, shape_from_proto, shape_to_proto
from graphkit.graph import dtypes
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError

ARRAY_TYPES = [dtype for dtype in dtypes.BASE_TYPES if dtype.is_numpy_compatible]


def tensor(dtype, shape, **fields):
    return protos.TensorProto(dtype=dtype, tensor_shape=shape_to_proto(shape), **fields)


def test_every_listed_class_loads():
    assert [getattr(protos, name).DESCRIPTOR.name for name in dir(protos)] == dir(protos)


def test_an_example_has_tensorflows_bytes_and_pickles():
    example = protos.Example(features={"feature": {"a": {"int64_list": {"value": [1, 2]}}}})
    assert example.SerializeToString() == b"\n\r\n\x0b\n\x01a\x12\x06\x1a\x04\n\x02\x01\x02"
    assert pickle.loads(pickle.dumps(example)) == example


@pytest.mark.parametrize("dims", [None, (), (None, 0, 3)])
def test_shapes(dims):
    assert shape_from_proto(shape_to_proto(dims)) == dims


@pytest.mark.parametrize("dtype", ARRAY_TYPES, ids=repr)
def test_round_trip(dtype):
    for shape in [(), (1, 1), (0, 2), (2, 3)]:
        array = np.full(shape, np.array(b"a\0", object) if dtype == dtypes.string else np.array(-3))
        array = array.astype(dtype.numpy)
        back = array_from_proto(array_to_proto(array, dtype))
        assert (back.dtype, back.shape, back.tolist()) == (array.dtype, shape, array.tolist())


@pytest.mark.parametrize(
    "proto, expected",
    [
        (tensor("DT_INT32", [4], int_val=[1, 2]), [1, 2, 2, 2]),
        (tensor("DT_FLOAT", [2]), [0, 0]),
        (tensor("DT_HALF", [], half_val=[0x3C00]), 1),
        (tensor("DT_COMPLEX64", [2], scomplex_val=[1, 2]), [1 + 2j, 1 + 2j]),
        (tensor("DT_STRING", [2], string_val=[b"a\0"]), [b"a\0", b"a\0"]),
        (tensor("DT_STRING", [2], tensor_content=b"\x01\x02abc"), [b"a", b"bc"]),
    ],
)
def test_short_forms(proto, expected):
    assert array_from_proto(proto).tolist() == expected


def test_a_huge_constant_takes_no_memory():
    array = array_from_proto(tensor("DT_FLOAT", [1 << 20, 1 << 20], float_val=[2]))
    assert (array[-1, -1], array.strides) == (2, (0, 0))
    assert array_to_proto(array).float_val == [2]


@pytest.mark.parametrize(
    "proto",
    [
        tensor("DT_FLOAT", [1 << 40], float_val=[1, 2]),
        tensor("DT_FLOAT", [1 << 40], tensor_content=b"1234"),
        tensor("DT_STRING", [1 << 40], tensor_content=b"\0"),
        tensor("DT_FLOAT", [1 << 40, 1 << 40]),
        tensor("DT_FLOAT", [None]),
        tensor("DT_FLOAT", [1], float_val=[1, 2]),
        tensor("DT_INVALID", []),
    ],
)
def test_impossible_tensors_are_refused(proto):
    with pytest.raises(InvalidArgumentError):
        array_from_proto(proto)


def test_fuzzed_tensors():
    rng = random.Random(0)
    for _ in range(3000):
        dtype = rng.choice(ARRAY_TYPES)
        array = np.full(rng.choice([(), (2, 2)]), b"a" if dtype == dtypes.string else 1, dtype.numpy)
        data = bytearray(array_to_proto(array, dtype).SerializeToString())
        data[rng.randrange(len(data))] = rng.randrange(256)
        with contextlib.suppress(DecodeError, InvalidArgumentError, UnsupportedError):
            proto = protos.TensorProto.FromString(bytes(data))
            assert array_from_proto(proto).shape == tuple(dim.size for dim in proto.tensor_shape.dim)
