"""Each op of TensorFlow 1.15 imports, or is listed here with the reason that the API cannot compute it."""

import fnmatch

import pytest

from graphkit.graph.registry import OPS
from graphkit.graphdef import signatures, translation
from graphkit.v1 import names, namespace

# The functions that make these ops in TensorFlow, which graphkit does not have either.
BEHIND_A_MISSING_NAME = {
    "Barrier*": "python.ops.data_flow_ops.Barrier",
    "*BoostedTrees*": "estimator.BoostedTreesClassifier",
    "*Tree *Tree[DIPRSV]* *FertileStats* FeatureUsageCounts ProcessInputV4 UpdateModelV4 ScatterAddNdim "
    "ReinterpretStringToFloat": "contrib.tensor_forest.python.tensor_forest.RandomForestGraphs",
    "Batch Unbatch UnbatchGrad": "contrib.batching.batch_function",
    "SingleImageRandomDotStereograms": "contrib.image.single_image_random_dot_stereograms",
    "Resampler*": "contrib.resampler.resampler",
    "PeriodicResample*": "contrib.periodic_resample.periodic_resample",
    "BytesInUse": "contrib.memory_stats.BytesInUse",
    "DecodeProtoV2 EncodeProto": "io.decode_proto",
    "*LMDB*": "LMDBReader",
    "RecordInput": "python.ops.data_flow_ops.RecordInput",
    "*StatsAggregator[HS]*": "data.experimental.StatsAggregator",
    "CreateSummaryDbWriter": "contrib.summary.create_db_writer",
    "MaskedMatmul WALS*": "contrib.factorization.WALSModel",
    "Sdca*": "train.sdca_optimizer",
    "Quantized* QuantizeDown* Requantiz*": "nn.quantized_conv2d",
    "Stateful[RSTU]* RngSkip NonDeterministicInts": "random.experimental.Generator",
    "UnicodeScript": "strings.unicode_script",
    "ZeroInitializer ZeroVarInitializer": "contrib.framework.zero_initializer",
}
FOR_ANOTHER_REASON = {
    "They need a TPU.": "*TPU* Infeed* Outfeed* Prelinearize* AllToAll CollectivePermute WorkerHeartbeat",
    "They belong to TensorFlow's own compiler.": "Xla*",
    "They talk to a service or to other workers.": "Big[Qt]* *Bigtable Gcs* *BigQuery* *Rpc Collective* "
    "RemoteFusedGraphExecute",
    "They spread a data set over replicas.": "*MultiDeviceIterator* *AutoShardDataset *RebatchDataset "
    "*IteratorGetDevice",
    "Only eager execution makes them.": "Anonymous* Delete* DestroyResourceOp CacheDatasetV2 "
    "ShuffleDatasetV2",
    "TensorFlow makes them inside a session, and no API does.": "Dataset*Graph ChooseFastestBranchDataset "
    "FilterByLastComponentDataset MapDefun",
    "No public function makes them.": "Abort AudioMicrofrontend Fact ImmutableConst "
    "ObtainNext RaggedTensorToTensor SamplingDataset SnapshotDataset *ThreadPoolHandle",
    "TensorFlow 1.15 cannot run them either.": "TileGrad TensorStridedSliceUpdate",
    "graphkit's KMeans refuses these ways to start.": "KMC2* KmeansPlusPlus*",
    "A CriticalSection is one node here, and a file does not say which nodes a lock covers.": "*Mutex*",
    "They serve TensorFlow's own gradients of functional and of vectorized loops.": "TensorListConcatLists "
    "TensorListElementShape TensorListPopBack TensorListPushBackBatch TensorListResize "
    "TensorArrayGradWithShape",
}
PATTERNS = " ".join([*BEHIND_A_MISSING_NAME, *FOR_ANOTHER_REASON.values()]).split()

# Attributes that are refused unless they have their defaults, as the API has no other value for them.
REFUSED = {"Cast.Truncate", "Equal.incompatible_shape_error", "NotEqual.incompatible_shape_error"}


@pytest.fixture(scope="module")
def absent():
    namespace.load_all()
    return [name for name in signatures.op_types() if not translation.is_implemented(name)]


def test_every_op_imports_or_has_a_reason(absent):
    assert [name for name in absent if not any(fnmatch.fnmatchcase(name, glob) for glob in PATTERNS)] == []


def test_the_api_lacks_what_it_is_said_to_lack(absent):
    is_needed = lambda globs: any(fnmatch.filter(absent, glob) for glob in globs.split())
    paths = [names.canonical(path) for globs, path in BEHIND_A_MISSING_NAME.items() if is_needed(globs)]
    assert [path for path in paths if not names.is_object(path)] == []
    assert [path for path in paths if namespace.implementation(path) is not namespace.ABSENT] == []


def test_every_attribute_of_an_op_that_imports_is_understood(absent):
    unknown = set()
    for name in set(signatures.op_types()) - set(absent):
        described, own = signatures.signature(name), name if name in OPS else translation.RENAMED.get(name)
        if name in translation.IMPORT_RULES:
            taken, takes_all = translation.keywords_of(translation.IMPORT_RULES[name])
            taken = None if takes_all or "node" in taken else taken
        else:
            taken = OPS[own].attrs if own in OPS else None
        if taken is not None:
            others = described.kinds.keys() - set(taken) - described.implied - translation.HINTS
            unknown |= {f"{name}.{key}" for key in others if "type" not in described.kinds[key]}
    assert unknown <= REFUSED
