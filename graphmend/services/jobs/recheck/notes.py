"""What the summary says about the decisions of earlier runs."""

import polars as pl

from graphmend.graph_schema.model.decision import REVIEWED, Flag
from graphmend.services.jobs.recheck.findings import IS_APPLIED, IS_PREVIEWED, Finding, Findings

LISTED_CELLS = 3


def notes_on(findings: Findings, decisions: pl.DataFrame, *, changes_values: bool, is_dry: bool = False) -> list[str]:
    """`decisions` are the run's own, with their `id`."""
    cells, notes = findings.cells, []
    applied = decisions.filter(IS_APPLIED).select("id", now="value")
    if len(outdated := cells.filter(IS_APPLIED, finding=Finding.OUTDATED).join(applied, on="id", how="left")):
        is_unchecked = outdated["fingerprint"].is_null().all()
        why = "an earlier graphmend wrote them" if is_unchecked else "their evidence or your settings have changed"
        same, withdrawn = (outdated["now"] == outdated["value"]).sum(), outdated["now"].null_count()
        verb = "would be" if is_dry else "were"
        fate = f"{same:,} {verb} confirmed, {len(outdated) - same - withdrawn:,} replaced and {withdrawn:,} withdrawn"
        notes.append(
            f"{len(outdated):,} values of earlier runs {verb} judged again, since {why}: {fate}."
            if changes_values
            else f"{len(outdated):,} values of earlier runs are flagged, since {why}. "
            "A run with --apply confirms, replaces or withdraws them."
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
