"""Making a command's options from the fields of a request."""

import inspect
import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import msgspec
import typer
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.services.jobs.request import Data
from graphmend.services.jobs.request_fields import OptionField, from_options, options_of

Command = Callable[..., None]
STORE_VARIABLE = "GRAPHMEND_STORE"


def with_request_options(*, leaving_out: Collection[str] = ()) -> Callable[[Command], Command]:
    """Typer sees the options of each parameter that is a struct. The command gets the struct, checked."""

    def decorate(command: Command) -> Command:
        structs: dict[str, tuple[type[Struct], list[OptionField]]] = {}
        parameters: list[inspect.Parameter] = []
        for name, parameter in inspect.signature(command).parameters.items():
            if isinstance(struct := parameter.annotation, type) and issubclass(struct, Struct):
                structs[name] = struct, [field for field in options_of(struct) if field.name not in leaving_out]
                parameters += map(_parameter, structs[name][1])
            else:
                parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

        @wraps(command)
        def with_structs(**given: Any) -> None:
            for name, (struct, fields) in structs.items():
                typed = [(field, given.pop(field.name)) for field in fields]
                given[name] = from_options(struct, {f.name: _read(f, v) for f, v in typed if v is not None})
                if isinstance(given[name], Data):
                    given[name].check_complete()
            command(**given)

        with_structs.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_structs.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_structs

    return decorate


def _parameter(field: OptionField) -> inspect.Parameter:
    shown, hint, default = field.shown, field.type, field.default
    if get_origin(hint) in (tuple, dict):  # the option can be repeated
        hint, default = list[get_args(hint)[0]], None  # type: ignore[misc]
    if field.default is msgspec.NODEFAULT:
        default = inspect.Parameter.empty
    if field.name == "sources":
        declared = typer.Argument(help=shown.help, metavar=shown.metavar)
    else:
        declared = typer.Option(
            field.flag,
            help=shown.help,
            metavar=shown.metavar,
            min=field.limits.ge,
            max=field.limits.le,
            envvar=STORE_VARIABLE if field.name == "store" else None,
        )
    annotation = Annotated[hint, declared]  # type: ignore[valid-type]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _read(field: OptionField, given: Any) -> object:
    """The options that stand for a dict have a spelling of their own."""

    def parts(pattern: str, example: str) -> list[tuple[str, ...]]:
        for text in (text for text in given if not re.fullmatch(pattern, text, re.DOTALL)):
            raise InputError(f"{field.flag} {text} is not {field.shown.metavar}, as in {field.flag} {example}")
        return [found.groups() for text in given if (found := re.fullmatch(pattern, text, re.DOTALL))]

    match field.name:
        case "tolerance":
            number = r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*"
            return {name: float(amount) for name, amount in parts(rf"(.+)=({number})", "temp=1.5")}
        case "blank_is":
            return {name: value for name, value in parts(r"(.+?)=(.*)", "discount=0")}  # noqa: C416
        case "leave_if":
            conditions: dict[str, dict[str, list[str]]] = {}
            for name, other, value in parts(r"(.+?):(.+?)=(.*)", "refund:status=kept"):
                conditions.setdefault(name, {}).setdefault(other, []).append(value)
            return conditions
    return given
