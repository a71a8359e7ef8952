"""Each cell's best candidate that breaks no rule. Trials and holes both go through this, so confidence holds for it."""

from dataclasses import dataclass, replace

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, ranks_within
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.scoring.blend import Estimate
from graphmend.imputer.scoring.calibration import Calibration
from graphmend.imputer.scoring.candidates import Candidates
from graphmend.imputer.scoring.preference import NumberPreference
from graphmend.imputer.scoring.validation import Validator
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Stratum

ATTEMPTS = 4
"""Each takes a pass over the binding rules, and later candidates are seldom right."""


@dataclass(frozen=True)
class Picks:
    candidates: Candidates
    chances: Floats
    """shape: (candidates,)"""
    estimate: Estimate | None
    chosen: Positions
    """An index into the candidates, or -1 for none. shape: (cells,)"""
    broken: list[str | None]
    """For each cell, the rule that its best candidate broke."""
    confidence: Floats
    """It is the ranking's chance until `calibrated`, and NaN where nothing is chosen. shape: (cells,)"""

    @classmethod
    def of(
        cls,
        candidates: Candidates,
        chances: Floats,
        estimate: Estimate | None,
        preference: NumberPreference | None,
        validator: Validator,
    ) -> "Picks":
        order_by = chances
        if estimate and preference:
            candidates, chances, estimate = preference.with_final_estimate(candidates, chances, estimate)
            order_by = preference.merits(candidates, chances, estimate)
        chosen, broken = _first_valid(candidates, order_by, validator)
        return cls(candidates, chances, estimate, chosen, broken, np.append(chances, np.nan)[chosen])

    @property
    def values(self) -> Column:
        return self.candidates.values.take(self.chosen)

    def are_right(self, trials: Trials) -> Mask:
        return trials.is_right(np.arange(len(self.chosen)), self.values)

    def fit_calibrations(self, trials: Trials) -> dict[Stratum, Calibration]:
        """Cells in new groups have one of their own, to which each group gives one trial."""
        right, tried = self.are_right(trials), {of: trials.cells_in(of) & (self.chosen >= 0) for of in trials.strata}
        fitted = {of: Calibration.fit(self.confidence[cells], right[cells]) for of, cells in tried.items()}
        if not trials.described.tolerance:
            return fitted
        # The candidates within a tolerance are all right and share one chance, so a low score speaks against none.
        return {of: fitted[of].level_from(float(self.confidence[cells].min(initial=1))) for of, cells in tried.items()}

    def calibrated(self, calibrations: dict[Stratum, Calibration]) -> "Picks":
        candidates, chosen, confidence = self.candidates, self.chosen.copy(), np.full(len(self.chosen), np.nan)
        for stratum, calibration in calibrations.items():
            cells = candidates.asked.cells_in(stratum)
            confidence[cells] = calibration.confidence(self.confidence[cells])
        # A number that breaks a rule is never applied, but it is still the best guess at the size.
        guesses = np.flatnonzero(candidates.is_estimate & (chosen[candidates.cells] < 0))
        chosen[candidates.cells[guesses]], confidence[candidates.cells[guesses]] = guesses, 0
        return replace(self, chosen=chosen, confidence=confidence)


def _first_valid(candidates: Candidates, merits: Floats, validator: Validator) -> tuple[Positions, list[str | None]]:
    asked = candidates.asked
    order = np.lexsort((-merits, candidates.cells))
    attempt_of = ranks_within(candidates.cells[order])
    chosen, broken = np.full(len(asked.cells), -1), np.full(len(asked.cells), None)
    for view in asked.views:
        in_view = (candidates.cells[order] >= view.span.start) & (candidates.cells[order] < view.span.stop)
        for attempt in range(ATTEMPTS):
            rows = order[in_view & (attempt_of == attempt)]
            rows = rows[chosen[candidates.cells[rows]] < 0]
            if len(rows):
                cells, values = candidates.cells[rows], candidates.values.take(rows).series()
                rules = np.array(validator.broken_by_values(view.graph, view.field, asked.cells[cells], values))
                is_valid = np.array([rule is None for rule in rules])
                chosen[cells[is_valid]] = rows[is_valid]
                if attempt == 0:
                    broken[cells] = rules
    return chosen, list(broken)
