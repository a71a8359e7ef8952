"""From the choices for every property to the run's decisions."""

from functools import partial

import numpy as np
import polars as pl

from graphmend.graph_schema.decision import DECISIONS, Status
from graphmend.graph_schema.schema import Field, to_text
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.blanks import not_worth_asking, standing_apart
from graphmend.imputer.choice import Choices
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.validation import Validator


def fillable_fields(context: Context) -> list[Field]:
    fields = [field for field in context.schema.fields if context.is_wanted(field) and not _cannot_fill(context, field)]
    unasked = dict(zip(fields, in_parallel(partial(not_worth_asking, context), fields), strict=True))
    return [f for f in fields if context.is_fitted_anyway(f) or len(context.holes(f)) > len(unasked[f])]


def decide(context: Context, validator: Validator, choices: dict[Field, Choices]) -> pl.DataFrame:
    """One row of `DECISIONS` for each hole, in the order of tables, columns and rows."""
    holes = _without_conflicts(
        context, validator, {field: _judged(context, chosen) for field, chosen in choices.items()}
    )
    frames = [pl.DataFrame(schema=DECISIONS)]
    for field in filter(context.is_wanted, context.schema.fields):
        if reason := _cannot_fill(context, field):
            parts = [_skipped(context.holes(field), reason)]
        else:
            unasked = not_worth_asking(context, field)
            parts = [_skipped(unasked, _unlike(field, standing_apart(context, field).telling) if len(unasked) else "")]
        if field in holes:
            parts.append(holes[field].with_columns(to_text(holes[field]["value"])))
        frames.append(_as_decisions(context, field, pl.concat(parts, how="diagonal").sort("position")))
    return pl.concat(frames, how="diagonal").select(*DECISIONS)


def _cannot_fill(context: Context, field: Field) -> str | None:
    if context.config.column(field).blanks == "meant":
        return "This column's blanks are declared as meant."
    return None if context.profile[field].known else "No row has a value in this column."


def _unlike(field: Field, telling: Field | None) -> str:
    return (
        f"{telling} tells this blank apart from the known cells, so it may have no true value. "
        f"If it has, pass --fill {field}."
    )


def _skipped(positions: Positions, reason: str) -> pl.DataFrame:
    return pl.DataFrame({"position": positions}).with_columns(
        status=pl.lit(Status.SKIPPED.value), reason=pl.lit(reason)
    )


def _judged(context: Context, chosen: Choices) -> pl.DataFrame:
    has_value, is_vouched = pl.col("value").is_not_null(), pl.col("is_vouched")
    confidence = pl.when(is_vouched).then(pl.col("confidence").round(4))
    is_sure = confidence >= context.settings.min_confidence
    unlike = f"Not applied: {_unlike(chosen.field, chosen.telling)} "
    return chosen.holes.with_columns(
        confidence=confidence,
        status=pl.when(~has_value)
        .then(pl.lit(Status.SKIPPED.value))
        .when(is_sure)
        .then(pl.lit(Status.APPLIED.value))
        .otherwise(pl.lit(Status.SUGGESTED.value)),
        reason=pl.when(has_value & ~is_vouched).then(pl.lit(unlike) + pl.col("reason")).otherwise("reason"),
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
        rules = pl.Series(validator.broken(filled, field, frame["position"].to_numpy(), others=filled), dtype=pl.String)
        if rules.count():
            why = pl.format("with other values of this run it breaks the exact rule {}", rules)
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
    return holes.drop("position", "is_apart", "is_vouched", strict=False).with_columns(
        label=pl.lit(field.label),
        property=pl.lit(field.name),
        row=snapshot.rows(field.label)[positions],
        key=to_text(keys.gather(positions)),
    )
