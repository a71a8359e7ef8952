"""Choosing one value for each hole of a property, and measuring how sure that is."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, ranks_within
from graphmend.graph_schema.columns.precision import rounded
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.memory import Models
from graphmend.imputer.proposers.numbers.blend import COVERAGE, Estimate, blend
from graphmend.imputer.proposers.numbers.preference import preference, with_final_estimate
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.scoring.attribution import alternatives, attribute
from graphmend.imputer.scoring.calibration import Calibration
from graphmend.imputer.scoring.candidates import Candidates, gather
from graphmend.imputer.scoring.commonest import is_only_commonest
from graphmend.imputer.scoring.ranking import rank
from graphmend.imputer.scoring.validation import Validator
from graphmend.imputer.trials.hidden_cells import Target
from graphmend.imputer.trials.measures import Measured, measure_cells

ATTEMPTS = 4
HOLES_AT_ONCE = 25_000


@dataclass(frozen=True)
class Choices:
    field: Field
    holes: pl.DataFrame
    """`position`, `value` (null for none), `confidence`, `low`, `high`, `method`, `rule`, `source`, `source_rule`,
    `donors`, `alternatives`, the `broken_rule` that the best candidate broke,
    `is_only_commonest` where nothing else speaks for the value, and `in_new_group`."""
    reliability: dict[str, float]
    """How often each voter was right on the hidden cells."""
    measured: Measured
    models: Models
    unstored_rules: list[str]
    """The texts of the weak rules that some value cites."""

    def save(self, folder: Path) -> None:
        self.holes.write_ipc(folder / "holes.arrow")
        rest = (self.field, self.reliability, self.measured, self.models, self.unstored_rules)
        (folder / "choices.msgpack").write_bytes(msgspec.msgpack.encode(rest))

    @classmethod
    def open(cls, folder: Path) -> "Choices":
        kinds = tuple[Field, dict[str, float], Measured, Models, list[str]]
        rest = msgspec.msgpack.decode((folder / "choices.msgpack").read_bytes(), type=kinds)
        return cls(rest[0], pl.read_ipc(folder / "holes.arrow"), *rest[1:])


def choose(target: Target, proposals: Proposals, validator: Validator) -> Choices:
    """The first batch of holes goes with the hidden cells, and the others use what was learned from those."""
    hidden, batches = len(target.hidden), []
    for start in range(0, len(target.holes) or 1, HOLES_AT_ONCE):
        holes = target.holes[start : start + HOLES_AT_ONCE]
        batch = replace(target, holes=holes, rounds=[] if start else target.rounds)
        cells = proposals.of_cells(hidden + start if start else 0, hidden + start + len(holes))
        batches.append(_choose(batch, cells, validator))
    return replace(
        batches[0],
        holes=pl.concat(batch.holes for batch in batches),
        models=proposals.models | target.learned(),
        unstored_rules=list(dict.fromkeys(text for batch in batches for text in batch.unstored_rules)),
    )


def _choose(target: Target, proposals: Proposals, validator: Validator) -> Choices:
    hidden = len(target.hidden)
    estimate = blend(target, proposals.estimates) if proposals.estimates.width else None
    candidates = gather(target, proposals, estimate)
    chances = rank(candidates, proposals.voters, estimate)
    if estimate:
        candidates, chances, estimate = with_final_estimate(candidates, chances, estimate)
    chosen, broken = _first_valid(
        candidates, preference(candidates, chances, estimate) if estimate else chances, validator
    )

    confidence = _confidence(candidates, chances, chosen)
    if estimate:  # a number that breaks a rule is never applied, but it is still the best guess at the size
        guesses = np.flatnonzero(candidates.is_estimate & (chosen[candidates.cells] < 0))
        chosen[candidates.cells[guesses]], confidence[candidates.cells[guesses]] = guesses, 0
    real = chosen[hidden:]
    holes = attribute(candidates, proposals.voters, real, estimate).with_columns(
        position=target.holes,
        alternatives=alternatives(candidates, chances, real),
        value=candidates.values.take(real).series(),
        confidence=pl.Series(confidence[hidden:], nan_to_null=True),
        **_intervals(candidates, estimate, chosen, confidence),
    )
    holes = holes.with_columns(
        broken_rule=pl.Series(broken[hidden:], dtype=pl.String),
        is_only_commonest=is_only_commonest(candidates, proposals.voters, chosen, confidence),
        in_new_group=target.in_new_group[hidden:],
    )
    reliability = dict(zip((voter.title for voter in proposals.voters), candidates.reliability.tolist(), strict=True))
    cited = set(holes["rule"].drop_nulls().unique())
    unstored = [v.unstored_rule for v in proposals.voters if v.unstored_rule and v.rule in cited]
    described, known = target.context.profile[target.field], target.context.graph.column(target.field)
    values = candidates.values.take(chosen[:hidden])
    measured = target.memory.learn(
        "measured", Measured, lambda: measure_cells(described, target.truth, values, confidence[:hidden], known)
    )
    measured = msgspec.structs.replace(measured, engines=_engines(proposals, estimate))
    return Choices(target.field, holes, reliability, measured, {}, unstored)


def _confidence(candidates: Candidates, chances: Floats, chosen: Positions) -> Floats:
    """Cells in new groups have a calibration of their own, to which each group gives one trial."""
    target, scores = candidates.target, np.append(chances, np.nan)[chosen]
    confidence, is_tried = np.full(len(chosen), np.nan), (chosen >= 0) & (np.arange(len(chosen)) < len(target.hidden))
    for suffix, cells in target.strata.items():
        tried = chosen[cells & is_tried]
        fit = partial(Calibration.fit, chances[tried], candidates.right[tried])
        confidence[cells] = target.memory.learn(f"calibration{suffix}", Calibration, fit).confidence(scores[cells])
    return confidence


def _first_valid(candidates: Candidates, merits: Floats, validator: Validator) -> tuple[Positions, list[str | None]]:
    """Each cell's best candidate that breaks no rule, or -1. And the rule that its best candidate broke, if any."""
    target = candidates.target
    order = np.lexsort((-merits, candidates.cells))
    attempt_of = ranks_within(candidates.cells[order])
    chosen, broken = np.full(len(target.cells), -1), np.full(len(target.cells), None)
    for view in target.views:
        in_view = (candidates.cells[order] >= view.span.start) & (candidates.cells[order] < view.span.stop)
        for attempt in range(ATTEMPTS):
            rows = order[in_view & (attempt_of == attempt)]
            rows = rows[chosen[candidates.cells[rows]] < 0]
            if len(rows):
                cells, values = candidates.cells[rows], candidates.values.take(rows).series()
                rules = np.array(validator.broken_by_values(view.graph, target.field, target.cells[cells], values))
                is_valid = np.array([rule is None for rule in rules])
                chosen[cells[is_valid]] = rows[is_valid]
                if attempt == 0:
                    broken[cells] = rules
    return chosen, list(broken)


def _intervals(
    candidates: Candidates, estimate: Estimate | None, chosen: Positions, confidence: Floats
) -> dict[str, pl.Series]:
    target = candidates.target
    described, hidden = target.context.profile[target.field], len(target.hidden)
    if not described.type.is_number or target.context.schema.identity_link(target.field):
        return dict.fromkeys(("low", "high"), pl.Series([None] * len(target.holes), dtype=pl.Float64))
    values, is_open = candidates.values.take(chosen).numbers, ~(confidence >= COVERAGE)
    known = target.context.graph.column(target.field).domain.numbers[:-1]
    low, high = estimate.intervals(is_open) if estimate else (known[:1], known[-1:])
    low, high = (
        np.where(is_open, rounded(bound, described), values + side * described.tolerance)
        for bound, side in ((low, -1), (high, 1))
    )
    bounds = {"low": np.minimum(low, values), "high": np.maximum(high, values)}
    return {name: pl.Series(bound[hidden:], nan_to_null=True) for name, bound in bounds.items()}


def _engines(proposals: Proposals, estimate: Estimate | None) -> dict[str, str]:
    methods = [voter.method for voter in proposals.voters if voter.is_model]
    engines = {method.value: "its values were ranked with the others" for method in methods}
    if (
        weights := [weight for name, weight in estimate.weights.items() if name.startswith(Method.DINI)]
        if estimate
        else []
    ):
        engines[Method.DINI.value] = f"it makes up {sum(weights):.0%} of the estimate"
    return engines
