"""The reason for each decision, in words. Code goes by `cause`, and never by these sentences."""

import re
from collections.abc import Callable
from functools import cache, partial

import polars as pl

from graphmend.graph_schema.model.decision import GROUNDS, Cause
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.phrases import plain_number
from graphmend.graph_schema.rules.words import text_in_words

HELD_BACK = r"(?:The run held it back|Not applied|Not merged)[:,] .*?\.(?: |$)"
"""How this release and earlier ones say why. It tells of the run, so it stays true when a person decides otherwise."""
SENTENCES = {
    Cause.MEANT: "The run held it back: the cell seems to be blank on purpose.",
    Cause.UNCLEAR: "The run held it back: it is unclear whether the cell should have a value.",
    Cause.ONLY_COMMONEST: "The run held it back: nothing speaks for it but that it is the column's commonest.",
    Cause.TAKEN: "The run held it back: another row takes this value.",
    Cause.CLOSES_CIRCLE: "The run held it back: with its other values this makes a row its own ancestor.",
    Cause.CONFLICTS: "The run held it back: with its other values this breaks a rule that has no exception:",
    Cause.UNTESTED: "The run held it back: it read the table in parts, and only all of it would show that this fits.",
    Cause.WITHHELD: "The run held it back, as it was not asked to write such changes.",
    Cause.REFUSED: "A constraint or an index of the graph does not allow this value.",
    Cause.ONLY_LISTED: "The run held it back: only the rows of one table can be merged.",
    Cause.NOT_MERGED: "The run held it back: its group has changed, or a merge would break a key or lose something.",
    Cause.BREAKS_RULE: "Every likely value breaks a rule that has no exception:",
    Cause.ALL_DIFFER: "Each row has a value of its own here, so the other rows cannot tell this one.",
    Cause.NOTHING_FITS: "Nothing in the data points to a value.",
    Cause.NOTHING_KNOWN: "No row has a value in this column.",
    Cause.NOT_IN_GRAPH: "The likeliest value is not one that the graph holds.",
}
"""Where a cause has none, the value's source is the whole reason."""
BY_VERDICT = (Cause.MEANT, Cause.UNCLEAR, Cause.DECLARED)
BY_RULE = (Cause.CONFLICTS, Cause.BREAKS_RULE)


def with_reasons(decisions: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """Put `reason` in place of the columns of `GROUNDS`. Each distinct reason is worded once."""
    names = ["cause", *GROUNDS]
    in_words = cache(partial(text_in_words, schema=schema))
    grounds = decisions.select(names).unique()
    reasons = pl.Series("reason", [_reason(in_words, **row) for row in grounds.iter_rows(named=True)], pl.String)
    worded = decisions.join(grounds.with_columns(reasons), on=names, nulls_equal=True, maintain_order="left")
    return worded.drop(*GROUNDS)


def _reason(
    in_words: Callable[[str], str],
    cause: Cause | None,
    blank_evidence: str | None,
    broken_rule: str | None,
    source: str | None,
    source_rule: str | None,
    tolerance: float | None,
) -> str:
    sentences = [
        SENTENCES.get(cause) if cause else None,
        blank_evidence if cause in BY_VERDICT else None,
        in_words(broken_rule) if broken_rule and cause in BY_RULE else None,
        source and f"From {source}{f': {in_words(source_rule)}' if source_rule else '.'}",
        f"It counts as right within {plain_number(tolerance)} of the truth." if source and tolerance else None,
    ]
    return " ".join(filter(None, sentences))


def evidence_about_blank(reason: str) -> str:
    """The part of a stored reason that tells why its blank is meant or unclear. It is only ever shown."""
    return re.sub(HELD_BACK, "", reason, count=1).partition(" From ")[0].strip()
