"""A run in a few numbers."""

import shlex
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.verdict import ColumnVerdict, Verdict
from graphmend.graph_schema.reasons import SENTENCES
from graphmend.imputer.trials.measures import Measured

if TYPE_CHECKING:
    from graphmend.services.outcome import Outcome

LISTED_CAUSES = 8
KIND = ["cause", "is_estimate", "reason"]
"""What holes must share to be counted together. The reason counts only where there is no value to tell of."""
ASKED_COLUMNS = 5


class Left(NamedTuple):
    holes: int
    cause: str
    """With its cure."""
    columns: list[str]

    @property
    def where(self) -> str:
        return _some(self.columns, 3)


def percent(share: float) -> str:
    """Only a share that is whole may read as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def headline(decisions: pl.DataFrame) -> str:
    if decisions.is_empty():
        return "There are no holes to fill."
    applied, suggested, skipped = ((decisions["status"] == name).sum() for name in ("applied", "suggested", "skipped"))
    return f"Of {len(decisions):,} holes, {applied:,} were applied, {suggested:,} suggested and {skipped:,} skipped."


def on_hidden_cells(measured: Measured | None) -> str | None:
    """An estimate is hardly ever exactly right, so its error says more, unless it mostly is."""
    if measured is None:
        return None
    if measured.error is None or measured.accuracy >= 0.5:
        return f"{percent(measured.accuracy)} right (the mode: {percent(measured.mode_accuracy)})"
    return f"off by {measured.error:.3g} on average (the mean: {measured.mean_error:.3g})"


def by_property(decisions: pl.DataFrame) -> pl.DataFrame:
    """For each property, most holes first: how many have each status."""
    counts = {status.value: (pl.col("status") == status.value).sum() for status in Status}
    frame = decisions.group_by("label", "property", maintain_order=True).agg(holes=pl.len(), **counts)
    return frame.sort("holes", descending=True, maintain_order=True)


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
    return ", ".join(columns[:most]) + (f" and {len(columns) - most} more" if columns[most:] else "")


def why_left(outcome: "Outcome") -> list[Left]:
    """The causes for which holes stay empty, the commonest first."""
    cause = pl.col("cause").replace(
        dict.fromkeys((Cause.TAKEN.value, Cause.CLOSES_CIRCLE.value), Cause.CONFLICTS.value)
    )
    reach = pl.max_horizontal(pl.col("high") - pl.col("number"), pl.col("number") - pl.col("low"))
    found = (
        outcome.decisions.filter(pl.col("status").is_in([Status.SUGGESTED.value, Status.SKIPPED.value]))
        .with_columns(
            cause,
            number=pl.col("value").cast(pl.Float64, strict=False),
            is_estimate=(cause == Cause.UNSURE.value) & pl.col("low").is_not_null(),
            reason=pl.when(pl.col("value").is_null() & ~cause.is_in((Cause.MEANT, Cause.UNCLEAR))).then("reason"),
        )
        .group_by(*KIND, column=pl.format("{}.{}", "label", "property"))
        .agg(holes=pl.len(), reach=reach.median())
        .sort(-pl.col("holes").cast(pl.Int64), "column", *KIND)
        .group_by(KIND, maintain_order=True)
        .agg(pl.col("holes").sum(), "column", pl.col("reach").first())
        .sort("holes", descending=True, maintain_order=True)
    )
    sure = f"{outcome.settings.min_confidence * 100:g}% sure"
    return [
        Left(
            holes,
            _too_wide(columns[0], reach, sure) if is_estimate else reason or _cure(cause, columns[0], sure),
            columns,
        )
        for cause, is_estimate, reason, holes, columns, reach in found.head(LISTED_CAUSES).iter_rows()
    ]


def _too_wide(column: str, reach: float | None, sure: str) -> str:
    """`reach` is how far the column's typical interval goes from its estimate, so about that tolerance would do."""
    tolerance = shlex.join(["--tolerance", f"{column}={float(f'{reach or 1:.2g}'):g}"])
    return (
        f"The estimate is less than {sure} to be close enough. Say how close that is, as in {tolerance}, "
        "or write every estimate with --min-confidence 0."
    )


def _cure(cause: Cause, column: str, sure: str) -> str:
    match cause:
        case Cause.MEANT:
            return f"These blanks are meant. If they have a true value, say so: {shlex.join(['--fill', column])}"
        case Cause.UNCLEAR:
            return "It is unclear whether these blanks have a true value."
        case Cause.ONLY_COMMONEST:
            return "Nothing speaks for the best value but that it is the column's commonest. Review these."
        case Cause.REFUSED:
            return f"{SENTENCES[cause]} Two records may be the same one. Review these."
        case Cause.CONFLICTS:
            return "The value conflicts with another of this run. Review these."
        case Cause.WITHHELD:
            return "The value is sure enough, but this run was only to suggest."
    return f"The best value is less than {sure}. Review these, or lower --min-confidence."
