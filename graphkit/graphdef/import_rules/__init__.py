"""Import rules: TensorFlow's ops that graphkit lacks, in terms of those that it has.

Those that need the API or autodiff are in `v1/saving/import_rules/`. Those for functions and lists are in
`graphdef/functions.py` and `graphdef/lists.py`, beside the structure that they read.
"""

from graphkit.graphdef.import_rules import basic, cells, checkpoints, datasets, fused, gradients, older  # noqa: F401
