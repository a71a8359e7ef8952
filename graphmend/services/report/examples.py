"""The few lines of each list that the report shows. Rows have their key, and values their file's spelling."""

from typing import Any, NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.schema import GUEST_KEY, ROW, to_text
from graphmend.services.report.standing import Standing
from graphmend.services.tables import spelled

SHOWN_LINES = 10
SHOWN_GROUPS, SHOWN_RECORDS, SHOWN_COLUMNS = 4, 4, 14
"""Of duplicates. More records do not fit side by side on a page."""
IS_SKIPPED = pl.col("status") == Status.SKIPPED.value
Line = dict[str, Any]


class Group(NamedTuple):
    size: int
    records: list[Line]
    columns: list[tuple[str, list[str | None], bool]]
    """Each with the value of each record, and whether those differ."""
    width: int
    """How many columns have a value."""


def filled_cells(standing: Standing) -> list[Line]:
    """The written ones first. There may be millions, so they are ranked without their texts."""
    valued = standing.holes.lazy().with_row_index("at").filter(pl.col("value").is_not_null(), ~IS_SKIPPED)
    ranked = valued.select("at", "confidence", is_made=IS_MADE, group=pl.struct("label", "property").hash()).collect()
    shown = standing.holes[_in_turns(ranked, ["group"], "is_made", "confidence")["at"]].with_row_index("place")
    return _named(standing, spelled(shown, standing.tables, ["value"]).sort("place"))


def suspect_cells(standing: Standing, lines: pl.DataFrame) -> list[Line]:
    distinct = lines.unique(["table", "column", "old", "value"], keep="first", maintain_order=True)
    return _named(standing, _in_turns(distinct, ["table", "column"], pl.col("value").is_not_null(), "doubt"))


def missing_links(lines: pl.DataFrame) -> list[Line]:
    return _in_turns(lines, ["type"], "confidence").to_dicts()


def duplicate_groups(standing: Standing, lines: pl.DataFrame) -> list[Group]:
    """The surest."""
    surest = lines.group_by("entity", maintain_order=True).agg(pl.min("confidence"))
    groups = []
    for entity in surest.sort("confidence", descending=True, maintain_order=True)["entity"].head(SHOWN_GROUPS):
        members = lines.filter(entity=entity)
        records = _named(standing, members.sort("survivor", descending=True, maintain_order=True).head(SHOWN_RECORDS))
        names = dict.fromkeys(name for record in records for name in record["values"])
        values = {name: [record["values"].get(name) for record in records] for name in names}
        columns = [(name, cells, len(set(cells)) > 1) for name, cells in values.items() if any(cells)]
        groups.append(Group(len(members), records, columns[:SHOWN_COLUMNS], len(columns)))
    return groups


def _in_turns(lines: pl.DataFrame, group: list[str], *best_first: pl.Expr | str) -> pl.DataFrame:
    """One line of each group in turn, so that a group with many does not hide the others."""
    ranked = lines.sort(best_first, descending=True, nulls_last=True, maintain_order=True)
    return ranked.sort(pl.int_range(pl.len()).over(group), maintain_order=True).head(SHOWN_LINES)


def _named(standing: Standing, lines: pl.DataFrame) -> list[Line]:
    """Add the `values` of each line's row, and its `name`."""
    labels = {table.raw.name: label for label, table in standing.tables.items()}
    found = lines.to_dicts()
    for line in found:
        label = labels.get(line["table"], line["table"])
        values = line["values"] = _values(standing, label, line)
        key = standing.schema.tables[label].key if values else ()
        named = [f"{name} {values[name]}" for name in key if values.get(name)]
        if not named and (not standing.tables or not values):
            named = [line["key"] or ""]
        line["name"] = ", ".join(named + [f"row {line['row']}"] * bool(standing.tables and values))
    return found


def _values(standing: Standing, label: str, line: Line) -> dict[str, str | None]:
    """A graph that graphmend did not load has no files, and its rows go by their key."""
    if table := standing.tables.get(label):
        at = table.raw.rows.index_of(line["row"])
        return {} if at is None else {name: table.cells(name)[at] for name in table.layout.spellings}
    if (frame := standing.frames.get(label)) is None:
        return {}
    row = frame.filter(to_text(frame[standing.schema.tables[label].identity]).eq_missing(line["key"])).head(1)
    return {column.name: to_text(column)[0] for column in row.drop(ROW, GUEST_KEY, strict=False) if len(row)}
