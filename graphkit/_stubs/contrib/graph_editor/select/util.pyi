# Written by scripts/write_stubs.py. Do not edit.
from ....contrib.graph_editor.util import *
