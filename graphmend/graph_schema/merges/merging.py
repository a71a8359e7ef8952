"""Merging records: the survivor takes the best values, what named the others names it, and the others go."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.merges.sheets import ENDS, Sheets, as_keys, places_of, with_cells
from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema
from graphmend.graph_schema.model.snapshot import pick, resolve

MERGES = pl.Schema(
    {
        "id": pl.String(),
        "label": pl.String(),
        "row": pl.Int64(),
        "into": pl.Int64(),  # the survivor's row
        "gives": pl.List(pl.String),  # the properties in which the survivor takes this record's value
    }
)
"""A row for each record that goes."""
CAUSES = pl.Schema({"id": pl.String(), "label": pl.String(), "row": pl.Int64()})


class Merged(NamedTuple):
    sheets: Sheets
    causes: pl.DataFrame
    """For each row that has changed or gone: the merge that did it."""
    merges: pl.DataFrame
    """Those that were made."""


@dataclass(frozen=True)
class Merger:
    schema: Schema
    before: Sheets
    decided: pl.DataFrame
    """The `label`, `property` and `row` of the cells that take no other record's value."""
    nesting: list[Link]
    """The foreign keys that stand for one record lying inside another in their file."""

    def merge(self, merges: pl.DataFrame) -> Merged:
        """Leave out those that would break a key, or change a cell that cannot change."""
        merges = merges.filter(~pl.col("id").is_in(self._in_other_parents(merges).implode()))
        while True:
            sheets, causes, barred = self._attempt(merges)
            if barred.is_empty():
                return Merged(sheets, causes, merges)
            merges = merges.filter(~pl.col("id").is_in(barred.implode()))

    def _attempt(self, merges: pl.DataFrame) -> tuple[Sheets, pl.DataFrame, pl.Series]:
        sheets, barred = self._with_best_values(merges), [merges["id"].clear()]
        causes = [merges.select(CAUSES.names()), merges.select("id", "label", row="into")]
        moves = {link: self._children(sheets, link, merges) for link in self.schema.links}
        for (label,), gone in merges.group_by("label"):
            sheets[label] = sheets[label].filter(~pl.col(ROW).is_in(gone["row"].implode()))
        for link, children in moves.items():
            if len(children := children.filter(places_of(sheets[link.source], children["row"]) >= 0)):
                sheets, stuck = self._moved(sheets, link, children)
                barred.append(stuck)
                causes.append(children.select(CAUSES.names()))
        for (label,), moved in pl.concat([CAUSES.to_frame(), *causes[2:]]).group_by("label"):
            sheets[label], clashing = self._without_repeats(sheets[label], label, moved)
            barred.append(clashing)
        return sheets, pl.concat(causes), pl.concat(barred)

    def _in_other_parents(self, merges: pl.DataFrame) -> pl.Series:
        """Their parent would lose them."""
        ids = [merges["id"].clear()]
        for link in self.nesting:
            sheet, inner = self.before[link.source], merges.filter(label=link.source)
            own, other = (sheet[link.columns[0]].gather(places_of(sheet, inner[row])) for row in ("row", "into"))
            ids.append(inner["id"].filter(own.ne_missing(other)))
        return pl.concat(ids)

    def _with_best_values(self, merges: pl.DataFrame) -> Sheets:
        sheets = dict(self.before)
        given = merges.explode("gives").drop_nulls("gives").select("label", donor="row", row="into", property="gives")
        given = given.join(self.decided, on=["label", "property", "row"], how="anti")
        for (label, name), cells in given.group_by("label", "property", maintain_order=True):
            table, sheet = self.schema.tables[label], self.before[label]
            if name in table.properties.keys() - {*table.key, *self.schema.linked_to(label)}:
                cells = cells.with_columns(value=sheet[name].gather(places_of(sheet, cells["donor"])))
                cells = cells.drop_nulls("value").filter(~pl.col("row").is_in(table.kept_rows.get(name, ())))
                at = places_of(sheet, cells["row"])
                sheets = with_cells(sheets, self.schema, Field(label, name), at, cells["value"])
        return sheets

    def _children(self, sheets: Sheets, link: Link, merges: pl.DataFrame) -> pl.DataFrame:
        """The rows whose link leads to a record that goes, with that merge's `id` and `into`."""
        source, targets, gone = sheets[link.source], self.before[link.target], merges.filter(label=link.target)
        if gone.is_empty():
            return gone
        if link.columns:
            parents = targets[ROW].gather(pl.Series(resolve(link, source, targets)).replace(-1, None))
        else:
            parents = source[self._end_column(link)]
        children = source.select(row=ROW, parent=parents, label=pl.lit(link.source))
        return children.join(gone.select("id", "into", parent="row"), on="parent", maintain_order="left")

    def _moved(self, sheets: Sheets, link: Link, children: pl.DataFrame) -> tuple[Sheets, pl.Series]:
        """With the ids of the merges that cannot move a child."""
        schema, at = self.schema, places_of(sheets[link.source], children["row"])
        if not link.columns:
            field = Field(link.source, self._end_column(link))
            return with_cells(sheets, schema, field, at, children["into"]), children["id"].clear()
        survivors = places_of(sheets[link.target], children["into"])
        is_stuck = pl.repeat(link in self.nesting, len(children), eager=True)
        for name, key in zip(link.columns, link.target_columns, strict=True):
            field = Field(link.source, name)
            values = as_keys(sheets[link.target][key].gather(survivors), schema.type_of(field))
            is_shared = name in schema.linked_to(link.source) or len(schema.links_through(field)) > 1
            is_fixed = children["row"].is_in(schema.tables[link.source].kept_rows.get(name, ())) | is_shared
            is_stuck |= is_fixed & sheets[link.source][name].gather(at).ne_missing(values)
            sheets = with_cells(sheets, schema, field, at, values)
        # The survivor's key may be blank, or an earlier row may have it too.
        is_astray = resolve(link, sheets[link.source][at], sheets[link.target]) != survivors
        return sheets, children["id"].filter(is_stuck | pl.Series(is_astray))

    def _without_repeats(self, sheet: pl.DataFrame, label: str, moved: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """Two rows may now have one key. If they are the same in all else, one is enough. If not, none may move."""
        table, is_moved = self.schema.tables[label], sheet[ROW].is_in(moved["row"].implode())
        if not table.key or not pick(sheet, table.key).is_duplicated().any():
            return sheet, moved["id"].clear()
        sheet = sheet[is_moved.to_frame("moved").with_row_index().sort("moved", "index")["index"]]
        values = pick(sheet, list(table.properties))
        values.columns = [str(place) for place in range(values.width)]
        sheet = sheet.filter(values.to_struct().is_first_distinct()).sort(ROW)
        clashing = sheet[ROW].filter(pick(sheet, table.key).is_duplicated())
        return sheet, moved.filter(pl.col("row").is_in(clashing.implode()))["id"]

    def _end_column(self, link: Link) -> str:
        return ENDS[self.schema.tables[link.source].ends.index(link)]
