"""What other options would fill, worked out from this run's beliefs. Users are advised nothing else."""

from collections.abc import Iterator
from math import ceil, floor, log10
from typing import Literal, NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Cause
from graphmend.graph_schema.model.profile import is_code_name
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.imputer.context import Context
from graphmend.imputer.questions.blanks.verdicts import holes_with
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.blend import COVERAGE
from graphmend.imputer.trials.measures import WITHIN_REACH

LOWER_CONFIDENCES = (0.8, 0.7)
"""The first that fills anything is advised. Below these, too many values are wrong to write them unseen."""
MOST_OF_THE_HOLES = 0.8
"""Unless this share of the holes' intervals fit in a tolerance, they are harder than the cells that measured it."""
NUMBER = pl.col("number")


class Prospect(NamedTuple):
    option: Literal["min_confidence", "fill", "tolerance"]
    field: Field | None
    amount: float | None
    fills: int
    wrong: float
    """How many of those to expect wrong, or beyond the tolerance."""


def prospects(context: Context, beliefs: dict[Field, Beliefs], decisions: pl.DataFrame) -> list[Prospect]:
    least, unsure = context.settings.min_confidence, [pl.Series("confidence", [], pl.Float64)]
    found: list[Prospect] = []
    decided = decisions.select("label", "property", "row", "cause", "confidence")
    by_field = decided.partition_by("label", "property", as_dict=True)
    for field, believed in beliefs.items():
        if field not in by_field:
            continue
        rows = context.graph.snapshot.rows(field.label)[believed.holes["position"].to_numpy()]
        holes = believed.holes.select("is_only_commonest", "low", "high", row=rows).join(by_field[field], on="row")
        holes = holes.filter(~pl.col("is_only_commonest"))
        unsure.append(holes.filter(cause=Cause.UNSURE)["confidence"])
        found += _with_tolerance(context, believed, holes)
        # The option would fill the column's meant blanks too.
        if not len(holes_with(context, field, Verdict.MEANT)):
            sure = holes.filter(pl.col("confidence") >= least, cause=Cause.UNCLEAR)["confidence"]
            found.append(Prospect("fill", field, None, len(sure), float((1 - sure).sum())))
    chances = pl.concat(unsure)
    for lower in LOWER_CONFIDENCES:
        if len(reached := chances.filter(chances >= lower)):
            found.append(Prospect("min_confidence", None, lower, len(reached), float((1 - reached).sum())))
            break
    return [prospect for prospect in found if prospect.fills]


def _with_tolerance(context: Context, believed: Beliefs, holes: pl.DataFrame) -> Iterator[Prospect]:
    field, measured, unsure = believed.field, believed.measured, holes.filter(cause=Cause.UNSURE)
    if not measured.reach or unsure.is_empty() or not _is_amount(context, field):
        return
    step = max(10.0 ** (floor(log10(measured.reach)) - 1), 10.0 ** -context.profile[field].decimals)
    tolerance = float(f"{ceil(round(measured.reach / step, 6)) * step:.3g}")
    narrow = len(unsure.filter(pl.col("high") - pl.col("low") <= 2 * tolerance))
    are_like_trials = narrow >= MOST_OF_THE_HOLES * len(unsure)
    # Where half of the column lies that close to its median, any guess would be called right.
    known = context.graph.snapshot.values(field).cast(pl.Float64)
    is_telling = known.to_frame("number").select(tolerance <= (NUMBER - NUMBER.median()).abs().median()).item()
    if are_like_trials and is_telling and context.settings.min_confidence <= COVERAGE:
        yield Prospect("tolerance", field, tolerance, len(unsure), len(unsure) * (1 - WITHIN_REACH))


def _is_amount(context: Context, field: Field) -> bool:
    """A number that is near an id, or near a date written as 19560409, is not nearly right."""
    described = context.profile[field]
    if described.tolerance or is_code_name(field.name) or context.schema.links_through(field):
        return False
    if described.type is not ValueType.INTEGER:
        return True
    values = context.graph.column(field).domain.values
    is_date = values.is_between(10**7, 10**8) & values.cast(pl.String).str.to_date("%Y%m%d", strict=False).is_not_null()
    return described.distinct < described.known and is_date.sum() < len(values) / 2
