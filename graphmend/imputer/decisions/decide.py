"""From the choices for every property to the run's decisions."""

from functools import partial

import numpy as np
import polars as pl

from graphmend.graph_schema.model.config import declared_values
from graphmend.graph_schema.model.decision import DECISIONS, Method, Status
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.questions.blanks.verdicts import asked_holes, judged_holes
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.scoring.choice import Choices
from graphmend.imputer.scoring.validation import Validator

ONLY_COMMONEST = "Not applied: nothing speaks for this value but that it is the column's commonest. "


def fillable_fields(context: Context) -> list[Field]:
    fields = [field for field in context.schema.fields if context.is_wanted(field) and context.profile[field].known]
    asked = dict(zip(fields, in_parallel(partial(asked_holes, context), fields), strict=True))
    return [field for field in fields if context.is_fitted_anyway(field) or len(asked[field])]


def decide(context: Context, validator: Validator, choices: dict[Field, Choices]) -> pl.DataFrame:
    """One row of `DECISIONS` for each hole, in the order of tables, columns and rows."""
    holes = _without_conflicts(
        context, validator, {field: _with_status(context, chosen) for field, chosen in choices.items()}
    )
    frames = [pl.DataFrame(schema=DECISIONS)]
    for field in filter(context.is_wanted, context.schema.fields):
        parts = [_unasked(context, field)]
        if field in holes:
            parts.append(holes[field].with_columns(to_text(holes[field]["value"])))
        frames.append(_as_decisions(context, field, pl.concat(parts, how="diagonal").sort("position")))
    return pl.concat(frames, how="diagonal").select(*DECISIONS)


def _verdicts(context: Context, field: Field) -> pl.DataFrame:
    """The `position` of each hole, with its verdict as `blank`, and the `evidence` for that."""
    parts = [
        pl.DataFrame({"position": holes}).with_columns(blank=pl.lit(verdict.value), evidence=pl.lit(evidence))
        for holes, verdict, evidence in judged_holes(context, field)
    ]
    return pl.concat([pl.DataFrame(schema={"position": pl.Int64, "blank": pl.String, "evidence": pl.String}), *parts])


def _unasked(context: Context, field: Field) -> pl.DataFrame:
    """The holes that no engine was asked about. They stay empty, unless the user said what they stand for."""
    holes = _verdicts(context, field).rename({"evidence": "reason"})
    holes = holes.filter(~np.isin(holes["position"], asked_holes(context, field)))
    is_missing, skipped = pl.col("blank") == Verdict.MISSING.value, pl.lit(Status.SKIPPED.value)
    if (declared := context.config.column(field).blank_is) is None:
        nothing_known = pl.lit("No row has a value in this column.")
        return holes.with_columns(status=skipped, reason=pl.when(is_missing).then(nothing_known).otherwise("reason"))
    value = to_text(declared_values(context.schema, field, declared))[0]
    return holes.with_columns(
        status=pl.when(is_missing).then(pl.lit(Status.APPLIED.value)).otherwise(skipped),
        value=pl.when(is_missing).then(pl.lit(value)),
        confidence=pl.when(is_missing).then(1.0),
        method=pl.when(is_missing).then(pl.lit(Method.DECLARED.value)),
    )


def _with_status(context: Context, chosen: Choices) -> pl.DataFrame:
    least, has_value = context.settings.min_confidence, pl.col("value").is_not_null()
    is_missing, is_meant = (pl.col("blank") == verdict.value for verdict in (Verdict.MISSING, Verdict.MEANT))
    is_sure = pl.col("confidence") >= least
    lacks_evidence = pl.col("is_only_commonest") & (least > 0)  # with no minimum, the user wants every best guess
    holes = chosen.holes.join(_verdicts(context, chosen.field), on="position", how="left", maintain_order="left")
    return holes.with_columns(pl.col("confidence").round(4)).with_columns(
        status=pl.when(~has_value | is_meant)
        .then(pl.lit(Status.SKIPPED.value))
        .when(is_missing & is_sure & ~lacks_evidence)
        .then(pl.lit(Status.APPLIED.value))
        .otherwise(pl.lit(Status.SUGGESTED.value)),
        reason=pl.when(~is_missing)
        .then(pl.format("Not applied: the blank is {}. {} {}", "blank", "evidence", "reason"))
        .when(is_sure & lacks_evidence)
        .then(pl.lit(ONLY_COMMONEST) + pl.col("reason"))
        .otherwise("reason"),
    )


def _without_conflicts(
    context: Context, validator: Validator, holes: dict[Field, pl.DataFrame]
) -> dict[Field, pl.DataFrame]:
    """Values that are each valid may break a rule together. The less confident half give way, until none do."""
    for field, frame in holes.items():
        if context.profile[field].unique:
            applied = frame.filter(status=Status.APPLIED).sort("confidence", descending=True, maintain_order=True)
            repeats = applied.filter(~pl.col("value").is_first_distinct())
            holes[field] = _demoted(frame, repeats.select("position", why=pl.lit("another row takes this value")))
    while conflicts := _conflicts(context, validator, holes):
        limit = np.median(np.concatenate([frame["confidence"].to_numpy() for frame in conflicts.values()]))
        for field, frame in conflicts.items():
            holes[field] = _demoted(holes[field], frame.filter(pl.col("confidence") <= limit).select("position", "why"))
    return holes


def _conflicts(context: Context, validator: Validator, holes: dict[Field, pl.DataFrame]) -> dict[Field, pl.DataFrame]:
    applied = {field: rows for field, frame in holes.items() if len(rows := frame.filter(status=Status.APPLIED))}
    filled, conflicts = context.graph, {}
    for field, frame in applied.items():
        filled = filled.filling(field, frame["position"].to_numpy(), frame["value"])
    for field, frame in applied.items():
        cells = frame["position"].to_numpy()
        rules = pl.Series(validator.broken(filled, field, cells, others=filled), dtype=pl.String)
        is_circle = closes_a_circle(context, filled, field, cells, filled.column(field).take(cells))
        if rules.count() or is_circle.any():
            circle = pl.when(pl.Series(is_circle)).then(pl.lit("with other values of this run it closes a circle"))
            why = pl.format("with other values of this run it breaks the exact rule {}", rules).fill_null(circle)
            conflicts[field] = frame.with_columns(why=why).drop_nulls("why")
    return conflicts


def _demoted(frame: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    joined = frame.join(cells, on="position", how="left", maintain_order="left")
    return joined.with_columns(
        status=pl.when(pl.col("why").is_null()).then("status").otherwise(pl.lit(Status.SUGGESTED.value)),
        reason=pl.format("Not applied: {}. {}", "why", "reason").fill_null(pl.col("reason")),
    ).drop("why")


def _as_decisions(context: Context, field: Field, holes: pl.DataFrame) -> pl.DataFrame:
    snapshot, positions = context.graph.snapshot, holes["position"].to_numpy()
    keys = snapshot.values(Field(field.label, context.schema.tables[field.label].identity))
    return holes.select(name for name in holes.columns if name in DECISIONS).with_columns(
        label=pl.lit(field.label),
        property=pl.lit(field.name),
        row=snapshot.rows(field.label)[positions],
        key=to_text(keys.gather(positions)),
    )
