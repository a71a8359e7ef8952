"""What `impute` prints when it has written no value."""

from typing import TYPE_CHECKING

from graphmend.services.cli.printing import print_advice, print_other_kinds, print_rows, print_verdicts, say

if TYPE_CHECKING:
    from graphmend.services.outcome import Outcome

LISTED_VALUES = 20


def print_preview(outcome: "Outcome", *, dry_run: bool) -> None:
    import polars as pl

    from graphmend.graph_schema.model.decision import Cause, Status

    decisions = outcome.decisions.select("label", "key", "property", "row", "value", "confidence", "status", "cause")
    sure = decisions.filter((decisions["status"] == Status.APPLIED) | (decisions["cause"] == Cause.WITHHELD))
    say(*(f"Note: {note}" for note in outcome.notes))
    if outcome.looked_for_holes:
        say(f"Of {len(decisions):,} holes, {len(sure):,} have a value that is sure enough to apply.")
    if len(sure):
        # The first of every property come before the second of any.
        turns = sure.sort(pl.col("row").rank().over("label", "property"), maintain_order=True).head(LISTED_VALUES)
        shown = turns.sort("label", "property", "row").select("label", "key", "property", "value", "confidence")
        say("")
        print_rows(shown.columns, shown.rows())
        say(*([f"and {len(sure) - len(shown):,} more"] if len(sure) > len(shown) else []))
    print_verdicts(outcome.verdicts, LISTED_VALUES)
    print_other_kinds(outcome)
    say("")
    if dry_run:
        say("This was a dry run, so nothing was stored.")
    else:
        say("No value was written, as graphmend did not load this graph. It holds the suggestions as nodes.")
        say("Run again with --apply to write the sure ones, or go through them with `graphmend review`.")
        print_advice(outcome)
