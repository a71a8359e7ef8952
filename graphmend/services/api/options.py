"""Making a function's keyword arguments from the fields of a request."""

import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_origin

import numpy as np
from msgspec import Struct

from graphmend.loaders.values import as_text
from graphmend.services.jobs.request_fields import S, from_options, options_of

F = TypeVar("F", bound=Callable[..., Any])


def with_keywords_of(struct: type[Struct]) -> Callable[[F], F]:
    """List the options in the function's signature, and at the end of its docstring, as `help` and notebooks show."""
    fields = [field for field in options_of(struct) if field.name != "sources"]

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        keywords = [inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default) for f in fields]
        function.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *keywords])  # type: ignore[attr-defined]
        lines = (f"    {field.name}: {field.shown.help} {field.allowed}".rstrip() for field in fields)
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
        return function

    return decorate


def from_arguments(struct: type[S], arguments: Mapping[str, Any]) -> S:
    """Take each argument in the forms that are usual in Python. None stands for its default."""
    repeated = {field.name for field in options_of(struct) if get_origin(field.type) is tuple}
    options = {name: _plain(value) for name, value in arguments.items() if value is not None}
    for name, value in options.items():
        if name in repeated:
            options[name] = _listed(value)
        elif name == "blank_is" and isinstance(value, dict):
            options[name] = {column: _text(of) for column, of in arguments[name].items()}
        elif name == "leave_if" and isinstance(value, dict):
            options[name] = {column: _conditions(where) for column, where in arguments[name].items()}
    return from_options(struct, options)


def _plain(value: object) -> Any:
    """NumPy's numbers, as a grid search passes them, become Python's."""
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def _listed(value: Any) -> list[object]:
    return list(map(_plain, value)) if np.iterable(value) and not isinstance(value, str) else [value]


def _conditions(where: object) -> object:
    if not isinstance(where, Mapping):
        return where  # which is refused by its type
    return {other: list(map(_text, of if isinstance(of, list | tuple | set) else [of])) for other, of in where.items()}


def _text(value: object) -> str:
    return as_text(value) or ""
