"""The fields of a request as one flat list of options, from which each interface is built."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.phrases import plain_number
from graphmend.services.jobs.request import Option

S = TypeVar("S", bound=Struct)


class OptionField(NamedTuple):
    name: str
    type: Any
    """Without its annotations, and without None."""
    default: Any
    """`msgspec.NODEFAULT` if it is required."""
    shown: Option
    limits: Meta

    @property
    def flag(self) -> str:
        return self.shown.flag or f"--{self.name.replace('_', '-')}"

    @property
    def allowed(self) -> str:
        """What it takes, in a sentence, where the type alone does not say."""
        item = get_args(self.type)[0] if get_origin(self.type) is tuple else self.type
        if get_origin(item) is Literal or (isinstance(item, type) and issubclass(item, StrEnum)):
            return f"Use one of: {', '.join(get_args(item) or item)}."
        least, most = self.limits.ge, self.limits.le
        return (
            "" if least is None else f"Give {least} or more." if most is None else f"Give one from {least} to {most}."
        )


def options_of(struct: type[Struct]) -> Iterator[OptionField]:
    """With those of the structs inside it."""
    for field in msgspec.structs.fields(struct):
        if _is_struct(field.type):
            yield from options_of(field.type)
            continue
        marks = {type(mark): mark for mark in get_args(field.type)[1:]}
        if Option in marks:
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            yield OptionField(field.name, _bare(field.type), default, marks[Option], marks.get(Meta, Meta()))


def from_options(struct: type[S], options: Mapping[str, object]) -> S:
    """Check the options, and put each where it belongs in the struct."""
    known = {field.name: field for field in options_of(struct)}
    for name in (name for name in options if name not in known):
        raise InputError(f"There is no option {name!r}. Use one of: {', '.join(known)}.")
    try:
        return msgspec.convert(_nested(struct, options), struct)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
        name = next((word for word in re.findall(r"\w+", path) if word in known), "An option")
        cure = known[name].allowed if name in known else ""
        raise InputError(f"{name} cannot be used: {problem}. {cure}".rstrip()) from None


def given_options(request: Struct) -> dict[str, Any]:
    """Those that differ from their defaults."""
    values = msgspec.structs.asdict(request)
    for inner in [value for value in values.values() if isinstance(value, Struct)]:
        values |= msgspec.structs.asdict(inner)
    return {f.name: values[f.name] for f in options_of(type(request)) if values[f.name] != f.default}


def as_arguments(struct: type[Struct], options: Mapping[str, Any]) -> Iterator[str]:
    """The options as a command takes them."""
    flags = {field.name: field.flag for field in options_of(struct)}
    for name, value in options.items():
        if value is True:
            yield flags[name]
        else:
            yield from (word for text in _texts(value) for word in (flags[name], text))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from (f"{name}{':' if isinstance(inner, dict) else '='}{text}" for text in _texts(inner))
    elif isinstance(value, tuple | list):
        yield from (text for item in value for text in _texts(item))
    elif isinstance(value, bool):
        yield str(value).lower()
    else:
        yield plain_number(value, grouped=False) if isinstance(value, float) else str(value)


def _nested(struct: type[Struct], options: Mapping[str, object]) -> dict[str, object]:
    return {
        field.name: _nested(field.type, options) if _is_struct(field.type) else options[field.name]
        for field in msgspec.structs.fields(struct)
        if field.name in options or _is_struct(field.type)
    }


def _is_struct(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, Struct)


def _bare(hint: Any) -> Any:
    if get_origin(hint) in (Annotated, Union, UnionType):
        return _bare(next(inner for inner in get_args(hint) if inner is not NoneType))
    return hint
