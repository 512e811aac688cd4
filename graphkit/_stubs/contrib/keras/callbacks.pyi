# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.callbacks.base import (BaseLogger as BaseLogger, Callback as Callback,
    History as History, LambdaCallback as LambdaCallback, ProgbarLogger as ProgbarLogger,
    TerminateOnNaN as TerminateOnNaN)
from graphkit.v1.keras.callbacks.loggers import (CSVLogger as CSVLogger, RemoteMonitor as RemoteMonitor,
    TensorBoardV2 as TensorBoard)
from graphkit.v1.keras.callbacks.monitors import (EarlyStopping as EarlyStopping,
    LearningRateScheduler as LearningRateScheduler, ModelCheckpoint as ModelCheckpoint,
    ReduceLROnPlateau as ReduceLROnPlateau)
__all__ = ['BaseLogger', 'CSVLogger', 'Callback', 'EarlyStopping', 'History', 'LambdaCallback',
    'LearningRateScheduler', 'ModelCheckpoint', 'ProgbarLogger', 'ReduceLROnPlateau', 'RemoteMonitor',
    'TensorBoard', 'TerminateOnNaN']
