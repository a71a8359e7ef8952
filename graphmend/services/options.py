"""What users ask for, as plain data."""

from math import inf
from pathlib import Path

from msgspec import Struct

from graphmend.graph_schema.config import FILE_NAME, Config, find_fields, read_config
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import Schema
from graphmend.imputer.settings import Settings


class ColumnOptions(Struct, frozen=True):
    """Settings by `column` or `table.column`, which can be resolved only once the tables are read."""

    tolerances: dict[str, float] = {}
    fill: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()

    def applied_to(self, config: Config, schema: Schema) -> Config:
        for name, tolerance in self.tolerances.items():
            numbers = [field for field in find_fields(schema, name) if schema.type_of(field).is_number]
            if not numbers or not 0 <= tolerance < inf:
                raise InputError(
                    f"{name} cannot have the tolerance {tolerance}. Give 0 or more, for a column of numbers."
                )
            for field in numbers:
                config = config.with_column(field, tolerance=tolerance)
        for names, blanks in ((self.fill, "missing"), (self.leave, "meant")):
            for field in (field for name in names for field in find_fields(schema, name)):
                config = config.with_column(field, blanks=blanks)
        return config


class CleanRequest(Struct, frozen=True):
    sources: list[Path]
    out: Path
    store: str | None = None
    config: Config = Config()
    columns: ColumnOptions = ColumnOptions()
    settings: Settings = Settings()
    replace: bool = False

    @property
    def location(self) -> str:
        return self.store or str(self.out / "graph")


def find_config(named: Path | None, sources: list[Path]) -> Config:
    """The file that is named, or else the one that lies with the first source."""
    folder = sources[0] if sources[0].is_dir() else sources[0].parent
    return read_config(named or folder / FILE_NAME) if named or (folder / FILE_NAME).is_file() else Config()
