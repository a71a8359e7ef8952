"""From the choices for every property to the run's decisions."""

import numpy as np
import polars as pl

from graphmend.graph_schema.decision import DECISIONS, Status
from graphmend.graph_schema.schema import Field, to_text
from graphmend.imputer.choice import Choices
from graphmend.imputer.context import Context
from graphmend.imputer.validation import Validator


def fillable_fields(context: Context) -> list[Field]:
    return [field for field in context.schema.fields if context.is_wanted(field) and not _cannot_fill(context, field)]


def decide(context: Context, validator: Validator, choices: dict[Field, Choices]) -> pl.DataFrame:
    """One row of `DECISIONS` for each hole, in the order of tables, columns and rows."""
    holes = _without_conflicts(
        context, validator, {field: _judged(context, chosen) for field, chosen in choices.items()}
    )
    frames = [pl.DataFrame(schema=DECISIONS)]
    for field in context.schema.fields:
        if field in holes:
            frames.append(_as_decisions(context, field, holes[field].with_columns(to_text(holes[field]["value"]))))
        elif context.is_wanted(field) and (reason := _cannot_fill(context, field)):
            positions = pl.DataFrame({"position": context.holes(field)})
            frames.append(
                _as_decisions(
                    context, field, positions.with_columns(status=pl.lit(Status.SKIPPED.value), reason=pl.lit(reason))
                )
            )
    return pl.concat(frames, how="diagonal").select(*DECISIONS)


def _cannot_fill(context: Context, field: Field) -> str | None:
    if context.config.column(field).blanks == "meant":
        return "This column's blanks are declared as meant."
    return None if context.profile[field].known else "No row has a value in this column."


def _judged(context: Context, chosen: Choices) -> pl.DataFrame:
    has_value, is_vouched = pl.col("value").is_not_null(), pl.col("is_vouched")
    confidence = pl.when(is_vouched).then(pl.col("confidence").round(4))
    is_sure = confidence >= context.settings.min_confidence
    unlike = (
        f"Not applied: {chosen.telling} tells this blank apart from the known cells, "
        f"so it may have no true value. If it has, pass --fill {chosen.field}. "
    )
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
