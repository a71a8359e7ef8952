"""What users ask for, as plain data."""

from collections.abc import Sequence
from math import inf
from pathlib import Path

from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, Conditions, Config, Scalar, find_fields, read_config
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.imputer.settings import Settings
from graphmend.loaders.locations import Location, local_paths


class ColumnOptions(Struct, frozen=True):
    """Settings by `column` or `table.column`, which can be resolved only once the tables are read."""

    tolerances: dict[str, float] = {}
    fill: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()
    blank_is: dict[str, Scalar] = {}
    leave_if: dict[str, Conditions] = {}

    def applied_to(self, config: Config, schema: Schema) -> Config:
        for name, tolerance in self.tolerances.items():
            numbers = [field for field in find_fields(schema, name) if schema.type_of(field).is_number]
            if not numbers or not 0 <= tolerance < inf:
                raise InputError(
                    f"{name} cannot have the tolerance {tolerance}. Give 0 or more, for a column of numbers."
                )
            for field in numbers:
                config = config.with_column(field, tolerance=tolerance)
        filled = {field for name in (*self.fill, *self.blank_is) for field in find_fields(schema, name)}
        for field in (field for name in self.leave for field in find_fields(schema, name) if field in filled):
            raise InputError(f"{field} cannot be both filled and left. Name it once.")
        for names, blanks in ((self.fill, "missing"), (self.leave, "meant")):
            for field in (field for name in names for field in find_fields(schema, name)):
                config = config.with_column(field, blanks=blanks, blank_is=None, meant_if={})
        for name, value in self.blank_is.items():
            if value == "":
                raise InputError(f"A blank of {name} cannot stand for an empty text. Give a value, or use --leave.")
            for field in find_fields(schema, name):
                config = config.with_column(field, blanks=None, blank_is=value)
        for name, conditions in self.leave_if.items():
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


class CleanRequest(Struct, frozen=True):
    sources: list[str]
    """A SQL URL among them may hold a password, so they are never stored or printed as they are."""
    out: Path
    store: str | None = None
    config: Config = Config()
    columns: ColumnOptions = ColumnOptions()
    settings: Settings = Settings()
    replace: bool = False
    reuse: bool = False

    @property
    def location(self) -> str:
        return self.store or str(self.out / "graph")


def find_config(named: Path | None, sources: Sequence[Location]) -> Config:
    """The file that is named, or else the one that lies with the first source."""
    beside = [(path if path.is_dir() else path.parent) / FILE_NAME for path in local_paths(sources)[:1]]
    found = named or next((path for path in beside if path.is_file()), None)
    return read_config(found) if found else Config()
