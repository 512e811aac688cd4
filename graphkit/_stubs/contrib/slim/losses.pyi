# Written by scripts/write_stubs.py. Do not edit.
from ...contrib.losses import *
