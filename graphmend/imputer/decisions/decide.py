"""From the beliefs for every property to the run's decisions."""

import numpy as np
import polars as pl

from graphmend.graph_schema.model.config import declared_values
from graphmend.graph_schema.model.decision import DECISIONS, Cause, Method, Status
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.imputer.context import Context
from graphmend.imputer.questions.blanks.verdicts import asked_holes, judged_holes
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.validation import Validator

APPLYING = (Cause.SURE, Cause.DECLARED)
BY_VERDICT = {
    Cause.MEANT: pl.col("blank") == Verdict.MEANT.value,
    Cause.UNCLEAR: pl.col("blank") == Verdict.UNCLEAR.value,
}


def is_fillable(context: Context, field: Field) -> bool:
    """Of a property that the run wants."""
    if not context.profile[field].known:
        return False
    return context.is_fitted_anyway(field) or context.once(
        ("is asked", field), lambda: len(asked_holes(context, field)) > 0
    )


def decide(context: Context, validator: Validator, beliefs: dict[Field, Beliefs]) -> pl.DataFrame:
    """One row of `DECISIONS` for each hole, in the order of tables, columns and rows."""
    holes = _without_conflicts(
        context, validator, {field: _with_cause(context, believed) for field, believed in beliefs.items()}
    )
    frames = [pl.DataFrame(schema=DECISIONS)]
    for field in filter(context.is_wanted, context.schema.fields):
        parts = [_unasked(context, field)]
        if field in holes:
            alternatives = pl.col("alternatives").list.eval(pl.element().struct.field("value"))
            parts.append(holes[field].with_columns(to_text(holes[field]["value"]), alternatives))
        frames.append(_as_decisions(context, field, pl.concat(parts, how="diagonal").sort("position")))
    return pl.concat(frames, how="diagonal").with_columns(status=_status()).select(*DECISIONS)


def _verdicts(context: Context, field: Field) -> pl.DataFrame:
    """The `position` of each hole, with its verdict as `blank`, and the `blank_evidence` for that."""
    parts = [
        pl.DataFrame({"position": holes}).with_columns(blank=pl.lit(verdict.value), blank_evidence=pl.lit(evidence))
        for holes, verdict, evidence in judged_holes(context, field)
    ]
    nothing = pl.DataFrame(schema={"position": pl.Int64, "blank": pl.String, "blank_evidence": pl.String})
    return pl.concat([nothing, *parts])


def _unasked(context: Context, field: Field) -> pl.DataFrame:
    """The holes that no engine was asked about. They stay empty, unless the user said what they stand for."""
    holes, declared = _verdicts(context, field), context.config.column(field).blank_is
    holes = holes.filter(~np.isin(holes["position"], asked_holes(context, field)))
    if declared is None:
        return holes.with_columns(cause=_first_cause(BY_VERDICT, Cause.NOTHING_KNOWN))
    is_missing = pl.col("blank") == Verdict.MISSING.value
    return holes.with_columns(
        cause=_first_cause(BY_VERDICT, Cause.DECLARED),
        value=pl.when(is_missing).then(pl.lit(to_text(declared_values(context.schema, field, declared))[0])),
        confidence=pl.when(is_missing).then(1.0),
        method=pl.when(is_missing).then(pl.lit(Method.DECLARED.value)),
    )


def _with_cause(context: Context, believed: Beliefs) -> pl.DataFrame:
    least, lacks_value = context.settings.min_confidence, pl.col("value").is_null()
    nothing_fits = Cause.ALL_DIFFER if context.profile[believed.field].unique else Cause.NOTHING_FITS
    tests = BY_VERDICT | {
        Cause.BREAKS_RULE: lacks_value & pl.col("broken_rule").is_not_null(),
        nothing_fits: lacks_value,
        Cause.UNSURE: pl.col("confidence") < least,
        Cause.ONLY_COMMONEST: pl.col("is_only_commonest") & (least > 0),  # with no minimum, every guess is wanted
    }
    holes = believed.holes.join(_verdicts(context, believed.field), on="position", how="left", maintain_order="left")
    confidence = pl.col("confidence") * (1 - _doubt_of_donors(context, believed))
    return holes.with_columns(confidence.round(4)).with_columns(cause=_first_cause(tests, Cause.SURE))


def _doubt_of_donors(context: Context, believed: Beliefs) -> pl.Expr:
    """Where records dispute a value, those that are left as evidence agree, and so seem surer than they are."""
    doubts = context.doubts.filter(label=believed.field.label, property=believed.field.name)
    if doubts.is_empty():
        return pl.lit(0.0)
    donor = pl.element().struct
    doubt = donor.field("row").replace_strict(doubts["row"], doubts["doubt"], default=0.0)
    return pl.col("donors").list.eval(doubt * (donor.field("label") == believed.field.label)).list.min().fill_null(0)


def _first_cause(tests: dict[Cause, pl.Expr], otherwise: Cause) -> pl.Expr:
    return pl.coalesce(
        *(pl.when(test).then(pl.lit(cause.value)) for cause, test in tests.items()), pl.lit(otherwise.value)
    )


def _status() -> pl.Expr:
    return (
        pl.when(pl.col("cause").is_in(APPLYING))
        .then(pl.lit(Status.APPLIED.value))
        .when(pl.col("value").is_null() | (pl.col("cause") == Cause.MEANT.value))
        .then(pl.lit(Status.SKIPPED.value))
        .otherwise(pl.lit(Status.SUGGESTED.value))
    )


def _without_conflicts(
    context: Context, validator: Validator, holes: dict[Field, pl.DataFrame]
) -> dict[Field, pl.DataFrame]:
    """Values that are each valid may break a rule together. The less confident half give way, until none do."""
    for field, frame in holes.items():
        if context.profile[field].unique:
            sure = frame.filter(cause=Cause.SURE).sort("confidence", descending=True, maintain_order=True)
            repeats = sure.filter(~pl.col("value").is_first_distinct())
            holes[field] = frame.update(repeats.select("position", cause=pl.lit(Cause.TAKEN.value)), on="position")
    while conflicts := _conflicts(context, validator, holes):
        limit = np.median(np.concatenate([frame["confidence"].to_numpy() for frame in conflicts.values()]))
        for field, frame in conflicts.items():
            yielding = frame.filter(pl.col("confidence") <= limit).select("position", "cause", "broken_rule")
            holes[field] = holes[field].update(yielding, on="position")
    return holes


def _conflicts(context: Context, validator: Validator, holes: dict[Field, pl.DataFrame]) -> dict[Field, pl.DataFrame]:
    """The sure values that cannot all be written, each with its new cause."""
    sure = {field: rows for field, frame in holes.items() if len(rows := frame.filter(cause=Cause.SURE))}
    filled, conflicts = context.graph, {}
    for field, frame in sure.items():
        filled = filled.filling(field, frame["position"].to_numpy(), frame["value"])
    for field, frame in sure.items():
        cells = frame["position"].to_numpy()
        rules = pl.Series(validator.broken(filled, field, cells, others=filled), dtype=pl.String)
        is_circle = closes_a_circle(context, filled, field, cells, filled.column(field).take(cells))
        if rules.count() or is_circle.any():
            cause = _first_cause({Cause.CONFLICTS: pl.lit(rules.is_not_null())}, Cause.CLOSES_CIRCLE)
            conflicts[field] = frame.with_columns(broken_rule=rules, cause=cause).filter(
                rules.is_not_null() | pl.Series(is_circle)
            )
    return conflicts


def _as_decisions(context: Context, field: Field, holes: pl.DataFrame) -> pl.DataFrame:
    snapshot, positions = context.graph.snapshot, holes["position"].to_numpy()
    keys = snapshot.values(Field(field.label, context.schema.tables[field.label].identity))
    return holes.select(name for name in holes.columns if name in DECISIONS).with_columns(
        label=pl.lit(field.label),
        property=pl.lit(field.name),
        row=snapshot.rows(field.label)[positions],
        key=to_text(keys.gather(positions)),
        tolerance=pl.lit(context.profile[field].tolerance or None, pl.Float64),
    )
