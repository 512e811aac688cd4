# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.enqueuers import (GeneratorEnqueuer as GeneratorEnqueuer,
    SequenceEnqueuer as SequenceEnqueuer)
from graphkit.v1.keras.file_utils import (get_file as get_file)
from graphkit.v1.keras.plotting import (plot_model as plot_model)
from graphkit.v1.keras.progbar import (Progbar as Progbar)
from graphkit.v1.keras.saving.layouts import (convert_all_kernels_in_model as convert_all_kernels_in_model)
from graphkit.v1.keras.sequence import (Sequence as Sequence)
from graphkit.v1.keras.utils import (HDF5Matrix as HDF5Matrix, normalize as normalize,
    to_categorical as to_categorical)
from graphkit.v1.layers.serialization import (CustomObjectScope as CustomObjectScope,
    custom_object_scope as custom_object_scope, deserialize_keras_object as deserialize_keras_object,
    get_custom_objects as get_custom_objects, serialize_keras_object as serialize_keras_object)
__all__ = ['CustomObjectScope', 'GeneratorEnqueuer', 'HDF5Matrix', 'Progbar', 'Sequence', 'SequenceEnqueuer',
    'convert_all_kernels_in_model', 'custom_object_scope', 'deserialize_keras_object', 'get_custom_objects',
    'get_file', 'normalize', 'plot_model', 'serialize_keras_object', 'to_categorical']
