"""What became of each kind of fault. The counts are those of the lines of its file."""

from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.services.report.standing import Standing
from graphmend.services.summary import by_group, count_statuses


class Words(NamedTuple):
    title: str
    mended: str
    """For `applied`."""
    left: str
    """For `skipped`."""
    place: pl.Expr
    """Where a line of the kind's file is."""


WORDS = {
    Kind.HOLES: Words("Blank cells", "filled", "left blank", pl.format("{}.{}", "label", "property")),
    Kind.ERRORS: Words("Suspect values", "repaired", "with no known repair", pl.format("{}.{}", "table", "column")),
    Kind.LINKS: Words("Missing links", "added", "left out", pl.col("type")),
    Kind.DUPLICATES: Words("Duplicate records", "merged", "left apart", pl.col("table")),
}


class Tally(NamedTuple):
    kind: Kind
    title: str
    file: str
    counts: dict[Status, int]
    names: dict[Status, str]
    """What each status is called, in the order in which they are shown."""
    confidence: float | None
    """The mean, of the applied ones."""
    was_looked_for: bool
    places: pl.DataFrame
    """`by_group`, with the `name` of each column, type or table."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def expected_wrong(self) -> int:
        return round(self.counts[Status.APPLIED] * (1 - (self.confidence or 0)))


def tallies(standing: Standing) -> list[Tally]:
    lists = {kind: (listed.finder.file, listed.lines) for kind, listed in standing.listed.items()}
    lists[Kind.HOLES] = "imputations.csv", standing.holes
    found = []
    for kind, words in WORDS.items():
        file, lines = lists.get(kind, ("", standing.holes.clear()))
        names = {
            Status.APPLIED: words.mended,
            Status.ACCEPTED: "accepted by a person",
            Status.SUGGESTED: "to decide",
            Status.REJECTED: "rejected by a person",
            Status.SKIPPED: words.left,
        }
        confidence = lines.select(pl.col("confidence").filter(status=Status.APPLIED).mean()).item()
        places = by_group(lines.with_columns(name=words.place if file else "label"), "name")
        was_looked_for = kind in standing.looked_for
        found.append(Tally(kind, words.title, file, count_statuses(lines), names, confidence, was_looked_for, places))
    return found
