"""Carrying the values that were written into a graph, and their records, over to a later version of its sources.

The source has the last word: what was written into a cell stays only while the source says there what it said before.
"""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.graph_schema.model.element_id import ElementId
from graphmend.graph_schema.model.schema import ROW, Field, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up
from graphmend.graph_schema.store.updates import Tags
from graphmend.loaders.changes.set_aside import WaitingColumn, set_aside
from graphmend.loaders.changes.tables import Matches, TableMatch, changed_keys
from graphmend.loaders.changes.values import comparable, converted
from graphmend.loaders.dataset import Dataset

CARRIED = ["id", "key", "value", "status", "proposed", "alternatives", "donors", "donor_labels"]
"""What must be read of each `Imputation`, besides its cell."""


class Loss(StrEnum):
    ROW_GONE = "row gone"
    COLUMN_GONE = "column gone"
    OVERRULED = "overruled"
    """The source now has something else in the cell."""
    MISFIT = "misfit"
    """The column's new type cannot hold the value, or the element that it named is gone."""
    PAIR_GONE = "pair gone"
    """One of two records that a person said are the same, or different."""


class LostDecision(Struct, frozen=True):
    element: ElementId
    column: str
    status: Status
    value: str | None
    cause: Loss
    is_known: bool = False
    """Whether it is about something other than a blank."""


@dataclass
class Carried:
    frames: dict[str, pl.DataFrame]
    """The new sources with the values that stay."""
    tagged: dict[Field, Positions] = field(default_factory=dict)
    records: dict[Field, pl.DataFrame] = field(default_factory=dict)
    """By the new field, the imputations that stay. `was` is their id until now."""
    lost: list[LostDecision] = field(default_factory=list)
    waiting: list[WaitingColumn] = field(default_factory=list)

    def tags(self) -> Tags:
        tags = {}
        for label, frame in self.frames.items():
            parts = [pl.DataFrame({"at": at, "name": of.name}) for of, at in self.tagged.items() if of.label == label]
            named = pl.concat([pl.DataFrame(schema={"at": pl.Int64, "name": pl.String}), *filter(len, parts)])
            every = pl.int_range(len(frame), eager=True).to_frame("at")
            tags[label] = every.join(named.group_by("at").agg("name"), "at", "left", maintain_order="left")["name"]
        return tags


def decided_blanks(matches: Matches, records: pl.DataFrame) -> dict[Field, tuple[int, ...]]:
    """The rows where a person has decided a cell such as `NA`, which is the same but no longer read as a blank."""
    found = {}
    for (label, old_name), cells in records.filter(pl.col("status").is_in(REVIEWED)).group_by("label", "property"):
        if (match := matches.get(label)) and (name := match.columns.get(old_name)):
            was = look_up(cells.select("row"), match.old.frame().select(ROW))
            was = was[match.follow(was) >= 0]
            now = match.positions[was]
            is_blank = match.old.frame()[old_name][was].is_null() & match.new.frame()[name][now].is_not_null()
            is_blank &= match.old.cells(old_name)[was] == match.new.cells(name)[now]
            if rows := sorted(match.new.raw.rows[now].filter(is_blank)):
                found[Field(match.label, name)] = tuple(rows)
    return found


def carry(old: Dataset, new: Dataset, matches: Matches, stored: Snapshot, tags: Tags, records: pl.DataFrame) -> Carried:
    """`stored` and `tags` are what the graph holds for each row of the old sources."""
    carried = Carried(dict(new.graph.frames))
    records = with_new_donors(records, old.graph, new.graph, matches)
    by_field = records.partition_by("label", "property", as_dict=True)
    for of in old.graph.schema.fields:
        cells = by_field.get(of, records.clear())
        cells = cells.with_columns(was=look_up(cells.select("row"), old.graph.frames[of.label].select(ROW)))
        match = matches.get(of.label)
        if match and of.name in match.columns:
            column = _CarriedColumn(old, new, matches, of)
            cells = column.judged(cells)
            column.write(carried, stored.values(of), tags[of.label], cells)
            carried.records[column.field] = column.moved(cells.filter(pl.col("loss").is_null()))
        else:
            cells = cells.with_columns(loss=pl.lit(Loss.COLUMN_GONE.value if match else Loss.ROW_GONE.value))
        lost = cells.filter(pl.col("loss").is_not_null(), pl.col("status").is_in(REVIEWED), pl.col("was") >= 0)
        elements = ElementId.of_each(old.graph.schema.tables[of.label], old.graph.frames[of.label][lost["was"]])
        for element, (status, value, loss) in zip(elements, lost["status", "value", "loss"].rows(), strict=True):
            carried.lost.append(LostDecision(element, of.name, Status(status), value, Loss(loss)))
        if len(lost := lost.filter(pl.col("loss") != Loss.MISFIT)):
            carried.waiting.append(set_aside(old.graph, new.graph, of, lost))
    return carried


class _CarriedColumn:
    """Its `cells` are imputations, with the old position of each as `was` and, once judged, the new one as `now`."""

    def __init__(self, old: Dataset, new: Dataset, matches: Matches, of: Field) -> None:
        self.match: TableMatch = matches[of.label]
        self.graph, self.old_name, self.old_type = new.graph, of.name, old.graph.schema.type_of(of)
        self.field = Field(self.match.label, self.match.columns[of.name])
        self.type = new.graph.schema.type_of(self.field)
        self.new_keys = changed_keys(old.graph.schema, matches, *of)
        self.old_values, self.new_values = old.graph.values(of), new.graph.values(self.field)

    def judged(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Add the `loss` of each imputation that cannot stay."""
        now = self.match.follow(cells["was"].to_numpy())
        cells = cells.with_columns(now=now, new_value=self._as_new_text(cells["value"]))
        gone, cells = cells.filter(now < 0), cells.filter(now >= 0)
        was, at, status = cells["was"], cells["now"], pl.col("status")
        source, texts = to_text(self.new_values[at]), self.match.new.cells(self.field.name)[at]
        is_same_mark = source.is_null() & (texts == self.match.old.cells(self.old_name)[was]) & (texts != "")
        is_open = pl.lit(pl.Series(self.graph.blanks(self.field))[at]) | (status.is_in(REVIEWED) & is_same_mark)
        is_confirmed = (status == Status.ACCEPTED) & (pl.col("new_value") == source)
        is_misfit = pl.col("value").is_not_null() & pl.col("new_value").is_null() & (status != Status.REJECTED)
        loss = pl.when(~(is_open | is_confirmed).fill_null(False)).then(pl.lit(Loss.OVERRULED.value))
        cells = cells.with_columns(loss=loss.when(is_misfit).then(pl.lit(Loss.MISFIT.value)))
        return pl.concat([cells, gone.with_columns(loss=pl.lit(Loss.ROW_GONE.value))])

    def write(self, carried: Carried, stored: pl.Series, tags: pl.Series, cells: pl.DataFrame) -> None:
        """Besides graphmend's values, those stay that someone has set in the graph itself."""
        match, name = self.match, self.field.name
        was = np.flatnonzero(stored.ne_missing(self.old_values).to_numpy() & (match.positions >= 0))
        was = np.setdiff1d(was, cells.filter(pl.col("loss").is_not_null())["was"])
        if len(was):
            before, after = comparable(match.old, self.old_name, match.new, name, self.new_keys)
            was = was[before[was].eq_missing(after[match.positions[was]]).to_numpy()]
        is_tagged = tags[was].list.contains(self.old_name).fill_null(False).to_numpy()
        # The source had taken up an accepted value, and is now without it again.
        again = cells.filter(pl.col("loss").is_null(), status=Status.ACCEPTED)
        again = again.filter(self.old_values[again["was"]].is_not_null() & self.new_values[again["now"]].is_null())
        if len(was) or len(again):
            values = self.new_values.clone().scatter(match.positions[was], self._converted(stored[was]))
            values = values.scatter(again["now"], self.type.from_text(again["new_value"]))
            carried.frames[match.label] = carried.frames[match.label].with_columns(values)
            carried.tagged[self.field] = np.union1d(match.positions[was[is_tagged]], again["now"])

    def moved(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The imputations with their new cell. Their values are listed only if those change too."""
        frame, table = self.graph.frames[self.field.label], self.graph.schema.tables[self.field.label]
        moved = cells.select(
            was="id",
            label=pl.lit(self.field.label),
            property=pl.lit(self.field.name),
            row=frame[ROW][cells["now"]],
            key=to_text(frame[table.identity][cells["now"]]),
            donors="donors",
            donor_labels="donor_labels",
        )
        if self.old_type is self.type and not self.new_keys:
            return moved
        texts = cells["alternatives"].explode().drop_nulls().unique()
        as_new = pl.element().replace(texts, self._as_new_text(texts)).drop_nulls()
        return moved.with_columns(
            value=cells["new_value"],
            proposed=self._as_new_text(cells["proposed"]),
            alternatives=cells["alternatives"].list.eval(as_new),
        )

    def _converted(self, values: pl.Series) -> pl.Series:
        return converted(values.alias(self.old_name), self.match.old, self.match.new, self.field.name, self.new_keys)

    def _as_new_text(self, texts: pl.Series) -> pl.Series:
        return to_text(self._converted(self.old_type.from_text(texts)))


def with_new_donors(records: pl.DataFrame, old: Snapshot, new: Snapshot, matches: Matches) -> pl.DataFrame:
    """Donors are named as in `Customer 17`. Those that are gone are left out."""
    names = pl.concat(
        pl.DataFrame(
            {
                "was": _donor_names(old, label)[match.pairs[0]],
                "donors": _donor_names(new, match.label)[match.pairs[1]],
            }
        ).with_columns(donor_labels=pl.lit(match.label))
        for label, match in matches.items()
    )
    cited = records.select("id", was="donors").explode("was").join(names, "was", maintain_order="left")
    lists = ["donors", "donor_labels"]
    records = records.join(cited.group_by("id").agg(lists), "id", "left", suffix="_now")
    return records.with_columns(
        pl.coalesce(f"{name}_now", pl.col(name).list.head(0)).alias(name) for name in lists
    ).drop(f"{name}_now" for name in lists)


def _donor_names(graph: Snapshot, label: str) -> pl.Series:
    return f"{label} " + to_text(graph.frames[label][graph.schema.tables[label].identity])
