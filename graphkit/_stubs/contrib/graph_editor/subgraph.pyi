# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.tools.graph_editor.views import (SubGraphView as SubGraphView, make_view as make_view,
    make_view_from_scope as make_view_from_scope)
__all__ = ['SubGraphView', 'make_view', 'make_view_from_scope']
