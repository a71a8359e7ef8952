"""The reason for each decision, in words. Nothing reads these sentences back: code goes by `cause`."""

import polars as pl

from graphmend.graph_schema.model.decision import GROUNDS, Cause
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.rules.words import text_in_words

SENTENCES = {
    Cause.MEANT: "Not applied: the blank is meant.",
    Cause.UNCLEAR: "Not applied: the blank is unclear.",
    Cause.ONLY_COMMONEST: "Not applied: nothing speaks for this value but that it is the column's commonest.",
    Cause.TAKEN: "Not applied: another row takes this value.",
    Cause.CLOSES_CIRCLE: "Not applied: with other values of this run it makes a row its own ancestor.",
    Cause.CONFLICTS: "Not applied: with other values of this run it breaks the exact rule:",
    Cause.WITHHELD: "Not applied, as the run was only to suggest.",
    Cause.REFUSED: "A constraint or an index of the graph does not allow this value.",
    Cause.ONLY_LISTED: "Not merged: only the rows of one table are.",
    Cause.NOT_MERGED: "Not merged: its group has changed, or the merge would break a key or lose something.",
    Cause.BREAKS_RULE: "Every likely value breaks the exact rule:",
    Cause.ALL_DIFFER: "Each row has its own value, and nothing else spells this one.",
    Cause.NOTHING_FITS: "Nothing suggests a value.",
    Cause.NOTHING_KNOWN: "No row has a value in this column.",
    Cause.NOT_IN_GRAPH: "The likeliest value is not one that the graph holds.",
}
"""Where a cause has none, the value's source is the whole reason."""
BY_VERDICT = (Cause.MEANT, Cause.UNCLEAR, Cause.DECLARED)
BY_RULE = (Cause.CONFLICTS, Cause.BREAKS_RULE)


def with_reasons(decisions: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """Put `reason` in place of the columns of `GROUNDS`. Each distinct reason is worded once."""
    names = ["cause", *GROUNDS]
    grounds = decisions.select(names).unique()
    reasons = pl.Series("reason", [_reason(schema, **row) for row in grounds.iter_rows(named=True)], pl.String)
    worded = decisions.join(grounds.with_columns(reasons), on=names, nulls_equal=True, maintain_order="left")
    return worded.drop(*GROUNDS)


def _reason(
    schema: Schema,
    cause: Cause | None,
    blank_evidence: str | None,
    broken_rule: str | None,
    source: str | None,
    source_rule: str | None,
) -> str:
    sentences = [
        SENTENCES.get(cause) if cause else None,
        blank_evidence if cause in BY_VERDICT else None,
        text_in_words(broken_rule, schema) if broken_rule and cause in BY_RULE else None,
        source and f"From {source}{f': {text_in_words(source_rule, schema)}' if source_rule else '.'}",
    ]
    return " ".join(filter(None, sentences))
