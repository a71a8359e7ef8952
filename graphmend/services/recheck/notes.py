"""What the summary says about the decisions of earlier runs."""

import polars as pl

from graphmend.graph_schema.model.decision import REVIEWED, Flag
from graphmend.services.recheck.findings import IS_APPLIED, IS_PREVIEWED, Finding, Findings

LISTED_CELLS = 3
"""So many fit a line. imputations.csv has them all."""


def notes_on(findings: Findings, decisions: pl.DataFrame, *, changes_values: bool, is_dry: bool = False) -> list[str]:
    """`decisions` are the run's own, with their `id`."""
    cells, notes = findings.cells, []
    judged, untouched = findings.outdated_values(changes_values=changes_values)
    if len(judged := judged.join(decisions.filter(IS_APPLIED).select("id", now="value"), on="id", how="left")):
        same, withdrawn = (judged["now"] == judged["value"]).sum(), judged["now"].null_count()
        verb = "would be" if is_dry else "were"
        notes.append(
            f"{len(judged):,} values of earlier runs {verb} judged again, since {_why(judged)}: "
            f"{same:,} {verb} confirmed, {len(judged) - same - withdrawn:,} replaced and {withdrawn:,} withdrawn."
        )
    if len(untouched):
        notes.append(
            f"{len(untouched):,} values of earlier runs are flagged, since {_why(untouched)}. A run "
            f"{'that covers them' if changes_values else 'with --apply'} confirms, replaces or withdraws them."
        )
    if len(flagged := cells.filter(flag=Flag.ROW_CHANGED, finding=Finding.STANDS).sort("label", "property", "row")):
        named = [f"{name} of {label} {key}" for label, name, key in flagged["label", "property", "key"].rows()]
        listed = ", ".join(named[:LISTED_CELLS]) + (" and more" if named[LISTED_CELLS:] else "")
        notes.append(
            f"{len(named):,} accepted values are flagged, since their row has changed: {listed}. "
            "They stay until you decide again with `review` or `decide`."
        )
    if not is_dry and (gone := len(cells.filter(pl.col("status").is_in(REVIEWED), finding=Finding.OBSOLETE))):
        notes.append(f"{gone:,} review decisions were dropped, since their node or relationship is gone.")
    left = cells.filter(IS_PREVIEWED, finding=Finding.STANDS).join(decisions, on="id", how="anti")
    if changes_values and len(left):
        notes.append(f"{len(left):,} previewed values stay suggestions, as this run's options leave them out.")
    return notes


def _why(outdated: pl.DataFrame) -> str:
    is_unchecked = outdated["fingerprint"].is_null().all()
    return "an earlier graphmend wrote them" if is_unchecked else "their evidence or your settings have changed"
