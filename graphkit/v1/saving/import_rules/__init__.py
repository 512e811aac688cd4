"""The import rules that need the API or autodiff, and so cannot be in `graphdef/import_rules/`."""

from graphkit.graphdef import reading  # noqa: F401 (It registers the other rules.)
from graphkit.v1.saving.import_rules import functions, gradients, pipelines, public, recurrent, summaries  # noqa: F401
