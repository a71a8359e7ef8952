"""Further passes: confident values let rules reach more holes, as a line's price does for its invoice's total."""

from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, count_in, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.columns.precision import conformed
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.rules.rule import Total
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.questions.blanks.verdicts import holes_with
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.scoring.attribution import donor_lists
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.commonest import is_proof
from graphmend.imputer.scoring.validation import Validator, fits_property
from graphmend.rule_miner.matching.evaluation import Matches
from graphmend.rule_miner.matching.expectation import Expectation

CONFIDENT = 0.9
"""Only such values feed a later pass, whatever `min_confidence` is, since their errors would spread."""
MOST_PASSES = 3
"""Longer chains of rules are rare, and their confidences multiply."""


def with_further_passes(
    context: Context, rulebook: Rulebook, validator: Validator, beliefs: dict[Field, Beliefs]
) -> dict[Field, Beliefs]:
    for _ in range(MOST_PASSES):
        filled = context.graph
        doubts: dict[Field, Floats] = {}
        for field, believed in beliefs.items():
            is_missing = np.isin(believed.holes["position"], holes_with(context, field, Verdict.MISSING))
            sure = believed.holes.filter(is_missing, ~pl.col("is_only_commonest"), pl.col("confidence") >= CONFIDENT)
            if len(sure):
                filled = filled.filling(field, sure["position"].to_numpy(), sure["value"])
                doubts[field] = np.zeros(context.graph.size(field.label) + 1)
                doubts[field][sure["position"]] = -np.log(sure["confidence"].to_numpy())
        before, beliefs = beliefs, dict(beliefs)
        for field, believed in before.items():
            for source in rulebook.rules(field):
                voter, expectation = source.voter, source.expectation(context.schema)
                if believed.reliability.get(voter.title, 0) >= CONFIDENT and any(
                    cell.field in doubts for cell in expectation.plan.cells()
                ):
                    beliefs[field] = _improved(context, validator, filled, doubts, beliefs[field], voter, expectation)
        if all(beliefs[field] is before[field] for field in beliefs):
            break
    return beliefs


def _improved(
    context: Context,
    validator: Validator,
    filled: EncodedGraph,
    doubts: dict[Field, Floats],
    believed: Beliefs,
    voter: Voter,
    expectation: Expectation,
) -> Beliefs:
    field, holes, described = believed.field, believed.holes, context.profile[believed.field]
    # A voter's record was earned on old groups. Only a linked record's own value is as good in a new one.
    is_tried = ~holes["in_new_group"].to_numpy() | voter.is_copy
    places = np.flatnonzero(~filled.column(field).known[holes["position"].to_numpy()] & is_tried)
    cells = holes["position"].to_numpy()[places]
    if not len(cells):
        return believed
    votes = expectation.votes(filled, cells)
    column = filled.column(field)
    values = conformed(votes.values, described, column)
    # Only what a filled value made possible is new. The ranking has weighed the rest already.
    doubt = _doubt(filled, doubts, expectation, cells)[votes.cells]
    confidence = believed.reliability[voter.title] * np.exp(-doubt)
    is_better = (
        (doubt > 0)
        & (votes.tallies == votes.total)
        & (confidence > holes["confidence"].fill_null(0).to_numpy()[places[votes.cells]])
    )
    occurrences = count_in(values.codes_in(column.domain), column.codes)
    is_better &= fits_property(context, field, values, occurrences, voter.is_copy)
    is_better &= ~closes_a_circle(context, filled, field, cells[votes.cells], values)
    kept = np.flatnonzero(is_better)
    rules = (
        validator.broken_by_values(filled, field, cells[votes.cells[kept]], values.take(kept).series())
        if len(kept)
        else []
    )
    kept = kept[[rule is None for rule in rules]] if len(kept) else kept
    if not len(kept):
        return believed
    at, numbers = (
        places[votes.cells[kept]],
        values.take(kept).numbers if described.kind.is_quantity else np.full(len(kept), np.nan),
    )
    updates = holes[at].with_columns(
        value=values.take(kept).series(),
        confidence=confidence[kept],
        low=pl.Series(numbers - described.tolerance, nan_to_null=True),
        high=pl.Series(numbers + described.tolerance, nan_to_null=True),
        method=pl.lit(voter.method.value),
        rule=pl.lit(voter.rule),
        source=pl.lit(f"other values that this run filled, and {voter.name}"),
        source_rule=pl.lit(voter.dependency),
        donors=donor_lists(
            context.graph.snapshot, np.full((len(kept), 1), votes.donor_label), votes.donors[kept, None]
        ),
        is_only_commonest=pl.col("is_only_commonest") & (not is_proof(voter)),
    )
    return replace(believed, holes=pl.concat([updates, holes]).unique("position", keep="first").sort("position"))


def _doubt(filled: EncodedGraph, doubts: dict[Field, Floats], expectation: Expectation, cells: Positions) -> Floats:
    """For each cell, minus the log of the chance that all the filled values that its matches read are right."""
    fitted = expectation.plan
    asking, asked = expectation.matches_at(filled, cells)
    is_total = isinstance(fitted.then.right, Total)
    matches = Matches.of_side(fitted, filled) if is_total else asking
    doubt: Floats = np.zeros(len(matches))
    for cell in sorted(fitted.cells(), key=str):
        if cell.side == expectation.cell.side and cell.field in doubts:
            doubt += doubts[cell.field][matches.nodes(cell.side, cell.path)]
    if is_total:
        doubt = sum_by(matches.parents(), doubt, 1)[asking.parents()]
    worst = np.zeros(len(cells))
    np.maximum.at(worst, asked, doubt)
    return worst
