"""`tf.contrib.factorization.KMeans`."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.contrib.layers.utils import last_dimension
from graphkit.v1.nn.normalization import l2_normalize
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, math, random
from graphkit.v1.tensors.arrays import concat, ones, ones_like, to_float, to_int64, zeros
from graphkit.v1.tensors.control_flow import cond, with_dependencies
from graphkit.v1.tensors.indexing import gather
from graphkit.v1.tensors.linalg import matmul
from graphkit.v1.tensors.reductions import argmin, reduce_min, reduce_sum

_MODULE = "contrib.factorization"
EUCLIDEAN = export_value(f"{_MODULE}.SQUARED_EUCLIDEAN_DISTANCE", "squared_euclidean")
COSINE = export_value(f"{_MODULE}.COSINE_DISTANCE", "cosine")
RANDOM = export_value(f"{_MODULE}.RANDOM_INIT", "random")


@export(f"{_MODULE}.KMeans")
class KMeans:
    """Builds Lloyd's algorithm, or its form for mini-batches, over a matrix of points or a list of them."""

    def __init__(
        self,
        inputs: Any,
        num_clusters: Any,
        initial_clusters: Any = RANDOM,
        distance_metric: str = EUCLIDEAN,
        use_mini_batch: bool = False,
        mini_batch_steps_per_iteration: int = 1,
        random_seed: Any = 0,
        kmeans_plus_plus_num_retries: Any = 2,
        kmc2_chain_length: Any = 200,
    ) -> None:
        if distance_metric not in (EUCLIDEAN, COSINE):
            raise ValueError(f"distance_metric must be {EUCLIDEAN} or {COSINE}, not {distance_metric!r}")
        if isinstance(initial_clusters, str) and initial_clusters != RANDOM:
            raise UnsupportedError(f"KMeans starts from random or given centres, not by {initial_clusters!r}")
        if use_mini_batch and mini_batch_steps_per_iteration > 1:
            raise UnsupportedError(
                "KMeans moves its centres at every mini-batch: mini_batch_steps_per_iteration must be 1"
            )
        self._inputs = [
            convert_to_tensor(part) for part in (inputs if isinstance(inputs, list) else [inputs])
        ]
        self._count, self._start, self._seed = num_clusters, initial_clusters, random_seed
        self._cosine, self._mini_batch = distance_metric == COSINE, use_mini_batch

    def _placed(self, rows: Any) -> Tensor:
        return l2_normalize(rows, 1) if self._cosine else convert_to_tensor(rows, dtypes.float32)

    def _first_centres(self, points: Tensor) -> Tensor:
        if not isinstance(self._start, str):
            return self._placed(
                self._start(self._inputs, self._count) if callable(self._start) else self._start
            )
        rows = arrays.shape(points, out_type=dtypes.int64)[0]
        return gather(points, random.random_uniform([self._count], 0, rows, dtypes.int64, self._seed))

    def _distances(self, points: Tensor, centres: Tensor) -> Tensor:
        products = matmul(points, centres, transpose_b=True)
        if self._cosine:
            return 1 - products
        return reduce_sum(math.square(points), 1, True) - 2 * products + reduce_sum(math.square(centres), 1)

    def training_graph(self) -> tuple[Any, ...]:
        """For each input: all distances, the nearest centres and the distances to them.

        Then whether the centres are set, the op that sets them, and the op that takes a step.
        """
        inputs = [self._placed(part) for part in self._inputs]
        points = concat(inputs, 0)
        count = (
            self._count
            if isinstance(self._start, str) or callable(self._start)
            else convert_to_tensor(self._start).shape.as_list()[0]
        )
        centres = Variable(zeros([count, last_dimension(points.shape)]), name="clusters")
        ready = Variable(False, name="initialized")
        first = lambda: with_dependencies([centres.assign(self._first_centres(points))], ready.assign(True))
        start = cond(ready, lambda: constant(True), first).op
        distances = tuple(self._distances(part, self._placed(centres)) for part in inputs)
        nearest = tuple(argmin(part, 1) for part in distances)
        sums, sizes = (
            raw.UnsortedSegmentSum(x, concat(list(nearest), 0), count)
            for x in (points, ones_like(points[:, :1]))
        )
        if self._mini_batch:
            seen = Variable(ones([count], dtypes.int64)).assign_add(to_int64(sizes[:, 0]))
            step = centres.assign_add((sums - sizes * centres) / to_float(seen)[:, None])
        else:
            step = centres.assign(self._placed(sums / (sizes + 1e-6)))
        return (
            distances,
            nearest,
            tuple(reduce_min(part, 1) for part in distances),
            ready,
            start,
            step.op if self._mini_batch else step,
        )
