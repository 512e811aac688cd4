# Written by scripts/write_stubs.py. Do not edit.
from ....contrib.session_bundle.constants import *
