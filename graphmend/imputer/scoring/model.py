"""From proposals to beliefs: blend, shortlist, rank, validate and calibrate.

`fit` takes those steps on the trials and learns each from their answers. `believe` takes them on the real cases.
"""

import logging

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.decision import Method
from graphmend.imputer.context import Context
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.attribution import alternatives, attribute
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.blend import Blend
from graphmend.imputer.scoring.calibration import Calibration
from graphmend.imputer.scoring.candidates import Nominees
from graphmend.imputer.scoring.commonest import commonest_is_shown, is_only_commonest
from graphmend.imputer.scoring.intervals import fit_interval, intervals
from graphmend.imputer.scoring.picks import Picks
from graphmend.imputer.scoring.preference import NumberPreference
from graphmend.imputer.scoring.ranking import Ranking
from graphmend.imputer.scoring.validation import Validator
from graphmend.imputer.settings import Engine
from graphmend.imputer.trials.measures import Measured, measure_cells
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked, Stratum, View

log = logging.getLogger(__name__)

HOLES_AT_ONCE = 25_000
"""It bounds the tables that have a row for each candidate and a column for each voter."""


class ScoringModel(Struct, frozen=True):
    """Of one property. `blend`, `preference` and `interval` are there if it has estimates."""

    engines: list[Engine]
    """Those whose proposals it weighs, in their order."""
    blend: Blend | None
    merits: Array
    """See `Nominees.merits`. shape: (voters,)"""
    ranking: Ranking
    preference: NumberPreference | None
    calibrations: dict[Stratum, Calibration]
    interval: Array | None
    commonest_is_shown: bool
    measured: Measured

    @classmethod
    def fit(cls, trials: Trials, engines: list[Engine], held_out: Proposals, validator: Validator) -> "ScoringModel":
        blend, estimate = Blend.fit(trials, held_out.estimates) if held_out.estimates.width else (None, None)
        nominees = Nominees.of(trials, held_out, estimate)
        merits = nominees.merits(trials)
        candidates = nominees.shortlist(merits)
        ranking, chances = Ranking.fit(trials, candidates, estimate)
        preference = NumberPreference.fit(trials, candidates, chances, estimate) if estimate else None
        picks = Picks.of(candidates, chances, estimate, preference, validator)
        calibrations = picks.fit_calibrations(trials)
        picks = picks.calibrated(calibrations)
        interval = fit_interval(trials, picks.estimate, picks.confidence) if picks.estimate else None

        known, engines_said = trials.context.graph.column(trials.field), _what_became_of(held_out.voters, blend)
        measured = measure_cells(trials.described, trials.truth, picks.values, picks.confidence, known, engines_said)
        log.info("%s: right on %.1f%% of %d trials", trials.field, 100 * measured.accuracy, measured.hidden)
        is_shown = commonest_is_shown(trials, picks)
        return cls(engines, blend, merits, ranking, preference, calibrations, interval, is_shown, measured)

    def believe(self, context: Context, view: View, proposals: Proposals, validator: Validator) -> Beliefs:
        batches = []
        for start in range(0, len(view.cells) or 1, HOLES_AT_ONCE):
            stop = start + HOLES_AT_ONCE
            batches.append(
                self._holes(Asked(context, [view.part(start, stop)]), proposals.of_cells(start, stop), validator)
            )
        holes, voters = pl.concat(batches), proposals.voters
        reliability = dict(zip((voter.title for voter in voters), self.ranking.reliability.tolist(), strict=True))
        cited = set(holes["rule"].drop_nulls().unique())
        unstored = dict.fromkeys(voter.unstored_rule for voter in voters if voter.unstored_rule and voter.rule in cited)
        return Beliefs(view.field, holes, reliability, self.measured, {}, list(unstored))

    def _holes(self, asked: Asked, proposals: Proposals, validator: Validator) -> pl.DataFrame:
        estimate = self.blend.estimate(asked, proposals.estimates) if self.blend else None
        candidates = Nominees.of(asked, proposals, estimate).shortlist(self.merits)
        chances = self.ranking.chances(candidates, estimate)
        picks = Picks.of(candidates, chances, estimate, self.preference, validator).calibrated(self.calibrations)
        return attribute(picks, self.ranking.reliability, self.measured).with_columns(
            position=asked.cells,
            alternatives=alternatives(picks),
            value=picks.values.series(),
            confidence=pl.Series(picks.confidence, nan_to_null=True),
            **intervals(picks, self.interval),
            broken_rule=pl.Series(picks.broken, dtype=pl.String),
            is_only_commonest=is_only_commonest(picks, self.commonest_is_shown),
            in_new_group=asked.in_new_group,
        )


def _what_became_of(voters: list[Voter], blend: Blend | None) -> dict[str, str]:
    engines = {voter.method.value: "its values were ranked with the others" for voter in voters if voter.is_model}
    if blend and (weights := [weight for name, weight in blend.weights.items() if name.startswith(Method.DINI)]):
        engines[Method.DINI.value] = f"it makes up {sum(weights):.0%} of the estimate"
    return engines
