# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.keras.engine.model import (Model as Model)
from graphkit.v1.keras.engine.sequential import (Sequential as Sequential)
from graphkit.v1.keras.saving.models import (load_model as load_model, model_from_config as model_from_config,
    model_from_json as model_from_json, model_from_yaml as model_from_yaml, save_model as save_model)
__all__ = ['Model', 'Sequential', 'load_model', 'model_from_config', 'model_from_json', 'model_from_yaml',
    'save_model']
