# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.engine.topology import (get_source_inputs as get_source_inputs)
from graphkit.v1.keras.enqueuers import (GeneratorEnqueuer as GeneratorEnqueuer,
    OrderedEnqueuer as OrderedEnqueuer, SequenceEnqueuer as SequenceEnqueuer)
from graphkit.v1.keras.file_utils import (get_file as get_file)
from graphkit.v1.keras.multi_gpu import (multi_gpu_model as multi_gpu_model)
from graphkit.v1.keras.plotting import (model_to_dot as model_to_dot, plot_model as plot_model)
from graphkit.v1.keras.preprocessing.image_dataset import (image_dataset_from_directory as image_dataset_from_directory)
from graphkit.v1.keras.preprocessing.image_files import (array_to_img as array_to_img,
    img_to_array as img_to_array, load_img as load_img, save_img as save_img)
from graphkit.v1.keras.progbar import (Progbar as Progbar)
from graphkit.v1.keras.saving.layouts import (convert_all_kernels_in_model as convert_all_kernels_in_model)
from graphkit.v1.keras.sequence import (Sequence as Sequence)
from graphkit.v1.keras.utils import (HDF5Matrix as HDF5Matrix, normalize as normalize,
    to_categorical as to_categorical)
from graphkit.v1.layers.serialization import (CustomObjectScope as CustomObjectScope,
    custom_object_scope as custom_object_scope, deserialize_keras_object as deserialize_keras_object,
    get_custom_objects as get_custom_objects, serialize_keras_object as serialize_keras_object)
__all__ = ['CustomObjectScope', 'GeneratorEnqueuer', 'HDF5Matrix', 'OrderedEnqueuer', 'Progbar', 'Sequence',
    'SequenceEnqueuer', 'array_to_img', 'convert_all_kernels_in_model', 'custom_object_scope',
    'deserialize_keras_object', 'get_custom_objects', 'get_file', 'get_source_inputs',
    'image_dataset_from_directory', 'img_to_array', 'load_img', 'model_to_dot', 'multi_gpu_model',
    'normalize', 'plot_model', 'save_img', 'serialize_keras_object', 'to_categorical']
