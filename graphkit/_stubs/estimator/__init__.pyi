# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental, export as export, inputs as inputs, tpu as tpu)
from graphkit.v1.estimator.canned import (BaselineClassifier as BaselineClassifier,
    BaselineEstimator as BaselineEstimator, BaselineRegressor as BaselineRegressor,
    DNNClassifier as DNNClassifier, DNNEstimator as DNNEstimator,
    DNNLinearCombinedClassifier as DNNLinearCombinedClassifier,
    DNNLinearCombinedEstimator as DNNLinearCombinedEstimator,
    DNNLinearCombinedRegressor as DNNLinearCombinedRegressor, DNNRegressor as DNNRegressor,
    LinearClassifier as LinearClassifier, LinearEstimator as LinearEstimator,
    LinearRegressor as LinearRegressor)
from graphkit.v1.estimator.estimator import (Estimator as Estimator, WarmStartSettings as WarmStartSettings,
    add_metrics as add_metrics)
from graphkit.v1.estimator.exporting import (BestExporter as BestExporter, Exporter as Exporter,
    FinalExporter as FinalExporter, LatestExporter as LatestExporter)
from graphkit.v1.estimator.head_kinds import (BinaryClassHead as BinaryClassHead,
    LogisticRegressionHead as LogisticRegressionHead, MultiClassHead as MultiClassHead,
    MultiLabelHead as MultiLabelHead, PoissonRegressionHead as PoissonRegressionHead,
    RegressionHead as RegressionHead)
from graphkit.v1.estimator.heads import (Head as Head, MultiHead as MultiHead)
from graphkit.v1.estimator.parsing import (classifier_parse_example_spec as classifier_parse_example_spec,
    regressor_parse_example_spec as regressor_parse_example_spec)
from graphkit.v1.estimator.run_config import (RunConfig as RunConfig)
from graphkit.v1.estimator.spec import (EstimatorSpec as EstimatorSpec, ModeKeys as ModeKeys)
from graphkit.v1.estimator.training import (EvalSpec as EvalSpec, TrainSpec as TrainSpec,
    train_and_evaluate as train_and_evaluate)
from graphkit.v1.monitoring.hooks import (CheckpointSaverHook as CheckpointSaverHook,
    CheckpointSaverListener as CheckpointSaverListener, FeedFnHook as FeedFnHook,
    FinalOpsHook as FinalOpsHook, GlobalStepWaiterHook as GlobalStepWaiterHook,
    LoggingTensorHook as LoggingTensorHook, NanLossDuringTrainingError as NanLossDuringTrainingError,
    NanTensorHook as NanTensorHook, ProfilerHook as ProfilerHook, StepCounterHook as StepCounterHook,
    StopAtStepHook as StopAtStepHook, SummarySaverHook as SummarySaverHook)
from graphkit.v1.monitoring.protocol import (SecondOrStepTimer as SecondOrStepTimer,
    SessionRunArgs as SessionRunArgs, SessionRunContext as SessionRunContext,
    SessionRunHook as SessionRunHook, SessionRunValues as SessionRunValues)
from graphkit.v1.saving.warm_start import (VocabInfo as VocabInfo)
__all__ = ['BaselineClassifier', 'BaselineEstimator', 'BaselineRegressor', 'BestExporter', 'BinaryClassHead',
    'CheckpointSaverHook', 'CheckpointSaverListener', 'DNNClassifier', 'DNNEstimator',
    'DNNLinearCombinedClassifier', 'DNNLinearCombinedEstimator', 'DNNLinearCombinedRegressor', 'DNNRegressor',
    'Estimator', 'EstimatorSpec', 'EvalSpec', 'Exporter', 'FeedFnHook', 'FinalExporter', 'FinalOpsHook',
    'GlobalStepWaiterHook', 'Head', 'LatestExporter', 'LinearClassifier', 'LinearEstimator',
    'LinearRegressor', 'LoggingTensorHook', 'LogisticRegressionHead', 'ModeKeys', 'MultiClassHead',
    'MultiHead', 'MultiLabelHead', 'NanLossDuringTrainingError', 'NanTensorHook', 'PoissonRegressionHead',
    'ProfilerHook', 'RegressionHead', 'RunConfig', 'SecondOrStepTimer', 'SessionRunArgs', 'SessionRunContext',
    'SessionRunHook', 'SessionRunValues', 'StepCounterHook', 'StopAtStepHook', 'SummarySaverHook',
    'TrainSpec', 'VocabInfo', 'WarmStartSettings', 'add_metrics', 'classifier_parse_example_spec',
    'experimental', 'export', 'inputs', 'regressor_parse_example_spec', 'tpu', 'train_and_evaluate']
