"""A run in a few numbers and sentences."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import REVIEWED, Cause, Status
from graphmend.graph_schema.model.verdict import ColumnVerdict, Verdict
from graphmend.graph_schema.phrases import counted, plain_number
from graphmend.imputer.trials.measures import Measured

ASKED_COLUMNS = 5
MOSTLY_EXACT = 0.5
"""An estimate is hardly ever exactly right, so its error says more, unless this share of them are."""
SHOWN_DIGITS = 3
ESTIMATE, REJECTED, UNRECORDED = "estimate", "rejected", "unrecorded"
WHY_LEFT = {
    Cause.UNSURE: "The best value is less than {least} sure.",
    ESTIMATE: "The number can be estimated, but is less than {least} sure to be right.",
    Cause.MEANT: "These cells seem to be blank on purpose.",
    Cause.UNCLEAR: "It is unclear whether these cells should have a value.",
    Cause.ONLY_COMMONEST: "Nothing speaks for the best value but that it is the column's commonest.",
    Cause.CONFLICTS: "The value conflicts with another that was filled.",
    Cause.UNTESTED: "The table was cleaned in parts, and only all of it would show that the value fits.",
    Cause.WITHHELD: "The value is sure enough, but the run was only to suggest.",
    Cause.REFUSED: "A constraint of the graph does not allow the value. Two records may be the same one.",
    Cause.BREAKS_RULE: "Every likely value breaks a rule that has no exception.",
    Cause.ALL_DIFFER: "Each row has a value of its own, so the other rows cannot tell this one.",
    Cause.NOTHING_FITS: "Nothing in the data points to a value.",
    Cause.NOTHING_KNOWN: "No row has a value in this column.",
    Cause.NOT_IN_GRAPH: "The likeliest value is not one that the graph holds.",
    REJECTED: "A person decided that the cell stays blank.",
    UNRECORDED: "They were left by a review or an earlier version. imputations.csv gives the reason for each.",
}


class Left(NamedTuple):
    holes: int
    cause: str
    columns: list[tuple[str, int]]
    """Each with its share of the holes, the largest first."""

    @property
    def where(self) -> str:
        return _some([column for column, _ in self.columns], 3)


def percent(share: float) -> str:
    """Only a share that is whole may read as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def count_statuses(changes: pl.DataFrame) -> dict[Status, int]:
    return {status: int((changes["status"] == status.value).sum()) for status in Status}


def headline(counts: Mapping[Status, int]) -> str:
    if not (holes := sum(counts.values())):
        return "There are no holes to fill."
    applied, suggested, skipped = (counts[status] for status in (Status.APPLIED, Status.SUGGESTED, Status.SKIPPED))
    accepted, rejected = (counts[status] for status in REVIEWED)
    reviewed = f" In a review, {accepted:,} were accepted and {rejected:,} rejected." * bool(accepted or rejected)
    return f"Of {holes:,} holes, {applied:,} were applied, {suggested:,} suggested and {skipped:,} skipped.{reviewed}"


def on_hidden_cells(measured: Measured, tolerance: float) -> tuple[str, str]:
    """How graphmend did, and how the plainest guess would."""
    guess = f"the commonest value: {percent(measured.mode_accuracy)}"
    if measured.error is None or measured.mean_error is None:
        within = f" (within {plain_number(tolerance)})" * bool(tolerance)
        return f"{percent(measured.accuracy)} right{within}", guess
    off = f"off by {plain_number(measured.error, SHOWN_DIGITS)} on average"
    if tolerance:
        return f"{percent(measured.accuracy)} within {plain_number(tolerance)} of the truth, {off}", guess
    if measured.accuracy >= MOSTLY_EXACT:
        return f"{percent(measured.accuracy)} exactly right", guess
    return off, f"the average: off by {plain_number(measured.mean_error, SHOWN_DIGITS)}"


def by_group(lines: pl.DataFrame, *columns: str, **further: pl.Expr) -> pl.DataFrame:
    """For each group, the largest first: its `total`, and how many have each status."""
    counts = {status.value: (pl.col("status") == status.value).sum() for status in Status}
    frame = lines.group_by(columns, maintain_order=True).agg(total=pl.len(), **counts, **further)
    return frame.sort("total", descending=True, maintain_order=True)


def by_urgency(verdicts: list[ColumnVerdict]) -> list[ColumnVerdict]:
    """The unclear first, then the meant. Of each, the most holes first."""
    order = (Verdict.UNCLEAR, Verdict.MEANT, Verdict.MISSING)
    return sorted(verdicts, key=lambda found: (order.index(found.verdict), -found.holes))


class Question(NamedTuple):
    text: str
    answers: list[tuple[str, str]]
    """Each with the option that gives it."""


def question_about(verdicts: list[ColumnVerdict]) -> Question | None:
    """One question for all the unclear columns."""
    columns = list(dict.fromkeys(str(v.field) for v in by_urgency(verdicts) if v.verdict is Verdict.UNCLEAR))
    if not columns:
        return None
    answers = {
        "Yes, they were lost": ["--fill", columns[0]],
        "No, they are meant": ["--leave", columns[0]],
        "They stand for a value": ["--blank-is", f"{columns[0]}=VALUE"],
        "They are meant in some rows": ["--leave-if", f"{columns[0]}:OTHER=VALUE"],
    }
    return Question(
        f"Do the unclear blanks of {_some(columns, ASKED_COLUMNS)} have a true value? None is filled until you say.",
        [(answer, shlex.join(option)) for answer, option in answers.items()],
    )


def _some(columns: list[str], most: int) -> str:
    return ", ".join(columns[:most]) + (
        f" and {counted(len(columns) - most, 'other column')}" if columns[most:] else ""
    )


def why_left(decisions: pl.DataFrame, min_confidence: float) -> list[Left]:
    """The causes for which holes are still empty, the commonest first. Together they count every one."""
    cause = pl.col("cause").replace([Cause.TAKEN.value, Cause.CLOSES_CIRCLE.value], Cause.CONFLICTS.value)
    cause = (
        pl.when(status=Status.REJECTED.value)
        .then(pl.lit(REJECTED))
        .when(cause == Cause.UNSURE.value, pl.col("low").is_not_null())
        .then(pl.lit(ESTIMATE))
        .when(cause.is_in(list(map(str, WHY_LEFT))))
        .then(cause)
        .otherwise(pl.lit(UNRECORDED))
    )
    found = (
        decisions.select("label", "property", "status", "cause", "low")
        .filter(~pl.col("status").is_in([Status.APPLIED.value, Status.ACCEPTED.value]))
        .group_by(cause=cause, column=pl.format("{}.{}", "label", "property"))
        .len()
        .sort("len", "column", "cause", descending=[True, False, False])
        .group_by("cause", maintain_order=True)
        .agg("column", "len", holes=pl.col("len").sum())
        .sort("holes", descending=True, maintain_order=True)
    )
    least = f"{plain_number(min_confidence * 100, 6)}%"
    return [
        Left(holes, WHY_LEFT[cause].format(least=least), list(zip(columns, sizes, strict=True)))
        for cause, columns, sizes, holes in found.iter_rows()
    ]
