"""Recognising the files of an earlier load, which another version of graphmend may have read in another way."""

from typing import Any

import msgspec

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import Catalog, StoredSource, read_sources

ABOUT_FILLING = {"kind", "distance", "tolerance", "blanks", "time", "series"}
"""The settings of a table or a column that have no part in how files are read."""
NOTE = (
    "The store holds these very files, as an earlier graphmend read them, and that reading is kept. "
    "--replace reads them anew, and drops the imputations and decisions."
)


def holds_same_files(store: Store, catalog: Catalog, sources: list[StoredSource], config: Config) -> bool:
    if _reading_settings(config) != _reading_settings(catalog.config):
        return False
    return {old.name: old.content for old in read_sources(store)} == {new.name: new.content for new in sources}


def _reading_settings(config: Config) -> dict[tuple[str, ...], Any]:
    general = msgspec.to_builtins(config)
    sections: dict[tuple[str, ...], dict[str, Any]] = {(): general}
    for label, table in general.pop("tables", {}).items():
        sections |= {(label,): table} | {(label, name): column for name, column in table.pop("columns", {}).items()}
    return {
        (*place, name): value
        for place, section in sections.items()
        for name, value in section.items()
        if name not in ABOUT_FILLING
    }
