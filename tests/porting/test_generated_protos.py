"""`_pb2.py` files in the forms that each generation of protoc wrote."""

import importlib
import pickle
import sys

import pytest
from google.protobuf import descriptor_pb2, text_format

from graphkit.formats import protos
from graphkit.porting import generated_protos

SCHEMA = """
name: "%(package)s/job.proto" package: "%(package)s"
dependency: "tensorflow/core/framework/tensor.proto"
dependency: "tensorflow/core/framework/types.proto"
dependency: "tensorflow/core/example/example.proto"
enum_type { name: "Speed" value { name: "SLOW" number: 0 } value { name: "FAST" number: 200 } }
message_type {
  name: "Job"
  field { name: "rate" number: 1 type: TYPE_FLOAT default_value: "0.5" }
  field { name: "stage" number: 2 type: TYPE_MESSAGE type_name: ".%(package)s.Job.Stage" }
  field { name: "example" number: 3 type: TYPE_MESSAGE type_name: ".tensorflow.Example" }
  field { name: "dtype" number: 4 type: TYPE_ENUM type_name: ".tensorflow.DataType" }
  nested_type {
    name: "Stage"
    field { name: "value" number: 1 type: TYPE_MESSAGE type_name: ".tensorflow.TensorProto" }
  }
}
"""
OLD = """
import sys
_b=sys.version_info[0]<3 and (lambda x:x) or (lambda x:x.encode('latin1'))
from google.protobuf import descriptor as _descriptor
DESCRIPTOR = _descriptor.FileDescriptor(name='job.proto', package='', serialized_pb=%s)
_JOB = _descriptor.Descriptor(name='Job', fields=[_descriptor.FieldDescriptor(name='rate')])
_JOB.fields_by_name['stage'].message_type = _JOB_STAGE
DESCRIPTOR.message_types_by_name['Job'] = _JOB
DESCRIPTOR._options = None
try:
  class JobStub:
    parse = Job.FromString
except ImportError:
  pass
"""
NEW = """
from google.protobuf import descriptor_pool as _descriptor_pool
'''
from tensorflow.core.framework import tensor_pb2
'''
DESCRIPTOR = _descriptor_pool.Default().AddSerializedFile(%s)
_builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
if _descriptor._USE_C_DESCRIPTORS == False:
  _JOB._serialized_start = 1
class JobStub:
  parse = Job.FromString
"""
FORMS = {
    "latin": lambda data: OLD % f"_b({data.decode('latin-1')!a})",
    "raw": lambda data: OLD % repr(data),
    "built": lambda data: NEW % repr(data),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "meta_path", [generated_protos.Finder(), *sys.meta_path])
    monkeypatch.syspath_prepend(tmp_path)

    def load(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return load


@pytest.mark.parametrize("form", FORMS)
def test_a_generated_file_imports_and_holds_tensorflows_messages(load, form):
    schema = text_format.Parse(SCHEMA % {"package": f"old_{form}"}, descriptor_pb2.FileDescriptorProto())
    module = load(f"{form}_job_pb2", FORMS[form](schema.SerializeToString()))
    job = module.Job(dtype="DT_INT32", example=protos.Example())
    job.stage.value.CopyFrom(protos.TensorProto(int_val=[7]))
    assert (job.rate, job.dtype, module.FAST, module.Speed.Name(0)) == (0.5, 3, 200, "SLOW")
    assert module.JobStub.parse(job.SerializeToString()).stage.value.int_val == [7]
    assert pickle.loads(pickle.dumps(job)) == job
    assert module._JOB_STAGE is module.Job.Stage.DESCRIPTOR


def test_a_file_without_a_schema_runs_as_it_is(load):
    assert load("by_hand_pb2", "options = dict(serialized_pb=1)").options == {"serialized_pb": 1}
