"""All that was inferred, as the `graphmend.toml` that would declare it."""

from collections import Counter
from pathlib import PurePath

import msgspec
import tomlkit
from msgspec.structs import replace

from graphmend.graph_schema.model.config import ColumnConfig, Config, LinkConfig, TableConfig
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.loaders.cell_types.spelling import Spelling
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.names import as_label
from graphmend.loaders.sources import SourceTable

PREFACE = "What graphmend inferred. Correct what is wrong; whatever you remove is inferred again."


def inferred_config(schema: Schema, tables: dict[str, SourceTable], profile: Profile, config: Config) -> Config:
    """What `config` declares stays. A graph that has no files has no `tables`."""
    declared = {}
    stems = Counter(as_label(PurePath(table.part.name).stem) for table in tables.values())
    for label, table in schema.tables.items():
        columns = {}
        for name, value_type in table.properties.items():
            column = replace(config.column(Field(label, name)), type=value_type, kind=profile[Field(label, name)].kind)
            columns[name] = _spelled(column, tables[label].layout.spellings[name]) if label in tables else column
        declared[label] = replace(config.table(label), columns=columns)
        if not table.relationship:
            links = (LinkConfig(k.columns, k.target, k.target_columns) for k in schema.links_from(label))
            declared[label] = replace(declared[label], key=table.key or config.table(label).key, links=tuple(links))
        if label in tables and stems[label] == 1:  # a file's settings are found by its stem
            declared[label] = _laid_out(declared[label], tables[label])
    return replace(config, tables=declared)


def as_toml(config: Config) -> str:
    """One line for each link and each column."""
    settings = msgspec.to_builtins(config)
    document = tomlkit.document().add(tomlkit.comment(PREFACE))
    for table in settings["tables"].values():
        table["columns"] = {name: _inline(column) for name, column in table.get("columns", {}).items()}
        if table.get("links"):
            links = tomlkit.array().multiline(True)
            links.extend(map(_inline, table["links"]))
            table["links"] = links
    document.update(settings)
    return tomlkit.dumps(document)


def _inline(settings: dict[str, object]) -> object:
    table = tomlkit.inline_table()
    table.update(settings)
    return table


def _spelled(column: ColumnConfig, spelling: Spelling) -> ColumnConfig:
    has_marks = spelling.decimal != "." or spelling.thousands
    return replace(
        column,
        null_markers=spelling.null_markers or column.null_markers,
        date_format=spelling.date_format or None,
        decimal=spelling.decimal if has_marks else column.decimal,
    )


def _laid_out(declared: TableConfig, table: SourceTable) -> TableConfig:
    if not isinstance(text := table.part.format, Delimited):
        return declared
    return replace(
        declared,
        encoding=text.encoding,
        delimiter=text.delimiter,
        quote=None if text.quote == '"' else text.quote,
        escape=text.escape or None,
        row_names=text.row_names or None,
        title_rows=text.header.title_rows,
        header=text.header.has_names,
    )
