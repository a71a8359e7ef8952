"""From a request's options to the `Config` that a run goes by."""

from pathlib import Path

from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.conditions import Conditions
from graphmend.graph_schema.model.config import FILE_NAME, Config, find_fields, read_config
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.loaders.locations import local_paths
from graphmend.services.jobs.request import BaseRequest, Data, Filling


def named_config(request: BaseRequest) -> Config | None:
    return read_config(Path(request.config)) if request.config else None


def reading_config(request: Data) -> Config:
    """From the file that is named, or else the one that lies with the first source."""
    beside = [(path if path.is_dir() else path.parent) / FILE_NAME for path in local_paths(request.sources)[:1]]
    config = named_config(request) or next((read_config(path) for path in beside if path.is_file()), Config())
    return replace(config, **request.reading)


def with_column_options(config: Config, options: Filling, schema: Schema) -> Config:
    """The columns that options name can be resolved only once the tables are read."""
    for name, tolerance in options.tolerance.items():
        numbers = [field for field in find_fields(schema, name) if schema.type_of(field).is_number]
        if not numbers:
            raise InputError(f"{name} cannot have a tolerance. Give it for a column of numbers.")
        for field in numbers:
            config = config.with_column(field, tolerance=tolerance)
    filled = {field for name in (*options.fill, *options.blank_is) for field in find_fields(schema, name)}
    for field in (field for name in options.leave for field in find_fields(schema, name) if field in filled):
        raise InputError(f"{field} cannot be both filled and left. Name it once.")
    for names, blanks in ((options.fill, "missing"), (options.leave, "meant")):
        for field in (field for name in names for field in find_fields(schema, name)):
            config = config.with_column(field, blanks=blanks, blank_is=None, meant_if={})
    for name, value in options.blank_is.items():
        if value == "":
            raise InputError(f"A blank of {name} cannot stand for an empty text. Give a value, or use --leave.")
        for field in find_fields(schema, name):
            config = config.with_column(field, blanks=None, blank_is=value)
    for name, conditions in options.leave_if.items():
        for field in _having_columns(schema, name, conditions):
            config = config.with_column(field, blanks=None, meant_if=conditions)
    config.check_values(schema)
    return config


def _having_columns(schema: Schema, name: str, conditions: Conditions) -> list[Field]:
    """Of the columns of this name, those whose table has the columns of the conditions."""
    fields = find_fields(schema, name)
    if found := [field for field in fields if conditions.keys() <= schema.tables[field.label].properties.keys()]:
        return found
    known = schema.tables[fields[0].label].properties
    unknown = next(other for other in conditions if other not in known)
    raise InputError(f"The condition on {name} names the column {unknown!r}. Use one of: {', '.join(known)}.")
