# Written by scripts/write_stubs.py. Do not edit.
from . import (image as image, sequence as sequence, text as text)
from graphkit.v1.keras.preprocessing.image_dataset import (image_dataset_from_directory as image_dataset_from_directory)
__all__ = ['image', 'image_dataset_from_directory', 'sequence', 'text']
