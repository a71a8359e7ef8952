"""What the summary says about the decisions of earlier runs."""

from operator import add

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple

from graphmend.graph_schema.model.decision import REVIEWED, Flag
from graphmend.services.recheck.findings import IS_APPLIED, IS_PREVIEWED, Finding, Findings

LISTED_CELLS = 3
"""So many fit a line. imputations.csv has them all."""


class Rechecked(Struct, frozen=True):
    """How many of them met which fate. Those of a graph's parts add up."""

    confirmed: int = 0
    replaced: int = 0
    withdrawn: int = 0
    flagged: int = 0
    with_fingerprint: int = 0
    """Of all those. An earlier graphmend took none."""
    in_changed_rows: int = 0
    examples: tuple[str, ...] = ()
    """Of the accepted values in changed rows."""
    dropped_reviews: int = 0
    left_previews: int = 0

    def __add__(self, other: "Rechecked") -> "Rechecked":
        return Rechecked(*map(add, astuple(self), astuple(other)))

    @classmethod
    def of(cls, findings: Findings, decisions: pl.DataFrame, *, changes_values: bool) -> "Rechecked":
        """`decisions` are the run's own, with their `id`."""
        cells = findings.cells
        judged, untouched = findings.outdated_values(changes_values=changes_values)
        judged = judged.join(decisions.filter(IS_APPLIED).select("id", now="value"), on="id", how="left")
        same, withdrawn = int((judged["now"] == judged["value"]).sum()), judged["now"].null_count()
        changed = cells.filter(flag=Flag.ROW_CHANGED, finding=Finding.STANDS).sort("label", "property", "row")
        examples = changed["label", "property", "key"].head(LISTED_CELLS).rows()
        left = cells.filter(IS_PREVIEWED, finding=Finding.STANDS).join(decisions, on="id", how="anti")
        return cls(
            confirmed=same,
            replaced=len(judged) - same - withdrawn,
            withdrawn=withdrawn,
            flagged=len(untouched),
            with_fingerprint=judged["fingerprint"].count() + untouched["fingerprint"].count(),
            in_changed_rows=len(changed),
            examples=tuple(f"{name} of {label} {key}" for label, name, key in examples),
            dropped_reviews=len(cells.filter(pl.col("status").is_in(REVIEWED), finding=Finding.OBSOLETE)),
            left_previews=len(left) if changes_values else 0,
        )

    def notes(self, *, changes_values: bool, is_dry: bool = False) -> list[str]:
        notes, verb = [], "would be" if is_dry else "were"
        why = (
            "their evidence or your settings have changed"
            if self.with_fingerprint
            else "an earlier graphmend wrote them"
        )
        if judged := self.confirmed + self.replaced + self.withdrawn:
            notes.append(
                f"{judged:,} values of earlier runs {verb} judged again, since {why}: "
                f"{self.confirmed:,} {verb} confirmed, {self.replaced:,} replaced and {self.withdrawn:,} withdrawn."
            )
        if self.flagged:
            notes.append(
                f"{self.flagged:,} values of earlier runs are flagged, since {why}. A run "
                f"{'that covers them' if changes_values else 'with --apply'} confirms, replaces or withdraws them."
            )
        if self.in_changed_rows:
            listed = ", ".join(self.examples[:LISTED_CELLS]) + " and more" * (self.in_changed_rows > LISTED_CELLS)
            notes.append(
                f"{self.in_changed_rows:,} accepted values are flagged, since their row has changed: {listed}. "
                "They stay until you decide again with `review` or `decide`."
            )
        if self.dropped_reviews and not is_dry:
            notes.append(
                f"{self.dropped_reviews:,} review decisions were dropped, since their node or relationship is gone."
            )
        if self.left_previews:
            notes.append(
                f"{self.left_previews:,} previewed values stay suggestions, as this run's options leave them out."
            )
        return notes
