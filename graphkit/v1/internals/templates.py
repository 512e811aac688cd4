"""`tf.contrib.eager.make_template`, whose function may be traced."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphkit.v1.api import export
from graphkit.v1.internals.functions import defun
from graphkit.v1.state.templates import Template, make_template


@export("contrib.eager.make_template")
def make_template_internal(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    create_graph_function_: bool = False,
    **kwargs: Any,
) -> Template:
    function = functools.partial(func_, **kwargs) if kwargs else func_
    function = defun(function) if create_graph_function_ else function
    return make_template(name_, function, create_scope_now_, unique_name_, custom_getter_)
