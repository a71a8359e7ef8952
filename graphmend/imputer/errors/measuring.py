"""Holding doubts and repairs to what the same examination achieves on planted errors."""

import logging

import numpy as np
import polars as pl

from graphmend.graph_schema.model.repair import SUSPECT_FROM, Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.errors.case import texts_at
from graphmend.imputer.errors.examining import Examination, Judgement
from graphmend.imputer.errors.planting import LEAST_PLANTED, plant
from graphmend.imputer.scoring.calibration import Calibration

log = logging.getLogger(__name__)

IS_ESTIMATED = ~pl.col("is_firm") | (pl.col("fault") == Fault.PLACEHOLDER)
"""The other repairs undo what a program did, repeat what a person did, or follow sources. Planting tells nothing."""
LEAST_TRIALS = 50
"""With fewer, the curve would only show how few they are."""
QUICK_CELLS, MOST_ROUNDS = 30_000, 3
"""A small table has no room for enough errors at once, and is examined again with others."""
OUTCOMES = pl.Schema({"truth": pl.String(), "value": pl.String(), "doubt": pl.Float64(), "share": pl.Float64()})


def measured(examination: Examination) -> dict[Field, Judgement]:
    """Trials can only lower a doubt, since they cannot show how many right values look wrong."""
    judgements, observed = examination.judgements, examination.start.observed
    found = {}
    for field, judgement in judgements.items():
        best = judgement.best.filter(IS_ESTIMATED, pl.col("doubt") >= SUSPECT_FROM)
        if best["value"].is_not_null().any():
            old = texts_at(observed.column(field), best["position"].to_numpy())
            found[field] = best.select(old.alias("old"), "value", "fault")
    if not found:
        return judgements
    labels, rounds, sizes = {field.label for field in found}, [], list[int]()
    cells = sum(observed.snapshot.frames[label].height * observed.snapshot.frames[label].width for label in labels)
    for number in range(np.clip(QUICK_CELLS // cells, 1, MOST_ROUNDS)):
        if sum(sizes) < LEAST_PLANTED / 2:
            rounds.append(plant(examination.case, found, number))
            sizes.append(sum(map(len, rounds[-1].truths.values())))
    outcomes = offered = OUTCOMES.to_frame()
    for number, planted in enumerate(rounds):
        if len(offered) + sum(sizes[number:]) < LEAST_TRIALS:  # even if all the rest were found
            break
        more = _outcomes(examination.repeated(planted.case, labels), judgements, planted.truths)
        outcomes = pl.concat([outcomes, *more], how="diagonal")
        offered = outcomes.filter(pl.col("doubt") >= SUSPECT_FROM).drop_nulls(["truth", "value"])
    is_planted, is_right = outcomes["truth"].is_not_null(), (offered["value"] == offered["truth"]).to_numpy()
    log.info("Of %d planted errors, %d got a repair and %d the right one", sum(sizes), len(offered), is_right.sum())
    if len(offered) < LEAST_TRIALS:
        return judgements
    doubts = Calibration.fit(outcomes["doubt"].to_numpy(), is_planted.to_numpy())
    shares = Calibration.fit(offered["share"].to_numpy(), is_right)
    return {field: j._replace(ways=_calibrated(j.ways, doubts, shares)) for field, j in judgements.items()}


def _outcomes(
    trial: dict[Field, Judgement], real: dict[Field, Judgement], truths: dict[Field, pl.DataFrame]
) -> list[pl.DataFrame]:
    """Without the cells that were in doubt before, whose truth is not known."""
    frames = []
    for field, judgement in trial.items():
        best = judgement.best.filter(IS_ESTIMATED).select("position", "value", "doubt", "share")
        best = best.join(real[field].best, on="position", how="anti", maintain_order="left") if field in real else best
        frames.append(
            best.join(truths[field], on="position", how="left", maintain_order="left") if field in truths else best
        )
    return frames


def _calibrated(ways: pl.DataFrame, doubts: Calibration, shares: Calibration) -> pl.DataFrame:
    doubt, share = ways["doubt"].to_numpy(), ways["share"].to_numpy()
    is_best = IS_ESTIMATED & pl.col("position").is_first_distinct() & pl.col("value").is_not_null()
    return ways.with_columns(
        doubt=pl.when("is_firm").then("doubt").otherwise(pl.Series(np.minimum(doubt, doubts.confidence(doubt)))),
        share=pl.when(is_best).then(pl.Series(shares.confidence(share))).otherwise("share"),
    )
